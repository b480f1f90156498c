import pytest

from fleetaudit.snapshot.facts import project_facts
from fleetaudit.snapshot.model import Snapshot


@pytest.mark.parametrize(
    ("path", "text", "facts"),
    [
        (
            "pyproject.toml",
            '[project]\nrequires-python = ">=3.11"\ndependencies = ["django>=5"]',
            "requires-python >=3.11, django>=5",
        ),
        (
            "package.json",
            '{"engines": {"node": ">=20"}, "dependencies": {"zod": "3", "react": "^19"}}',
            "node >=20, react ^19, zod 3",
        ),
        (
            "Cargo.toml",
            '[package]\nedition = "2021"\n[dependencies]\ntokio = {version = "1"}',
            "edition 2021, tokio 1",
        ),
        (
            "go.mod",
            "go 1.22\nrequire (\n\ta/b v1.0\n\tc/d v2.0 // indirect\n)",
            "go 1.22, a/b v1.0",
        ),
        ("requirements.txt", "# web\nflask==3.0\nhttps://me:pw@example.com/a.zip", "flask==3.0"),
        (
            "Package.swift",
            "// swift-tools-version:5.9\n.iOS(.v17)",
            "swift-tools-version 5.9, iOS v17",
        ),
        ("Shop.csproj", "<TargetFramework>net8.0</TargetFramework>", "TargetFramework net8.0"),
    ],
)
def test_versions_come_from_manifests(path, text, facts):
    snapshot = Snapshot.of({"a.py": "x = 1\n", path: text})
    assert project_facts(snapshot) == f"Languages: python\n{path}: {facts}"


@pytest.mark.parametrize("text", ["{", "[]", '{"engines": 3}', '{"engines": ["node"]}'])
def test_broken_and_unrelated_manifests_are_passed_over(text):
    texts = {"a.js": "x\n", "b.go": "x\ny\n", "package.json": text, "docs/go.mod": "go 1.1"}
    assert (
        project_facts(Snapshot.of(texts)) == "Languages: go, javascript\nTests and documents: docs/"
    )
