"""Input beyond a stated limit is refused by name, with little memory and processor time."""

import gzip
import json
import os
import resource

import pytest

# OpenBLAS alone maps 128 MB for each thread.
ADDRESS_SPACE, PROCESSOR_SECONDS = 1200 << 20, 10
ROWS = "x,y\n1,2\n2,3.5\n3,7\n"


def ration():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))


@pytest.fixture
def rationed(cli):
    """Runs the command under the caps, and returns its standard error."""

    def run(*words, code):
        environment = os.environ | {"OMP_NUM_THREADS": "2"}
        return cli(*words, code=code, preexec_fn=ration, env=environment).stderr

    return run


@pytest.mark.parametrize(
    ("name", "head", "filling"),
    [
        ("header.csv.gz", "", "x"),
        ("cell.csv.gz", ROWS, "1"),
        ("quote.csv.gz", ROWS + '4,"', "1,2\n"),
        ("cells.csv.gz", ROWS, ","),
        ("names.csv.gz", "y", ",x"),
        ("row.svm.gz", "1 1:1\n0", " 1:1"),
    ],
)
def test_a_row_of_many_gigabytes(rationed, tmp_path, name, head, filling):
    member = gzip.compress(filling.encode() * ((4 << 20) // len(filling)))
    (tmp_path / name).write_bytes(gzip.compress(head.encode()) + member * 1000)
    target = [] if ".svm" in name else ["-y", "y"]
    assert "longer than the limit of 64 MB" in rationed("fit", name, *target, code=1)


def test_columns(rationed, tmp_path):
    (tmp_path / "wide.csv").write_text("y" + ",x" * 2**22 + "\n1" + ",2" * 2**22 + "\n")
    complaint = rationed("fit", "wide.csv", "-y", "y", code=1)
    assert "has 4194305 columns, and the limit is 4194304" in complaint


@pytest.mark.parametrize("index", [2**28, 2**31, 2**32 + 1, 2**63, 2**64 + 1, 10**40])
def test_a_feature_index(rationed, tmp_path, index):
    (tmp_path / "far.svm").write_text(f"1 1:1\n0 2:1 {index}:1\n")
    complaint = rationed("fit", "far.svm", code=1)
    assert "far.svm line 2" in complaint
    assert "above the limit of 268435455" in complaint


def test_the_largest_feature_index_needs_more_than_the_cap(rationed, tmp_path):
    (tmp_path / "far.svm").write_text(f"1 1:1\n0 2:1 {2**28 - 1}:1\n")
    assert "memory" in rationed("fit", "far.svm", code=1)


@pytest.mark.parametrize("label", ["c{}", "{}"])
@pytest.mark.parametrize("count", [10_001, 300_000])
def test_classes(cli, rationed, label, count):
    cli.write_csv({"x": [i % 7 for i in range(count)], "y": map(label.format, range(count))})
    complaint = rationed("fit", "data.csv", "-y", "y", "--loss", "softmax", code=1)
    assert f"has {count} classes, and the limit is 10000" in complaint


NESTINGS = {
    "brackets": lambda inner, depth: "(" * depth + inner + ")" * depth,
    "calls": lambda inner, depth: "abs(" * depth + inner + ")" * depth,
    "signs": lambda inner, depth: "0+" + "-" * depth + inner,
    "powers": lambda inner, depth: "1^" * depth + inner,
}
FIT = ["fit", "data.csv", "-y", "y"]


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize(
    ("words", "inner"),
    [
        (["minimize"], "x"),
        ([*FIT, "--loss"], "pred"),
        ([*FIT, "--init", "a=1", "--model"], "a"),
        ([*FIT, "-x"], "log(x)"),
    ],
)
def test_nesting(rationed, tmp_path, words, inner, nesting):
    (tmp_path / "data.csv").write_text(ROWS)
    expression = f"exp({NESTINGS[nesting](inner, 15_000)})"
    assert "nested at most 200 deep" in rationed(*words, expression, code=2)


def test_an_expression_may_reach_its_limits(rationed):
    rationed("minimize", NESTINGS["brackets"]("x^2+x", 198), code=0)
    rationed("minimize", "+".join(f"(x{j}-1)^2" for j in range(2000)), code=0)
    rationed("minimize", "x^2" + "+x" * 49_998, code=0)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["minimize", "x^2" + "+x" * 49_999], "at most 100000 bytes"),
        (["minimize", "+".join(f"x{j}" for j in range(2001))], "at most 2000 names"),
        ([*FIT, "-x", ":".join(f"log(x+{j})" for j in range(9))], "at most 8 parts"),
        ([*FIT, "-x", "poly(x,1000000000)"], "20"),
        ([*FIT, "-x", "*".join(f"poly(x{j},20)" for j in range(8))], "more than 4096 terms"),
    ],
    ids=["bytes", "names", "parts", "power", "terms"],
)
def test_the_size_of_an_expression_or_a_term(cli, rationed, words, complaint):
    cli.write_csv({name: [1, 2, 4] for name in ["x", "y", *(f"x{j}" for j in range(8))]})
    assert complaint in rationed(*words, code=2)


def test_a_model_file_cannot_nest_or_claim_without_limit(cli, rationed, tmp_path):
    (tmp_path / "deep.json").write_text("[" * 5_000_000)
    assert "not a Thalweg model" in rationed("show", "deep.json", code=1)

    (tmp_path / "data.csv").write_text(ROWS)
    cli(*FIT, "-o", "vast.json")
    model = json.loads((tmp_path / "vast.json").read_text())
    assert model["features"] == 1
    for features in (2**31, 2**62):
        (tmp_path / "vast.json").write_text(json.dumps(model | {"features": features}))
        assert "the model is damaged" in rationed("show", "vast.json", code=1)
