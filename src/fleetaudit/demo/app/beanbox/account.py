"""The signed-in customer and their preferences."""

from datetime import date

from .api import Api, Json, Store

LANGUAGES = ("de", "en", "fr")


class NotSignedInError(Exception):
    """The action needs a customer."""


class Account:
    def __init__(self, api: Api, store: Store) -> None:
        self._api = api
        self._store = store

    def sign_in(self, email: str, password: str) -> None:
        session = self._api.post("/sessions", {"email": email, "password": password})
        self.sign_out()
        self._store.update(token=session["token"], profile=session["profile"])

    def sign_out(self) -> None:
        for key in ("token", "profile", "draft"):
            self._store.pop(key, None)

    def choose_language(self, language: str) -> None:
        if language not in LANGUAGES:
            raise ValueError(f"unsupported language: {language}")
        self._store["language"] = language

    def choose_address(self, address: str) -> None:
        if not address.strip():
            raise ValueError("the address is empty")
        self._store["address"] = address.strip()

    def delivery_address(self) -> str:
        return self._store.get("address", self._profile()["home_address"])

    def birthday(self) -> date | None:
        born = self._profile().get("birthday")
        return date.fromisoformat(born) if born else None

    def _profile(self) -> Json:
        if "profile" not in self._store:
            raise NotSignedInError("sign in first")
        return self._store["profile"]
