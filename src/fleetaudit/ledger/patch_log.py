"""The slow or paid steps towards patches, so that a run which stops half way loses none."""

from fleetaudit.ledger import events as ev
from fleetaudit.ledger.journal import Journal
from fleetaudit.ledger.store import Ledger

KINDS: tuple[type[ev.Event], ...] = (ev.PatchProposed, ev.PatchChecked)


class PatchLog:
    def __init__(self, ledger: Ledger, journal: Journal) -> None:
        self.proposed: dict[str, ev.PatchProposed] = {}
        self.checked: dict[str, ev.PatchChecked] = {}
        for entry in ledger.read(KINDS):
            self.apply(entry)
        journal.listeners.append(self.apply)

    def apply(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.PatchProposed():
                self.proposed[event.key] = event
            case ev.PatchChecked():
                self.checked[event.key] = event
