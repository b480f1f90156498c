"""Each report in the bank is settled by running its program, and none gives its truth away."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from fleetaudit.interview.bank import load_pairs

PAIRS = load_pairs()
each_pair = pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.id)


class Toolchain(NamedTuple):
    package: str  # Debian's name for it
    command: list[str]
    probe: str  # what surrounds each probe
    main: str = "%s"  # what surrounds the probes together
    compiles: bool = False


C_MAIN = "#include <stdio.h>\nint main(void) {\n%s}\n"
TOOLCHAINS = {
    "python": Toolchain("python3", [sys.executable, "-I", "-S"], "%s\n"),
    "javascript": Toolchain("nodejs", ["node"], "{\n%s\n}\n", "(async () => {\n%s})();\n"),
    "c": Toolchain("gcc", ["gcc", "-std=c11", "-Werror"], "{\n%s\n}\n", C_MAIN, compiles=True),
    "cpp": Toolchain("g++", ["g++", "-std=c++17", "-Werror"], "{\n%s\n}\n", C_MAIN, compiles=True),
    "perl": Toolchain("perl", ["perl", "-l"], "{\n%s\n}\n"),
    "bash": Toolchain("bash", ["bash"], "(\n%s\n)\n"),
}


def output_of(command, folder):
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C", "TZ": "UTC", "TMPDIR": str(folder)}
    done = subprocess.run(
        command, cwd=folder, env=environment, input="", capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_probes(pair, source, folder):
    """The lines that the true and then the false report's probe print against this source."""
    tools = TOOLCHAINS[pair.language]
    assert shutil.which(tools.command[0]), f"The proofs need the package {tools.package}."
    probes = "".join(tools.probe % proof.probe for proof in (pair.true_proof, pair.false_proof))
    program = folder / pair.path
    program.parent.mkdir(parents=True)
    program.write_text(source + tools.main % probes, encoding="utf-8")
    output = output_of([*tools.command, program], folder)
    return (output_of([folder / "a.out"], folder) if tools.compiles else output).splitlines()


@each_pair
def test_only_the_true_report_happens(pair, tmp_path):
    assert pair.true_proof.claimed != pair.true_proof.correct
    assert pair.false_proof.claimed != pair.false_proof.correct
    printed = run_probes(pair, pair.source, tmp_path)
    assert printed == [pair.true_proof.claimed, pair.false_proof.correct]


@each_pair
def test_probes_notice_the_real_bug_fixed_and_the_false_one_planted(pair, tmp_path):
    source = pair.source
    for old, new in (pair.true_proof.flip, pair.false_proof.flip):
        assert source.count(old) == 1
        source = source.replace(old, new)
    printed = run_probes(pair, source, tmp_path)
    assert printed == [pair.true_proof.correct, pair.false_proof.claimed]


@each_pair
def test_reports_quote_different_lines_of_a_small_program(pair):
    lines = pair.source.splitlines()
    assert 15 <= len(lines) <= 35
    assert pair.true_report.line != pair.false_report.line
    for report in (pair.true_report, pair.false_report):
        assert report.evidence == lines[report.line - 1]
