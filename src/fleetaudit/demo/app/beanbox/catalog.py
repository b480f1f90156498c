"""The products, cached on the device."""

from .api import Api, Json, Store

FIELDS = ("name", "price_cents", "stock")


class Catalog:
    def __init__(self, api: Api, store: Store) -> None:
        self._api = api
        self._store = store

    def refresh(self) -> None:
        cache = self._cache()
        reply = self._api.get(f"/products?since={cache['version']}")
        products = dict(cache["products"])
        for change in reply["changes"]:
            products[change["sku"]] = {field: change.get(field) for field in FIELDS}
        self._store["catalog"] = {"version": reply["version"], "products": products}

    def in_stock(self) -> list[str]:
        products = self._cache()["products"]
        return sorted(sku for sku, product in products.items() if product["stock"])

    def name(self, sku: str) -> str:
        return self._cache()["products"][sku]["name"]

    def price_cents(self, sku: str) -> int:
        return self._cache()["products"][sku]["price_cents"]

    def _cache(self) -> Json:
        return self._store.get("catalog", {"version": 0, "products": {}})
