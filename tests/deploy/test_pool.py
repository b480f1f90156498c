"""prefect.yaml on a real server, with two workers that each have a home of their own.

They share a ledger. Set SCREENSHOTS to a folder to keep what the browser saw.
"""

import json
import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from fleetaudit.config.home import Home
from fleetaudit.launch.server import lasting_server
from tests.audit.fleet import lenses_of
from tests.deploy import rig
from tests.deploy.rig import Api, until
from tests.provider import Fail, Hang, Provider, Refuse

KEY = "key-from-a-secret-block"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    fleet, homes = rig.shop_fleet(), {queue: folder / queue for queue in ("default", "annex")}
    with ExitStack() as stack:
        provider = stack.enter_context(Provider(fleet))
        server = stack.enter_context(lasting_server(Home(folder, folder), 0))
        api, shop = Api(server.client_environment()), rig.shop(folder / "shop", provider)
        shared = api.environment | {
            "ANTHROPIC_API_BASE": provider.url,
            "FLEETAUDIT_MAX_ROUNDS": "2",
            "FLEETAUDIT_LEDGER": (folder / "ledger").as_uri(),
            "PREFECT_WORKER_QUERY_SECONDS": "1",
        }
        (folder / "ledger").mkdir()
        api("POST", "/work_pools/", name="fleetaudit", type="process")
        api("POST", "/work_pools/fleetaudit/queues", name="annex")
        save_block(api, "secret", "fleetaudit-anthropic-api-key", value=KEY)
        workers = {}
        for queue, home in homes.items():
            words = ["worker", "start", "--pool", "fleetaudit", "--work-queue", queue]
            options = {"env": rig.clean_environment(home) | shared, "log": folder / f"{queue}.log"}
            workers[queue] = stack.enter_context(rig.started("prefect", *words, **options))
        shutil.copy(rig.ROOT / "prefect.yaml", folder)
        subprocess.run(
            [rig.PROGRAMS / "prefect", "--no-prompt", "deploy", "--all"],
            env=rig.clean_environment(folder) | shared | {"FLEETAUDIT_TARGET": str(shop.root)},
            cwd=folder,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        yield SimpleNamespace(**locals())


def save_block(api, kind, name, **data):
    block_type = api("GET", f"/block_types/slug/{kind}")["id"]
    of_type = {"block_type_id": {"any_": [block_type]}}
    schema = api("POST", "/block_schemas/filter", block_schemas=of_type)[0]["id"]
    block = {"block_type_id": block_type, "block_schema_id": schema}
    return api("POST", "/block_documents/", name=name, data=data, **block)["id"]


@contextmanager
def chat(api, name):
    """The automation as the docs give it, aimed at a webhook on loopback."""
    messages = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        block = save_block(
            api, "webhook", name.split()[-1], url=f"http://127.0.0.1:{server.server_port}/"
        )
        docs = (rig.ROOT / "docs/nightly.md").read_text()
        text = re.search(rf"```yaml\n(name: {name}.*?)```", docs, re.S)[1]
        automation = api("POST", "/automations/", **yaml.safe_load(text.replace("BLOCK_ID", block)))
        yield messages
        api("DELETE", f"/automations/{automation['id']}")
        server.shutdown()


@pytest.fixture
def page(pool):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.route(lambda url: not url.startswith(pool.api.origin), lambda route: route.abort())
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.goto(pool.api.origin)
        page.locator("input[type=password]").fill(pool.api.password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="Deployments")).to_be_visible()
        yield page


def photograph(page, name, address=None):
    if folder := os.environ.get("SCREENSHOTS"):
        if address:
            page.goto(address)
        page.wait_for_timeout(15_000 if address else 1000)  # a graph is slow to draw with no GPU
        page.screenshot(path=f"{folder}/prefect-{name}.png")


def submitted(page):
    def answered():  # a busy server gives 503, and a person would click again
        with page.expect_response(re.compile("create_flow_run")) as response:
            page.get_by_role("button", name="Submit").click()
        return response.value.status != 503 and response.value

    reply = until(answered)
    assert reply.ok, reply.text()
    return reply.json()["id"]


@pytest.mark.slow
def test_a_night_and_the_morning_after(pool, page):
    api = pool.api
    with chat(api, "New bugs") as messages:
        night = a_schedule_fires(pool)
        until(lambda: messages)
        run = a_teammate_starts_a_run_from_the_form(pool, page)
    [message] = messages  # the second run confirmed nothing new
    assert re.fullmatch(
        rf"HIGH F-\w+ in shop, src/cart.py:3: {rig.SKIPS.title}",
        message["blocks"][0]["text"]["text"],
    )
    photograph(page, "round", f"{api.origin}/runs/flow-run/{api.subflows(night)[0]['id']}")
    a_retried_task_gives_its_reason(api, page, run)
    the_digest_reaches_a_chat_from_a_worker_that_audited_nothing(api)
    a_dispute_is_settled_from_the_findings(pool, page, run)

    assert {asked.headers["x-api-key"] for asked in pool.provider.requests} == {KEY}
    runs = [night, run, *(each["id"] for top in (night, run) for each in api.subflows(top))]
    shown = [api("POST", f"/{kind}/filter") for kind in ("deployments", "flow_runs", "artifacts")]
    assert KEY not in json.dumps(shown) + api.logs(*runs)


def the_digest_reaches_a_chat_from_a_worker_that_audited_nothing(api):
    with chat(api, "The digest") as messages:
        run = api.start("digest/morning", "annex")
        assert api.ended(run)["type"] == "COMPLETED"
        [message] = until(lambda: messages)
    opening, bug = message["blocks"][0]["text"]["text"].splitlines()
    assert re.fullmatch(r"1 project since .*: 1 new, 1 HIGH\. Cost: \$0\.\d\d\.", opening)
    assert bug.endswith(f"in shop, src/cart.py:3: {rig.SKIPS.title}")
    assert "/artifacts/artifact/" in api.artifacts(run)["digest"]["data"]


def a_schedule_fires(pool):
    api, nightly = pool.api, pool.api.deployment("audit/nightly")
    assert [each["schedule"]["cron"] for each in nightly["schedules"]] == ["0 2 * * *"]

    def due_within_seconds():
        """Move the night. A busy scheduler may look too late, and then it is moved again."""
        at = datetime.now(UTC) + timedelta(seconds=8)
        soon = {"cron": f"{at.minute} {at.hour} * * * {at.second}", "timezone": "UTC"}
        moved = [{"schedule": soon, "parameters": {"max_rounds": 1}}]
        api("PATCH", f"/deployments/{nightly['id']}", schedules=moved)
        ours = {"deployments": {"id": {"any_": [nightly["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
        first = until(lambda: api("POST", "/flow_runs/filter", **ours))[0]
        return datetime.fromisoformat(first["expected_start_time"]) <= at and first["id"]

    night = until(due_within_seconds)
    state = api.ended(night)
    assert api("GET", f"/flow_runs/{night}")["auto_scheduled"]
    assert (state["type"], state["name"]) == ("COMPLETED", "Stopped")
    assert "1 open bug, 1 disputed" in state["message"]
    assert set(api.artifacts(night)) == {"progress", "curve", "findings", "report"}

    [first] = api.subflows(night)
    assert first["name"] == "round 1 · domain · shop"
    until(lambda: "dryness" in [each["name"] for each in api.tasks(first["id"])])
    names = {each["id"]: each["name"].split()[0] for each in api.tasks(first["id"])}
    edges = {
        (names[upstream["id"]], names[task["id"]])
        for task in api.tasks(first["id"])
        for inputs in task["task_inputs"].values()
        for upstream in inputs
    }
    boxes = ["plan", "find", "ground", "dedup", "vote", "fix-reverify", "dryness"]
    assert edges >= set(pairwise(boxes))
    return night


def a_teammate_starts_a_run_from_the_form(pool, page):
    mishaps = [Refuse(), Fail(503, f"Overloaded, for the key {KEY}", {"retry-after": "0"})]

    def stumble(asked):
        if mishaps and asked.schema == "FinderAnswer" and "crash" in lenses_of(asked):
            return mishaps.pop()
        return None

    pool.fleet.before = stumble
    deployment = pool.api.deployment("audit/on-demand")["id"]
    page.goto(f"{pool.api.origin}/deployments/deployment/{deployment}/run")
    expect(page.get_by_text("The most that this run may spend")).to_be_visible()
    page.get_by_label("budget").fill("2")
    target = page.get_by_role("textbox", name="target")
    expect(target).to_have_value(str(pool.shop.root))
    target.fill("git@github.com:acme/shop.git")  # only for the picture
    photograph(page, "form")
    target.fill(str(pool.shop.root))
    run = submitted(page)
    assert pool.api.ended(run)["type"] == "COMPLETED"
    assert rig.summary_of(pool.shop, pool.homes["default"]).started.budget == 2
    return run


def a_retried_task_gives_its_reason(api, page, run):
    [second] = api.subflows(run)  # the night's round is not paid for again
    task = until(lambda: [each for each in api.tasks(second["id"]) if each["run_count"] == 2])[0]
    assert task["name"].startswith("find crash")
    page.goto(f"{api.origin}/runs/flow-run/{second['id']}?tab=Task+Runs")
    page.get_by_role("link", name=task["name"]).click()
    expect(page.get_by_text(re.compile("declined to answer.*Retry 1/1"))).to_be_visible()
    photograph(page, "retry")


def a_dispute_is_settled_from_the_findings(pool, page, run):
    api = pool.api
    page.goto(f"{api.origin}/artifacts/artifact/{api.artifacts(run)['findings']['id']}")
    expect(page.get_by_role("heading", name="When it is fixed").first).to_be_visible()
    assert '"decision": "dismiss"' in unquote(
        page.get_by_role("link", name="Dismiss").get_attribute("href")
    )
    photograph(page, "findings")
    page.goto(page.get_by_role("link", name="Settle").get_attribute("href"))
    page.get_by_role("textbox", name="by", exact=True).fill("Tester")
    for field, choice in (("decision", "dismiss"), ("why", "intended")):
        page.get_by_role("button", name=f"Select {field}").click()
        page.get_by_role("option", name=choice).click()
        expect(page.get_by_role("option")).to_have_count(0)
    decided = submitted(page)
    assert api.ended(decided)["message"].endswith("is dismissed.")
    assert not rig.summary_of(pool.shop, pool.homes["default"]).disputed
    assert rig.ROUNDS.title not in api.artifacts(decided)["findings"]["data"]


@pytest.mark.slow
def test_two_workers_share_a_limit_and_never_pay_for_one_project_twice(pool):
    api, provider = pool.api, pool.provider
    shops = {queue: rig.shop(pool.folder / f"{queue}-shop", provider) for queue in pool.homes}
    api("POST", "/v2/concurrency_limits/", name="fleetaudit-anthropic", limit=1)
    both_ready = threading.Event()

    def find_nothing_slowly(asked):
        both_ready.wait(rig.PATIENCE_SECONDS)
        return {"findings": []} if asked.schema == "FinderAnswer" else None

    pool.fleet.before = find_nothing_slowly
    provider.most_in_flight = 0
    runs = [
        api.start("audit/on-demand", queue, target=str(shop.root), max_rounds=1)
        for queue, shop in shops.items()
    ]
    for run in runs:  # a round's first task calls a model
        until(
            lambda run=run: [task for each in api.subflows(run) for task in api.tasks(each["id"])]
        )
    until(lambda: provider.in_flight)
    time.sleep(2)  # long enough for the second call to arrive, if nothing held it back
    both_ready.set()
    assert [api.ended(run)["name"] for run in runs] == ["Stopped", "Stopped"]
    assert provider.most_in_flight == 1
    api("DELETE", "/v2/concurrency_limits/fleetaudit-anthropic")

    held = threading.Event()
    pool.fleet.before = lambda asked: None if held.wait(rig.PATIENCE_SECONDS) else Hang()
    provider.requests.clear()
    target = str(rig.shop(pool.folder / "stall", provider).root)
    runs = [api.start("audit/on-demand", queue, target=target, max_rounds=1) for queue in shops]
    until(lambda: "Waiting for another run on stall" in api.logs(*runs))
    held.set()
    assert [api.ended(run)["name"] for run in runs] == ["Stopped", "Stopped"]
    assert [asked.schema for asked in provider.requests].count("FinderAnswer") == 1
    names = {api("GET", f"/flow_runs/{run}")["name"] for run in runs}
    assert names == {"audit stall: 1 new, 1 HIGH", "audit stall: nothing new"}


@pytest.mark.slow
def test_a_mistake_fails_plainly_and_a_cancelled_run_leaves_nothing_behind(pool):
    api, kiosk = pool.api, rig.shop(pool.folder / "kiosk", pool.provider)
    pool.fleet.before = lambda asked: Hang()
    url = f"{pool.provider.url}/a.git"
    mistaken = api.start("reverify/reverify", "annex", target=url.replace("//", "//me:hunter2@"))
    run = api.start("audit/on-demand", "default", target=str(kiosk.root))

    assert api.ended(mistaken)["message"].startswith(f"The URL of {url} holds")
    shown = json.dumps(api("GET", f"/flow_runs/{mistaken}")) + api.logs(mistaken)
    assert "hunter2" not in shown
    assert "Traceback" not in shown

    until(lambda: pool.provider.in_flight)
    family = rig.family_of(pool.workers["default"])
    assert family
    api.cancel(run)
    assert api.ended(run)["type"] == "CANCELLED"
    until(lambda: rig.all_gone(family))
    assert "was interrupted" in rig.summary_of(kiosk, pool.homes["default"]).verdict
