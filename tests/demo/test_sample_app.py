"""What the demo says about its sample app is true: each claim is run, beside a control."""

import importlib
import shutil
import sys
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

import fleetaudit.demo

DEMO = Path(fleetaudit.demo.__file__).parent
TODAY = date(2025, 6, 1)


class Server:
    """The shop's server as the app's README describes it."""

    def __init__(self):
        self.orders = {}
        self.messages = []
        self.changes = [{"sku": "mocha", "name": "Mocha", "price_cents": 999, "stock": 5}]
        self.birthday = None
        self.unreachable = set()
        self.lost_replies = 0

    def __call__(self, method, path, headers, body):
        if path in self.unreachable:
            raise ConnectionError("offline")
        reply = self.answer(method, path, headers, body)
        if self.lost_replies:
            self.lost_replies -= 1
            raise TimeoutError
        return 200, reply

    def answer(self, method, path, headers, body):
        route, _, argument = path.partition("=")
        match method, route:
            case "POST", "/sessions":
                profile = {"home_address": f"home of {body['email']}", "birthday": self.birthday}
                return {"token": body["email"], "profile": profile}
            case "POST", "/orders":
                self.orders.setdefault(headers["Idempotency-Key"], body)
                return {"id": headers["Idempotency-Key"]}
            case "POST", "/support/messages":
                self.messages.append(body["text"])
            case "GET", "/products?since":
                return {"version": len(self.changes), "changes": self.changes[int(argument) :]}
            case "GET", "/orders?page":
                orders, end = list(self.orders.values()), 2 * int(argument)
                return {"orders": orders[end - 2 : end], "pages": (len(orders) + 1) // 2}
        return {}


@pytest.fixture
def fixed():
    return False


with_fixes = pytest.mark.parametrize("fixed", [True], ids=["with-fixes"])


@pytest.fixture
def shop(fixed, tmp_path, monkeypatch):
    shutil.copytree(DEMO / "app", tmp_path, dirs_exist_ok=True)
    if fixed:
        shutil.copytree(DEMO / "fixes", tmp_path, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path)

    def load(module):
        return importlib.import_module(f"beanbox.{module}")

    shop = SimpleNamespace(server=Server(), store={}, plans=load("plans"))
    shop.api = load("api").Api(shop.server, shop.store)
    shop.account = load("account").Account(shop.api, shop.store)
    shop.catalog = load("catalog").Catalog(shop.api, shop.store)
    shop.support = load("support").Support(shop.api, shop.store)
    shop.orders = load("orders").Orders(shop.api, shop.account, shop.catalog)
    shop.account.sign_in("first", "password")
    shop.catalog.refresh()
    yield shop
    for name in [name for name in sys.modules if name.partition(".")[0] == "beanbox"]:
        del sys.modules[name]


def order(shop):
    shop.orders.place({"mocha": 1}, TODAY)
    return list(shop.server.orders.values())[-1]


def charge_days(shop, period, started, year):
    plan = shop.plans.Plan("Club", period, started, 100)
    return [day for day, _ in shop.plans.upcoming_charges([plan], date(year, 1, 1), 365)]


def total_for(shop, birthday, today):
    shop.server.birthday = birthday
    shop.account.sign_in("first", "password")
    return shop.orders.total_cents({"mocha": 1}, today)


def in_stock_after(shop, **change):
    shop.server.changes.append({"sku": "mocha", **change})
    shop.catalog.refresh()
    return shop.catalog.in_stock()


def test_bug_a_yearly_plan_from_february_29_shows_no_charge(shop):
    assert charge_days(shop, "year", date(2024, 2, 28), 2025) == [date(2025, 2, 28)]
    assert date(2025, 2, 28) in charge_days(shop, "month", date(2024, 2, 29), 2025)
    assert charge_days(shop, "year", date(2024, 2, 29), 2025) == []


def test_bug_a_birthday_on_february_29_gets_no_discount(shop):
    assert total_for(shop, "2000-02-28", date(2025, 2, 28)) < 999
    assert total_for(shop, "2000-02-29", date(2025, 2, 28)) == 999


def test_bug_the_next_customer_inherits_the_address(shop):
    assert order(shop)["address"] == "home of first"
    shop.account.choose_address("office of first")
    shop.account.sign_out()
    shop.account.sign_in("second", "password")
    assert order(shop)["address"] == "office of first"


def test_bug_a_failed_send_loses_the_draft(shop):
    shop.support.edit("Hello")
    assert shop.support.send()
    shop.server.unreachable.add("/support/messages")
    shop.support.edit("Where is my box?")
    assert not shop.support.send()
    assert (shop.support.draft(), shop.server.messages) == ("", ["Hello"])


@pytest.mark.parametrize("unchanged", [{}, {"stock": None}], ids=["absent", "null"])
def test_bug_a_partial_change_corrupts_the_catalog(shop, unchanged):
    assert in_stock_after(shop, name="Mocha", price_cents=950, stock=5) == ["mocha"]
    assert in_stock_after(shop, price_cents=899, **unchanged) == []
    shop.catalog.refresh()
    assert shop.catalog.in_stock() == []


def test_bug_a_retry_places_a_second_order(shop):
    order(shop)
    assert len(shop.server.orders) == 1
    shop.server.lost_replies = 1
    order(shop)
    assert len(shop.server.orders) == 3


@pytest.mark.parametrize(("placed", "listed"), [(2, 2), (3, 2), (6, 4)])
def test_bug_the_history_lacks_its_last_page(shop, placed, listed):
    for _ in range(placed):
        order(shop)
    assert len(shop.orders.history()) == listed


def test_intended_the_language_and_catalog_outlive_signing_out(shop):
    shop.account.choose_language("fr")
    shop.support.edit("Hello")
    shop.account.sign_out()
    assert set(shop.store) == {"language", "catalog"}


def test_intended_a_lost_usage_event_disturbs_nothing(shop):
    shop.server.unreachable.add("/events")
    shop.support.edit("Hello")
    assert shop.support.send()
    assert shop.server.messages == ["Hello"]


def test_intended_the_discount_is_rounded_down(shop):
    assert total_for(shop, "2000-06-01", TODAY) == 999 - 149  # 15% is 149.85


def test_intended_the_caller_keeps_the_mean_from_dividing_by_zero(shop):
    assert shop.orders.spending()["average_cents"] is None
    order(shop)
    assert shop.orders.spending()["average_cents"] == 999


@with_fixes
def test_whole_fix_the_draft_is_kept_until_it_is_sent(shop):
    shop.support.edit(" Hello ")
    shop.server.unreachable.add("/support/messages")
    assert not shop.support.send()
    assert shop.support.draft() == " Hello "
    shop.server.unreachable.clear()
    assert shop.support.send()
    assert (shop.support.draft(), shop.server.messages) == ("", ["Hello"])


@with_fixes
def test_half_fix_an_absent_field_is_kept_but_a_null_one_is_not(shop):
    assert in_stock_after(shop, price_cents=899) == ["mocha"]
    assert (shop.catalog.name("mocha"), shop.catalog.price_cents("mocha")) == ("Mocha", 899)
    assert in_stock_after(shop, price_cents=799, stock=None) == []
