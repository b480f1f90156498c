import time

import pytest

from fleetaudit.snapshot import languages
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.syntax import Symbol, blank_comments

CARTS = {
    "a.py": "class Cart:\n  def add(self):\n    go()  # note\n",
    "a.js": "class Cart {\n add() {\n go() // note\n}}",
    "a.ts": "export class Cart {\n add = (): void => {\n go() /* note */\n}}",
    "a.tsx": "function Cart() {\n const add = () => {\n return <a/> // note\n}}",
    "a.go": "package a\nfunc (c *Cart) add() {\n run() // note\n}",
    "a.rs": "impl<T> Cart<T> {\n fn add() {\n go(); // note\n}}",
    "a.java": "class Cart {\n void add() {\n go(); // note\n}}",
    "a.kt": "class Cart {\n fun add() {\n go() // note\n}\n}\n",
    "a.swift": "class Cart {\n func add() {\n go() // note\n}\n}",
    "a.cpp": "\nint *Cart::add() {\n go(); // note\n}",
    "a.cs": "class Cart {\n void add() {\n go(); // note\n}}",
    "a.rb": "class Cart\n def add\n go # note\nend\nend",
    "a.php": "<?php class Cart {\n function add() {\n go(); // note\n}}",
}


@pytest.mark.parametrize("path", CARTS)
def test_symbols_and_comments_in_each_grammar(path):
    snapshot = Snapshot.of(CARTS)
    assert snapshot.enclosing(path, 3).name == "Cart.add"
    blanked, lines = snapshot.blanked_lines(path), snapshot.lines(path)
    assert "note" not in blanked[2]
    assert blanked[2].strip()
    assert blanked[:2] + blanked[3:] == lines[:2] + lines[3:]


def test_decorators_belong_to_their_function():
    snapshot = Snapshot.of({"a.py": "x = 1\n@cache\ndef f():\n    pass\n"})
    assert snapshot.symbols("a.py") == [Symbol("f", 2, 4)]
    assert snapshot.enclosing("a.py", 1) is None


def test_attributes_belong_to_their_item():
    snapshot = Snapshot.of({"a.rs": "fn f() {}\n#[a]\n#[b]\nfn g() {}\nfn h() {}\n"})
    assert [symbol.start for symbol in snapshot.symbols("a.rs")] == [1, 2, 5]


def test_deep_nesting_is_quick():
    started = time.process_time()
    snapshot = Snapshot.of({"a.js": "function f() {\n" * 5000 + "}\n" * 5000})
    assert len(snapshot.symbols("a.js")) == 5000
    assert time.process_time() - started < 2


def test_docstrings_are_blanked_and_strings_are_not():
    source = 'def f():\n    """설명\n    more"""\nx = "# kept"\n'
    assert blank_comments("a.py", source) == 'def f():\n    ...\n\nx = "# kept"\n'


def test_a_language_with_no_grammar_is_lexed():
    assert blank_comments("a.sh", "#!/bin/sh\nls '#' # note") == "#!/bin/sh\nls '#'"


@pytest.mark.parametrize("suffixes", languages._SUFFIXES.values())
def test_every_known_language_can_be_blanked(suffixes):
    assert blank_comments(f"a.{suffixes.split()[0]}", "x\n\ny\n") == "x\n\ny\n"


def test_cited_paths_are_resolved_when_unambiguous():
    snapshot = Snapshot.of(dict.fromkeys(["src/cart.py", "a/util.py", "b/util.py"], "x\n"))
    cited = ["./src/cart.py", "cart.py", "src\\cart.py", "art.py", "util.py", "../src/cart.py"]
    assert list(map(snapshot.resolve, cited)) == ["src/cart.py"] * 3 + [None] * 3


def test_comments_are_blanked_in_kotlin_that_its_grammar_cannot_parse():
    text = 'class A { val a = "x/*" }\n/** Why. */\nclass B { fun x() { // Why.\n } }\n'
    assert (
        blank_comments("a.kt", text) == 'class A { val a = "x/*" }\n\nclass B { fun x() {\n } }\n'
    )
