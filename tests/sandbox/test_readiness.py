import shutil

import pytest

from fleetaudit.sandbox.provisions import Provisions
from fleetaudit.sandbox.readiness import Surveyor

CRATE = 'name = "absent"\nversion = "1.0.0"\nsource = "registry+local"'
POM = "<dependency><groupId>org.absent</groupId><artifactId>absent</artifactId></dependency>"


@pytest.mark.parametrize(
    ("program", "files", "step"),
    [
        ("python3", {"a.py": "", "pyproject.toml": "project.dependencies = ['absent']"}, "pip"),
        ("python3", {"a.py": "", "requirements.txt": "absent==1", "uv.lock": ""}, "uv sync"),
        ("node", {"a.js": "", "package.json": '{"dependencies": {"absent": "1"}}'}, "npm install"),
        ("go", {"a.go": "", "go.mod": "require example.test/absent v1.0.0"}, "go mod download"),
        ("cargo", {"src/a.rs": "", "Cargo.toml": "", "Cargo.lock": CRATE}, "cargo fetch"),
        ("mvn", {"A.java": "", "pom.xml": POM, "src/test/ATest.java": "@Test void a"}, "mvn test"),
    ],
)
def test_an_uninstalled_project_is_told_the_one_step(checkout, program, files, step):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    source = next(iter(files))
    checkout.write(files | {source: "a\nb\nc\n", "main.swift": "x\n" * 9})
    surveyor = Surveyor(checkout.reproducer())
    assert surveyor.readiness().share == 0 and not surveyor.has_runner(source)
    assert f"Run `{step}" in surveyor.readiness().step

    checkout.provisions = Provisions("false")  # which a survey must not run
    assert Surveyor(checkout.reproducer()).readiness().share == 3 / 12


def test_only_a_large_share_of_code_with_no_runtime_is_listed_as_an_obstacle(checkout):
    sizes = {"a.swift": 50, "b.kt": 30, "c.sh": 2}
    checkout.write({name: "x\n" * lines for name, lines in sizes.items()})
    readiness = Surveyor(checkout.reproducer()).readiness()
    [other] = readiness.other_obstacles
    assert ".swift" in readiness.step and ".kt" in other
    assert len(readiness.files_blocked) == 3
