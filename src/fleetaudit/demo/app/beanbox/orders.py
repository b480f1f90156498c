"""One-off orders and the order history."""

from datetime import date

from .account import Account
from .api import Api, Json
from .catalog import Catalog

BIRTHDAY_PERCENT = 15


class Orders:
    def __init__(self, api: Api, account: Account, catalog: Catalog) -> None:
        self._api = api
        self._account = account
        self._catalog = catalog

    def total_cents(self, cart: dict[str, int], today: date) -> int:
        """The price of a cart, which maps each product to a quantity."""
        if not cart or min(cart.values()) < 1:
            raise ValueError("order at least one of each product in the cart")
        subtotal = sum(self._catalog.price_cents(sku) * count for sku, count in cart.items())
        born = self._account.birthday()
        if born and (today.month, today.day) == (born.month, born.day):
            return subtotal - subtotal * BIRTHDAY_PERCENT // 100
        return subtotal

    def place(self, cart: dict[str, int], today: date) -> str:
        """Order the cart and return the order's id."""
        order = {
            "items": cart,
            "total_cents": self.total_cents(cart, today),
            "address": self._account.delivery_address(),
        }
        return self._api.post("/orders", order)["id"]

    def history(self) -> list[Json]:
        first = self._api.get("/orders?page=1")
        orders = list(first["orders"])
        for page in range(2, first["pages"]):
            orders += self._api.get(f"/orders?page={page}")["orders"]
        return orders

    def spending(self) -> Json:
        totals = [order["total_cents"] for order in self.history()]
        if not totals:
            return {"orders": 0, "total_cents": 0, "average_cents": None}
        return {"orders": len(totals), "total_cents": sum(totals), "average_cents": _mean(totals)}


def _mean(amounts: list[int]) -> int:
    return round(sum(amounts) / len(amounts))
