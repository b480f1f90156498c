import random

import pytest

from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import OVERFLOW, Layout, cut

TARGET = 400
SEEDS = range(20)


def functions(count, prefix="f"):
    return "".join(
        f"# About {prefix}{n}.\n@traced\ndef {prefix}{n}(x):\n    y = x + {n}\n\n    return y\n\n\n"
        for n in range(count)
    )


def random_tree(rng):
    folders = ["", "src/", "src/cart/", "src/cart/tax/", "web/"]
    return {
        f"{rng.choice(folders)}m{n}.{rng.choice(['py', 'lua'])}": functions(
            rng.choice([1, 2, 5, 12, 60]), f"m{n}_"
        )
        for n in range(rng.randint(1, 14))
    }


def edit(rng, text, most):
    lines = text.split("\n")
    at = rng.randrange(len(lines))
    lines[at : at + rng.randint(0, most)] = [f"z = {rng.random()}"] * rng.randint(0, most)
    return "\n".join(lines)


def digests(shards):
    return {shard.id: shard.digest for shard in shards}


def shard_of(shards, path):
    return next(shard for shard in shards if path in [piece.path for piece in shard.pieces])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_line_is_in_one_shard_through_any_history(seed):
    rng = random.Random(seed)
    texts, layout = random_tree(rng), None
    for _ in range(6):
        snapshot = Snapshot.of(texts)
        shards, layout = cut(snapshot, layout, TARGET)
        pieces = [piece for shard in shards for piece in shard.pieces]
        covered = [(p.path, line) for p in pieces for line in range(p.start, p.end + 1)]
        expected = [(f.path, n + 1) for f in snapshot.audited for n in range(f.lines)]
        assert sorted(covered) == expected
        assert all(0 < shard.tokens <= TARGET * OVERFLOW for shard in shards)
        assert len({shard.name for shard in shards}) == len(shards)
        layout = Layout.model_validate_json(layout.model_dump_json())
        assert cut(snapshot, layout, TARGET) == (shards, layout)
        texts = {
            path: edit(rng, edit(rng, text, 150), 3)
            for path, text in (random_tree(rng) | texts).items()
            if rng.random() < 0.8
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_or_a_new_file_changes_one_shard(seed):
    rng = random.Random(seed)
    texts = random_tree(rng)
    shards, layout = cut(Snapshot.of(texts), None, TARGET)
    for step in range(10):
        path = rng.choice(sorted(texts))
        if step % 3:
            texts[path] = edit(rng, texts[path], 1)
        else:
            texts[f"src/new{step}.py"] = functions(rng.choice([1, 30]))
        before = digests(shards)
        shards, layout = cut(Snapshot.of(texts), layout, TARGET)
        assert len(before.items() - digests(shards).items()) <= 1


def test_long_files_are_cut_between_functions():
    snapshot = Snapshot.of({"big.py": functions(100)})
    shards, _ = cut(snapshot, None, TARGET)
    assert len(shards) > 5
    assert all(snapshot.lines("big.py")[s.pieces[0].start - 1].startswith("#") for s in shards)


def test_a_long_class_is_cut_between_methods():
    methods = "".join(f"  void m{n}() {{\n    a();\n\n    b();\n  }}\n" for n in range(100))
    snapshot = Snapshot.of({"A.java": f"class A {{\n{methods}}}\n"})
    shards, _ = cut(snapshot, None, TARGET)
    assert len(shards) > 2
    assert all("void" in snapshot.lines("A.java")[s.pieces[0].start - 1] for s in shards[1:])


def test_a_shard_splits_only_when_it_overflows():
    texts = {"src/cart/a.py": functions(4), "src/cart/b.py": functions(4)}
    (first,), layout = cut(Snapshot.of(texts), None, TARGET)
    assert first.name == "src/cart"
    (grown,), layout = cut(Snapshot.of(texts | {"src/cart/a.py": functions(9)}), layout, TARGET)
    assert grown.id == first.id
    assert grown.tokens > TARGET
    shards, _ = cut(Snapshot.of(texts | {"src/cart/a.py": functions(12)}), layout, TARGET)
    assert [shard.name for shard in shards] == ["src/cart", "src/cart/b"]
    assert shards[0].id == first.id


def test_files_go_with_those_they_import():
    imports = {"a": "d", "b": "c", "c": "os", "d": "os"}
    texts = {f"{name}.py": f"import {used}\n{functions(5)}" for name, used in imports.items()}
    shards, _ = cut(Snapshot.of(texts), None, TARGET)
    assert [[p.path for p in s.pieces] for s in shards] == [["a.py", "d.py"], ["b.py", "c.py"]]


def test_absent_files_keep_their_place():
    texts = random_tree(random.Random(5))
    shards, layout = cut(Snapshot.of(texts), None, TARGET)
    some, layout = cut(Snapshot.of(texts, exclude=["src/"]), layout, TARGET)
    assert some != shards
    assert cut(Snapshot.of(texts), layout, TARGET)[0] == shards


def test_a_line_longer_than_a_shard_stands_alone():
    snapshot = Snapshot.of({"a.py": f"{functions(9)}x = '{'y' * 9000}'\n{functions(9)}"})
    shards, layout = cut(snapshot, None, TARGET)
    assert [shard.lines for shard in shards if shard.tokens > TARGET * OVERFLOW] == [1]
    assert cut(snapshot, layout, TARGET)[0] == shards


def test_a_template_is_read_with_the_view_that_renders_it():
    body = "x = 1\n" * 150
    files = {f"{name}/views.py": f"render(request, '{name}.html')\n{body}" for name in "ab"}
    files |= {f"templates/{name}.html": "{% if user %}Hello{% endif %}\n" for name in "ab"}
    shards, _ = cut(Snapshot.of(files), None, 1000)
    assert [[piece.path for piece in shard.pieces] for shard in shards] == [
        [f"{name}/views.py", f"templates/{name}.html"] for name in "ab"
    ]


def test_the_choice_of_files_changes_no_shard_of_the_first_release():
    files = {"app.py": "go()\n", "Dockerfile": "FROM x\n", "static/vendor/lib.js": "go()\n"}
    [old], layout = cut(Snapshot.of(files).auditing(files.keys() - {"Dockerfile"}), None, 1000)
    shards, _ = cut(Snapshot.of(files), layout.model_copy(update={"has_supporting": False}), 1000)
    assert [(it.pieces[0].path, len(it.pieces), it.digest == old.digest) for it in shards] == [
        ("Dockerfile", 1, False),
        ("app.py", 1, True),
    ]
