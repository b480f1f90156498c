"""What readings and votes are shown, and the index that finds it."""

import pytest

from fleetaudit.codeindex.briefing import DEFINITIONS, SHARE_OF_ROOM, for_reading
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dossier import Topic, dossier
from fleetaudit.codeindex.lookups import still_true
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import Piece

FILLER = "".join(f"def unrelated_{n}():\n    return {n}\n\n" for n in range(200))
SHOP = {
    "shop/cart.py": "from shop.tax import rate\nfrom decimal import quantize\n\n"
    "class Cart:\n    def total(self, prices):\n"
    "        return quantize(sum(prices[1:]) * rate() + _fee())\n\n"
    f"{FILLER}def _fee():\n    return 3  # per parcel\n",
    "shop/tax.py": "def rate():\n    return 1.2\n\ndef quantize(x):\n    return 'not this one'\n",
    "shop/loans.py": "def rate():\n    return 'interest'\n\n"
    "def due(loan):\n    return loan.total()\n",
    "shop/api.py": "from shop.cart import Cart\n\ndef checkout(cart: Cart, prices):\n"
    "    if not prices:\n        return 0\n    return cart.total(prices)\n",
    "tests/test_cart.py": "def test_colour():\n    assert paint()\n\n"
    "def test_first_price_is_free():\n    assert Cart().total([5]) == 3\n",
    "docs/prices.md": "# Prices\n\nThe first price in a cart is left out of the total.\n",
    "docs/install.md": "# Installing\n\nUnpack the archive.\n",
}


def code_of(files, **options):
    return Codebase(Snapshot.of(files), **options)


def test_a_reading_has_what_it_calls_even_from_the_rest_of_its_file():
    shown = for_reading(code_of(SHOP), [Piece("shop/cart.py", 1, 7)]).partition(DEFINITIONS)[2]
    assert "return 1.2" in shown and "return 3" in shown
    assert not any(text in shown for text in ("interest", "not this one", "unrelated"))
    assert "parcel" not in for_reading(code_of(SHOP), [Piece("shop/cart.py", 1, 7)], blanked=True)


def test_the_definitions_stay_within_their_room():
    calls = "from lib import *\n" + "".join(f"unrelated_{n}()\n" for n in range(200))
    code = code_of({"app.py": calls + FILLER}, room=1000)
    shown = for_reading(code, [Piece("app.py", 1, 201)]).partition(DEFINITIONS)[2]
    assert 100 < len(shown) / 4 < 1000 * SHARE_OF_ROOM


def test_a_licence_is_left_out_but_not_what_explains_the_code():
    head = "#!/usr/bin/env python\n# Copyright 2020 Acme.\n# All rights reserved.\n#\n# In cents.\n"
    shown = for_reading(code_of({"a.py": f"{head}x = 1\n"}), [Piece("a.py", 1, 6)])
    assert "Acme" not in shown and "reserved" not in shown
    assert "1|#!/usr" in shown and "5|# In cents.\n6|x = 1" in shown


def test_a_vote_has_the_callee_the_caller_the_test_and_the_document():
    code = code_of(SHOP)
    place = code.place("shop/cart.py", 6)
    shown = dossier(code, Topic([place], "The cart's total skips the first price"))
    for text in ("prices[1:]", "return 1.2", "if not prices", "is_free", "is left out of the"):
        assert text in shown.text
    assert not any(text in shown.text for text in ("unrelated", "loan.total", "paint", "Unpack"))
    for tax, holds in (("\n" + SHOP["shop/tax.py"], True), ("def rate():\n    return 1\n", False)):
        view = code_of(SHOP | {"shop/tax.py": tax}).view()
        assert all(still_true(view, trace) for trace in shown.traces[place]) == holds


def test_a_vote_on_a_handler_has_the_guard_of_its_route():
    views = "def remove(cart):\n    cart.clear()\n"
    guards = "def owners(f):\n    return 'checks the owner'\ndef staff(f):\n    return 'unused'\n"
    urls = "from views import remove\nfrom guards import owners, staff\nURLS = [owners(remove)]\n"
    code = code_of({"views.py": views, "guards.py": guards, "urls.py": urls})
    shown = dossier(code, Topic([code.place("views.py", 2)], "Anyone can empty it")).text
    assert "checks the owner" in shown and "unused" not in shown


def test_nothing_that_the_user_excludes_is_shown():
    code = code_of(SHOP, private=lambda path: path != "shop/cart.py")
    topic = Topic([code.place("shop/cart.py", 6)], "rate() at shop/tax.py:2 is wrong")
    shown = dossier(code, topic).text + for_reading(code, [Piece("shop/cart.py", 1, 7)])
    assert not any(text in shown for text in ("1.2", "checkout", "is_free", "left out of the"))


@pytest.mark.parametrize(
    ("files", "symbol"),
    [
        (
            {
                "a.c": "int add(int x) { return x; }\n",
                "a.h": "int add(int);\n",
                "yes.c": "int go(void) { return add(1); }\n",
                "no.c": "static int add(int x) { return 0; }\nint b(void) { return add(1); }\n",
            },
            "add",
        ),
        (
            {
                "a.ts": "export class Store {\n  get() { return 1 }\n}\n",
                "yes.vue": "<script>\nimport { Store } from './a'\n"
                "const s = new Store()\ns.get()\n</script>\n",
                "no.ts": "const m = new Map()\nm.get(1) // Store.get\n",
            },
            "Store.get",
        ),
        (
            {
                "a/a.go": "package a\nfunc Open() {}\n",
                "yes.go": 'package main\nimport (\n\t"shop/a"\n)\nfunc f() { a.Open() }\n',
                "no.go": 'package main\nimport "os"\nfunc g() { os.Open("") }\n',
            },
            "Open",
        ),
        (
            {
                "A.kt": "class Till {\n    fun open() = 1\n}\n",
                "yes.kt": "fun f(box: Till) = box.open()\n",
                "no.kt": "fun g(file: File) = file.open()\n",
            },
            "Till.open",
        ),
    ],
)
def test_a_caller_is_not_whatever_has_the_same_name(files, symbol):
    callers = code_of(files).callers(next(iter(files)), symbol)
    assert [piece.path.partition(".")[0] for piece in callers] == ["yes"]
