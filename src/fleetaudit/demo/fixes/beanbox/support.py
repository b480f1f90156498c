"""Messages to the shop's support desk."""

from .api import Api, ApiError, Store

MAX_LENGTH = 4000


class Support:
    def __init__(self, api: Api, store: Store) -> None:
        self._api = api
        self._store = store

    def draft(self) -> str:
        return self._store.get("draft", "")

    def edit(self, text: str) -> None:
        self._store["draft"] = text

    def send(self) -> bool:
        """Send the draft. False means that it was not delivered."""
        text = self.draft().strip()
        if not 1 <= len(text) <= MAX_LENGTH:
            raise ValueError(f"a message has 1 to {MAX_LENGTH} characters")
        try:
            self._api.post("/support/messages", {"text": text})
        except ApiError:
            return False
        self.edit("")
        self._api.track("support_message_sent")
        return True
