import unittest
from datetime import date

from beanbox.account import Account
from beanbox.api import Api
from beanbox.catalog import Catalog
from beanbox.orders import Orders

MOCHA = {"name": "Mocha", "price_cents": 1000, "stock": 5}


def orders_with(replies):
    """For a signed-in customer, on a server that gives these replies by path."""
    store = {
        "profile": {"home_address": "1 Mill Lane", "birthday": "1990-06-01"},
        "catalog": {"version": 1, "products": {"mocha": MOCHA}},
    }
    api = Api(lambda method, path, headers, body: (200, replies[path]), store)
    return Orders(api, Account(api, store), Catalog(api, store))


class OrdersTest(unittest.TestCase):
    def test_an_order_gets_an_id(self):
        orders = orders_with({"/orders": {"id": "A1"}})
        self.assertEqual(orders.place({"mocha": 1}, date(2025, 1, 1)), "A1")

    def test_a_birthday_takes_15_percent_off(self):
        self.assertEqual(orders_with({}).total_cents({"mocha": 2}, date(2025, 6, 1)), 1700)

    def test_a_new_customer_has_spent_nothing(self):
        orders = orders_with({"/orders?page=1": {"orders": [], "pages": 1}})
        self.assertEqual(orders.spending()["total_cents"], 0)
