"""Writes a project's ledger as the engine would, from events."""

from datetime import UTC, datetime, timedelta

from fleetaudit.codeindex.basis import basis_of
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.home import Home
from fleetaudit.domain.facts import Citation, Claim, Vote
from fleetaudit.domain.findings import Standing
from fleetaudit.domain.patches import Evidence, Patch, Rejected
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.workspace import Workspace, new_run_id
from fleetaudit.snapshot.model import Snapshot

PRICES = "def mean(prices):\n    total = sum(prices)\n    return total / len(prices)\n"
PROGRAM = """from prices import mean

def observe(value):
    return mean(value)

CONTROL = {"input": [2, 4], "expected": 3}
TRIGGER = {"input": [], "expected": 0}
"""
CODE = Codebase(Snapshot.of({"prices.py": PRICES}))
PLACE = CODE.place("prices.py", 3).model_copy(update={"text": "return total / len(prices)"})
SHOWN = Reproduction(
    runtime="python",
    program=PROGRAM,
    state="reproduced",
    reason="The trigger raised.",
    output="got: ZeroDivisionError",
)
DIFF = """--- a/prices.py
+++ b/prices.py
@@ -1,3 +1,3 @@
 def mean(prices):
     total = sum(prices)
-    return total / len(prices)
+    return total / len(prices) if prices else 0
--- /dev/null
+++ b/test_prices.py
@@ -0,0 +1,2 @@
+from prices import mean
+assert mean([]) == 0
"""


def vote(question="correctness", verdict="stands", model="openai/judge", **fields):
    fields = {
        "reason": f"{question} was weighed",
        "citations": [Citation(file="prices.py", line=2, quote="total = sum(prices)")],
        "calibrated": True,
        "basis": basis_of(CODE, PLACE),
        **fields,
    }
    return Vote(question=question, verdict=verdict, model=model, **fields)


def shard(name="shop", state="dry", lines=100, lenses_left=()):
    return ev.ShardCoverage(
        name=name,
        area="shop",
        files=["prices.py"],
        lines=lines,
        lines_read=0 if state == "unread" else lines,
        state=state,
        lenses_read=["domain"],
        lenses_left=lenses_left,
    )


class Story:
    def __init__(self, root, home):
        root.mkdir(exist_ok=True)
        (root / "prices.py").write_text(PRICES)
        self.root = root
        self.workspace = Workspace.find(str(root), home=Home(home, home))
        self.workspace.prepare()
        self.ledger = self.workspace.ledger
        self.branch = self.workspace.checkout.branch
        self.snapshot = self.workspace.snapshots.take(root).id
        self.run, self.ago = new_run_id(), timedelta()
        self.pending, self.standings = [], {}

    def add(self, *events):
        now = datetime.now(UTC) - self.ago
        self.pending += [ev.Entry(now, self.run, self.branch, e) for e in events]

    def save(self):
        self.ledger.append(self.pending)
        self.pending = []

    def start(self, **fields):
        self.run = new_run_id()
        usual = {
            "command": "run",
            "snapshot": self.snapshot,
            "commit": None,
            "finder": "anthropic/reader",
            "verifiers": ["openai/judge"],
            "policy": "escalate",
            "budget": 5,
            "rules": VotingRules(policy="escalate", questions=["correctness", "reproducibility"]),
            "fingerprint": self.workspace.snapshots.fingerprint(self.root, ()),
        }
        self.add(ev.RunStarted(**usual | fields))

    def finish(self, outcome="dry", **fields):
        usual = {
            "reason": "every shard is dry",
            "cut_short": False,
            "interrupted": False,
            "shards": [shard()],
            "skips": [],
            "problems": [],
        }
        self.add(ev.RunFinished(outcome=outcome, **usual | fields))
        self.save()

    def find(self, id, status="confirmed", votes=None, reason="", **fields):
        found = {"family": id, "round": 1, "lens": "domain", "author": "Ada"}
        found = {name: fields.pop(name, usual) for name, usual in found.items()}
        usual = {
            "severity": "HIGH",
            "title": f"Title of {id}",
            "file": "prices.py",
            "line": 3,
            "description": "An empty cart divides by zero.",
            "evidence": "return total / len(prices)",
        }
        claim = Claim(**usual | fields)
        votes = [vote(), vote("reproducibility")] if votes is None else votes
        place = PLACE.model_copy(update={"file": claim.file, "line": claim.line})
        if status == "ungrounded":
            place = place.model_copy(update={"text": ""})
        self.add(
            ev.Found(
                finding=id,
                candidate=f"{self.run}.{id}",
                claim=claim,
                place=place,
                shard="shop",
                finder="anthropic/reader",
                **found,
            ),
            *(ev.Voted(finding=id, vote=each) for each in votes),
        )
        self.status(id, status, reason, votes)

    def status(self, id, status, reason="", votes=None, check=""):
        before = self.standings.get(id, Standing())
        ids = before.votes if votes is None else [each.id for each in votes]
        impact = next((each.id for each in votes or () if each.question == "impact"), before.impact)
        self.standings[id] = now = Standing(
            status=status,
            settled=status,
            reason=reason,
            votes=ids,
            holding=ids,
            impact=impact,
            check=check,
        )
        self.add(ev.StatusSet.of(id, now, before))

    def patch(self, id, state="proven", stale=False, **fields):
        caught = Evidence(step="half-fix hunt", result="failed", detail="A tuple still fails.")
        usual = {
            "findings": [id],
            "title": "Price an empty cart at zero",
            "summary": "The count can be 0.",
            "diff": DIFF,
            "tests": ["test_prices.py"],
            "evidence": [Evidence(step="suite", result="held", detail="All 12 tests pass.")],
            "rejected": [Rejected(diff="+    if prices == []: return 0\n", by=caught)],
        }
        patch, before = Patch(state=state, **usual | fields), self.standings[id]
        self.standings[id] = before.model_copy(update={"patch": patch.id, "patch_is_stale": stale})
        self.add(
            ev.Patched(finding=id, patch=patch), ev.StatusSet.of(id, self.standings[id], before)
        )

    def book(self):
        return FindingBook(self.ledger, self.branch)

    def read(self, round=1, lens="domain"):
        where = {"snapshot": self.snapshot, "shard": "shop", "shard_digest": "x"}
        self.add(ev.Read(key=lens, round=round, lens=lens, model="m", claims=[], **where))

    def call(self, cost, lens="domain", model="anthropic/reader", **fields):
        usual = {"role": "find", "work": "w", "round": 1, "input_tokens": 1000, "seconds": 1}
        self.add(ev.Called(cost=cost, lens=lens, model=model, **usual | fields))

    def tell(self):
        """One dry run, with a finding of most kinds."""
        self.start()
        for number, lens in enumerate(["domain", "crash", "siblings"], 1):
            self.read(number, lens)
            self.call(0.5, lens)
        proof = [vote(), vote("reproducibility", reproduction=SHOWN)]
        self.find("F-aa01", votes=proof, title="빈 장바구니 crashes checkout")
        self.find("F-aa02", family="F-aa01", round=3, lens="siblings", line=2)
        self.find("F-bb01", severity="MED")
        split = [vote(verdict="refuted"), vote("reproducibility")]
        self.find("F-cc01", "disputed", split, "correctness objects: callers\ncheck first")
        self.find("F-dd01", "refuted", [vote(verdict="refuted")])
        self.find("F-ee01", "noted", [], severity="LOW")
        self.finish()
        return self
