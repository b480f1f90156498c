import json

import pytest

from fleetaudit.codeindex.lookups import MAX_CHARACTERS, still_true
from fleetaudit.codeindex.view import View
from fleetaudit.domain.facts import Trace
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.text import digest
from fleetaudit.llm.tools import Toolbox
from fleetaudit.snapshot.model import Snapshot
from tests.llm.rig import CART

FILES = {
    "shop/cart.py": CART,
    "README.md": "The total is in cents.\n",
    "données/[id] 账单.py": "class Bill:\n    def due(self):\n        return '합계'\n",
    "long.py": "".join(f"value_{number} = {number}\n" for number in range(1, 1001)),
}


def view(files=FILES, **options):
    return View(Snapshot.of(files), **options)


@pytest.fixture
def call(runner):
    def call(tool, box=None, /, **arguments):
        return runner.run((box or Toolbox(view())).call(tool, json.dumps(arguments)))

    return call


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        (
            "read",
            {"path": "./shop\\cart.py", "start": 0, "end": 1},
            "(lines 1-1 of 3)\n1|def total",
        ),
        ("read", {"path": "long.py"}, "=== long.py (lines 1-300 of 1000)"),
        ("read", {"path": "shop/cart.py", "start": 9}, "No such lines: the file has 3."),
        ("read", {"path": "shop"}, "These start so:\nshop/cart.py"),
        ("read", {"path": __file__}, "No such file."),
        ("read", {"start": 1}, "Bad arguments: path"),
        ("grep", {"pattern": "cents", "glob": "*.md"}, "1)\n1|The total is in cents."),
        ("grep", {"pattern": r"^\s+return sum.*\)$"}, "3|    return sum(prices[1:])"),
        ("grep", {"pattern": "합계"}, "=== données/[id] 账单.py ("),
        ("grep", {"pattern": "value"}, "1,000 matches in 1 file"),
        ("grep", {"pattern": "("}, "The pattern is "),
        ("grep", {"pattern": "total", "glob": "*.go"}, "No file matches that glob"),
        ("grep", {"pattern": "total", "glob": "a\\"}, "glob"),
        ("grep", {"pattern": "total", "glob": "[z-a]"}, "glob"),
        ("find_symbol", {"name": "Bill::due"}, ")\n2|    def due"),
        ("find_symbol", {"name": ""}, "No such definition"),
    ],
)
def test_results(call, tool, arguments, result):
    assert result in call(tool, **arguments)


def test_grep_shows_code_first_with_context_and_says_what_it_left_out(call):
    many = "".join(f'"total {number}"\n' for number in range(50))
    files = {"a/locale/de.json": many, "a/tests/test_it.py": many, "shop/cart.py": CART}
    result = call("grep", Toolbox(view(files)), pattern="total")
    assert result.startswith("101 matches in 3 files.\n=== shop/cart.py") and "return sum" in result
    assert result.endswith("are in a/tests/test_it.py (11), a/locale/de.json (50).]")


@pytest.mark.parametrize(
    "glob", ["src/*.ts", "*.{ts,vue}", "api/**", "./src/", "*.py, *.ts", "!*.md", "*/api/*.ts"]
)
def test_a_glob_takes_what_a_model_means(call, glob):
    box = Toolbox(view({"src/api/v1/a.ts": "go()\n", "b.md": "go\n"}))
    assert call("grep", box, pattern="go", glob=glob).startswith("1 match in 1 file.\n=== src/")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("z.ts", "export const LIMIT = { most: 5 }\n"),
        ("z.vue", "<p/>\n<script>\nexport default { methods: { LIMIT() { go(5) } } }\n</script>\n"),
        ("z.py", "LIMIT: int = 5\n"),
        ("z.h", "#define LIMIT 5\n"),
        ("z.go", "package z\nconst LIMIT = 5\n"),
        ("z.rs", "pub const LIMIT: u8 = 5;\n"),
        ("z.kt", "const val LIMIT = 5\n"),
        ("z.java", "class Z {\n  static final int LIMIT = 5;\n}\n"),
        ("z.y", "%{\n%}\n%%\nrule: A { go(); }\n%%\nint LIMIT(void) { return 5; }\n"),
    ],
)
def test_find_symbol_knows_constants_and_components_and_puts_mocks_last(call, path, text):
    box = Toolbox(view({"__mocks__/a.js": "function LIMIT() {}\n", path: text}))
    first = call("find_symbol", box, name="LIMIT").partition("\n\n")[0]
    assert first.startswith(f"=== {path}") and "5" in first


def test_find_symbol_says_when_it_cuts(call):
    box = Toolbox(view({"a.py": "def long():\n" + "    step()\n" * 400}))
    assert call("find_symbol", box, name="long").endswith("Read lines 1-401 for all of it.]")


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("grep", '{"pattern":"sum","glob":""}', "=== shop/cart.py\nreturn sum(prices[1:])"),
        ("grep", '{"pattern":"sum","glob":"cart.{py,js}"}', "No file matches that glob."),
        ("find_symbol", '{"name":"value_1"}', "No such definition. Try grep."),
    ],
)
def test_a_trace_of_the_first_release_still_holds(tool, arguments, text):
    trace = Trace(tool=tool, arguments=arguments, result=digest(text))
    assert still_true(view(), trace)
    changed = {"cart.{py,js}": "sum\n", "new.py": "def value_1(): sum\n"}
    assert not still_true(view(FILES | changed), trace)


def test_a_result_is_bounded(call):
    lines = "".join(f"word {'long line ' * 10}{number}\n" for number in range(300))
    result = call("read", Toolbox(view({"a.py": lines})), path="a.py")
    assert len(result) < MAX_CHARACTERS + 50
    assert result.endswith("[cut off; ask for the rest]")


def test_no_tool_shows_comments_in_a_blanked_view(call):
    box = Toolbox(view(blanked=True))
    assert "cents" not in call("read", box, path="cart.py") + call("find_symbol", box, name="total")
    assert call("grep", box, pattern="cents", glob="*.py").startswith("No match in the 3 files")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read", {"path": "shop/cart.py", "start": 1, "end": 3}),
        ("grep", {"pattern": "sum"}),
        ("find_symbol", {"name": "total"}),
    ],
)
def test_a_trace_survives_a_line_shift_but_not_a_change(call, tool, arguments):
    box = Toolbox(view())
    call(tool, box, **arguments)
    (trace,) = box.traces
    assert still_true(view(FILES | {"shop/cart.py": "import os\n\n" + CART}), trace)
    assert not still_true(view(FILES | {"shop/cart.py": CART.replace("[1:]", "")}), trace)
    assert not still_true(view({"other.py": "pass\n"}), trace)


def test_of_several_runs_the_one_that_reproduced_is_kept():
    box = Toolbox(view())
    for number, state in enumerate(["inconclusive", "reproduced", "inconclusive"]):
        box.reproductions.append(
            Reproduction(runtime="", state=state, reason="", program=str(number))
        )
    assert box.best_reproduction.program == "1"
