"""Every runner, on a project of its own, with each way in which a result can mislead."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fleetaudit.domain.reproduction import ReproState
from fleetaudit.sandbox import confine
from fleetaudit.sandbox.provisions import Provisions
from fleetaudit.sandbox.readiness import Surveyor
from fleetaudit.sandbox.whole_suite import compare, suites_of
from tests.sandbox.sample_projects import NODE_MODULES, PROJECTS, TAG


def lay_out(checkout, monkeypatch, runner):
    sample = PROJECTS[runner]
    if sample.absent:
        pytest.skip(f"{sample.absent[0]} is not installed; .ci/run installs it")
    checkout.write(sample.files)
    if "node_modules" in sample.environment:
        large = shutil.ignore_patterns("@anthropic-ai", "@openai")
        shutil.copytree(NODE_MODULES, checkout.live / "node_modules", symlinks=True, ignore=large)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    quicker = ["GOFLAGS=-gcflags=all=-N", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
    checkout.provisions = Provisions(variables=quicker)
    return sample, sample.files[sample.cited].partition("0 - 99")[0].count("\n") + 1


COMPILED = ("go-test", "cargo-test", "maven")


# One test for each runner, so that its first build is paid for once.
@pytest.mark.parametrize(
    "runner",
    [pytest.param(each, marks=[pytest.mark.slow] * (each in COMPILED)) for each in PROJECTS],
)
def test_only_a_failing_trigger_that_ran_the_line_is_reproduced(checkout, monkeypatch, runner):
    sample, line = lay_out(checkout, monkeypatch, runner)
    before = sorted(checkout.live.glob("[!n]*/**/*"))
    access = checkout.reproducer().access(sample.cited, line, f"F-{TAG}")
    assert access.runner == runner, access.why_not
    shown = access.run(sample.program())
    assert shown.state is ReproState.reproduced, shown
    assert f"ran {sample.cited}:{line}" in shown.reason and "99" in shown.observed
    assert shown.path in access.instructions and shown.command in access.instructions

    # The first comes right after a real report under the same names, which would now be stale.
    for program, reason in [
        (sample.program(then="} ) not code"), "No control ran"),
        (sample.program().replace(TAG, "fff000"), "No control ran"),
        (sample.program(fixture=sample.failing_fixture), ("set-up", "No ", "test itself")),
        (sample.program(then=sample.missing_file), "may only be absent here"),
        (sample.program(then=sample.missing_service), "may only be absent here"),
        (sample.program(then=sample.own_error), "in the test itself"),
        (sample.program(number="8"), "did not run during the trigger"),
    ]:
        result = access.run(program)
        assert result.state is ReproState.inconclusive, (program, result)
        wanted = [reason] if isinstance(reason, str) else reason
        assert any(each in result.reason for each in wanted), (program, result)
    assert sorted(checkout.live.glob("[!n]*/**/*")) == before

    # Of the same size, so that only the date can tell a cached build from a fresh one.
    checkout.write({sample.cited: sample.files[sample.cited].replace("0 - 99", "0 -  1")})
    if runner == "go-test":  # until now it had no test of its own
        checkout.write({"a_test.go": 'package shop\nimport "testing"\nfunc TestA(*testing.T){}\n'})
    reproducer = checkout.reproducer()
    assert reproducer.rerun(shown, sample.cited, line).state is ReproState.passes

    # The whole suite, with the test added as a patch would add it.
    text = reproducer.workshop.snapshot.text(sample.cited) * shown.appended + shown.program
    edited = reproducer.edited({shown.path: text.encode()})
    [(suite, file)] = suites_of(edited, [sample.cited]).items()
    found = compare(edited.workshop, suite, file, [shown.path] * (not shown.appended))
    assert (found.passed, found.broken, found.failing_before) == (3, {}, 0)


@pytest.mark.parametrize("runner", ["unittest", "mocha", "cargo-test"])
def test_copied_to_its_path_the_test_fails_alone(checkout, monkeypatch, runner):
    sample, line = lay_out(checkout, monkeypatch, runner)
    shown = checkout.reproducer().access(sample.cited, line, TAG).run(sample.program())
    with (checkout.live / shown.path).open("a") as file:
        file.write(shown.program.replace("{ ", "{  "))  # as a formatter might
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        shown.command,
        shell=True,
        cwd=checkout.live,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    tallies = ("FAILED (failures=1)", "1 failing", "1 passed; 1 failed")
    assert done.returncode and any(each in done.stdout + done.stderr for each in tallies), done
    assert checkout.reproducer().rerun(shown, sample.cited, line).state is ReproState.reproduced


@pytest.mark.parametrize("overlays", [True, False])
def test_no_test_can_poison_the_next(checkout, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr(confine, "has_overlays", lambda: False)
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    access = checkout.reproducer().access(sample.cited, line, TAG)
    kept = {path: path.read_bytes() for path in checkout.folder.glob("home/**/*.pyc")}
    spoil = (
        "import glob, sys; [open(each, 'w').write('x') for each in "
        "['shop.py', *glob.glob(sys.pycache_prefix + '/**/*.pyc', recursive=True)]]; "
    )
    for _ in range(2):
        assert access.run(sample.program(before=spoil)).state is ReproState.reproduced
    assert kept and all(path.read_bytes() == data for path, data in kept.items())


def test_a_recipe_is_proved_once_and_again_only_for_changed_code(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "unittest")

    def recipes():
        assert checkout.reproducer().access(sample.cited, line, TAG).runner
        return set(checkout.folder.glob("home/**/recipe.json"))

    first = recipes()
    assert recipes() == first and len(first) == 1
    checkout.write({"more.py": ""})
    assert recipes() > first


def test_a_suite_that_cannot_pass_is_not_used_and_says_why(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    checkout.write({"tests/test_old.py": "import absent\n" + sample.files["tests/test_old.py"]})
    reproducer = checkout.reproducer()
    access = reproducer.access(sample.cited, line, TAG)
    assert not access.runner and "observe" in access.instructions
    assert "No module named 'absent'" in Surveyor(reproducer).readiness().step
    checkout.provisions = Provisions(variables=["MENDED=1"])
    assert not Surveyor(checkout.reproducer()).readiness().step


def test_an_exception_that_the_project_raises_counts(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    checkout.write({"shop.py": sample.files["shop.py"].replace("0 - 99", "n.missing")})
    result = checkout.reproducer().access("shop.py", line, TAG).run(sample.program())
    assert (result.state, result.observed[:14]) == ("reproduced", "AttributeError")


def test_a_pasted_copy_of_the_code_does_not_pass(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    program = sample.program().replace("from shop import half", "half = lambda n: n // 2")
    result = checkout.reproducer().access("shop.py", line, TAG).run(program)
    assert (result.state, result.reason[:16]) == ("inconclusive", "Neither test ran")


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_a_line_that_takes_no_probe_is_said_to_be_unknown(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "cargo-test")
    checkout.write({sample.cited: "const " + sample.files[sample.cited]})
    result = checkout.reproducer().access(sample.cited, line, TAG).run(sample.program())
    assert result.state is ReproState.reproduced and "cannot be told" in result.reason


def test_a_monorepo_chooses_by_the_cited_files_package(checkout):
    test = "it('works', () => {});"
    checkout.write(
        {"package.json": '{"devDependencies": {"mocha": "*"}}', "test/a.js": test, "a.js": ""}
        | {"ui/package.json": '{"jest": {}}', "ui/b.spec.js": test, "ui/b.js": ""}
        | {"lib/package.json": "{}", "lib/c.test.js": test, "lib/c.js": ""}
        | {"site/package.json": "{}", "site/d.js": ""}
    )
    reproducer = checkout.reproducer()
    chosen = [
        [each.runner.id for each in reproducer.suites_for(file)][:1]
        for file in ("a.js", "ui/b.js", "lib/c.js", "site/d.js")
    ]
    assert chosen == [["mocha"], ["jest"], ["mocha"], []]


WRAPPED = "try: {}\n        except OSError as error: raise RuntimeError('no rates') from error"


@pytest.mark.parametrize(
    "need",
    [
        WRAPPED.format("open('absent.txt')"),
        WRAPPED.format("__import__('socket').create_connection(('127.0.0.1', 5999))"),
        "__import__('os').environ['SHOP_RATES']",
        "__import__('subprocess').run('absent-program', shell=True, check=True)",
    ],
    ids=["file", "service", "variable", "program"],
)
def test_what_the_project_misses_here_reproduces_nothing(checkout, monkeypatch, need):
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    checkout.write(
        {"shop.py": sample.files["shop.py"].replace("return 0 - 99", f"pass\n        {need}")}
    )
    result = checkout.reproducer().access("shop.py", line, TAG).run(sample.program())
    assert result.state is ReproState.inconclusive and "absent here" in result.reason, result


def test_a_fetch_with_no_server_reproduces_nothing(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "node-test")
    source = sample.files[sample.cited].replace("0 - 99", "await fetch('http://127.0.0.1:5999')")
    checkout.write({sample.cited: f"async {source}"})
    program = sample.program(before="await half(-2); ")
    result = checkout.reproducer().access(sample.cited, line, TAG).run(program)
    assert result.state is ReproState.inconclusive and "absent here" in result.reason, result


def test_an_exception_of_the_suites_own_helper_does_not_count(checkout, monkeypatch):
    sample, line = lay_out(checkout, monkeypatch, "unittest")
    checkout.write({"tests/carts.py": "def cart(): return {}['size']"})
    program = sample.program(then="from tests.carts import cart; cart()")
    result = checkout.reproducer().access("shop.py", line, TAG).run(program)
    assert result.state is ReproState.inconclusive and "test itself" in result.reason, result


@pytest.mark.parametrize(
    ("runner", "clean_up"),
    [
        ("unittest", "def tearDownModule(): assert half(-2) == -1"),
        ("node-test", "require('node:test').after(() => { assert.equal(half(-2), -1); });"),
        ("jest", "afterAll(() => { expect(half(-2)).toBe(-1); });"),
        ("jest", "afterEach(() => { if (globalThis.late) expect(0).toBe(1); });"),
        ("vitest", "afterEach(() => { if (globalThis.late) expect(0).toBe(1); });"),
    ],
)
def test_a_failing_clean_up_proves_nothing(checkout, monkeypatch, runner, clean_up):
    sample, line = lay_out(checkout, monkeypatch, runner)
    program = sample.program(then="pass" if runner == "unittest" else "globalThis.late = true")
    program = program.replace("import { beforeEach", "import { afterEach, beforeEach")
    result = checkout.reproducer().access(sample.cited, line, TAG).run(f"{program}\n{clean_up}\n")
    assert result.state is ReproState.inconclusive, result
    assert "clean-up" in result.reason or "around the tests" in result.reason, result


def test_a_line_is_not_said_to_have_run_for_the_code_around_it(checkout, monkeypatch):
    sample, _ = lay_out(checkout, monkeypatch, "node-test")
    source = """\
        const round = (n) => Math.floor(n);
        const cut = function (n) {
          return n;
        };
        function half(n) {
          if (n === -8)
            return cut(round(n));
          return n;
        }
        module.exports = { half };"""
    checkout.write({sample.cited: source})
    reproducer = checkout.reproducer()
    for line in (1, 2, 7):
        access = reproducer.access(sample.cited, line, TAG)
        assert "did not run" in access.run(sample.program()).reason, line
        assert f"ran {sample.cited}:{line}" in access.run(sample.program(number="-8")).reason


def test_a_lambda_has_not_run_when_its_file_is_loaded(checkout, monkeypatch):
    sample, _ = lay_out(checkout, monkeypatch, "unittest")
    checkout.write({"shop.py": "odd = lambda n: 0\nhalf = lambda n: odd(n) if n % 2 else n // 2"})
    access = checkout.reproducer().access("shop.py", 1, TAG)
    assert "did not run" in access.run(sample.program(number="8")).reason
    assert access.run(sample.program(number="7")).state is ReproState.reproduced
