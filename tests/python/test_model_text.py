"""The model file's JSON, against Python's own reader and writer."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import thalweg

LEVELS = ['a"b', "back\\slash/", "tab\there\x01x", "é", "😀"]


@pytest.fixture
def saved(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"f": LEVELS * 8, "x": 1e-30 * rng.standard_normal(40)})
    model = thalweg.fit(frame, rng.standard_normal(40), l2=0.1, standardize=True)
    model.save(tmp_path / "m.json")
    return model, tmp_path / "m.json"


@pytest.mark.parametrize("style", [{}, {"ensure_ascii": False, "indent": "\t", "sort_keys": True}])
def test_any_spelling_of_the_document_is_the_same_model(saved, style):
    model, path = saved
    document = json.loads(path.read_text())
    assert document["coef"] == list(model.coef)
    assert sorted(document["preparation"]["variables"][0]["levels"]) == sorted(LEVELS)
    path.write_text(json.dumps(document, **style))
    assert pickle.dumps(thalweg.load(path)) == pickle.dumps(model)


@pytest.mark.parametrize(
    "value",
    [
        *(b"[1,]", b"[1 2]", b"{1: 2}", b'{"a" 2}', b"tru", b"-", b"+1", b"1e999", b"NaN"),
        *(rb'"\x"', rb'"\u12"', rb'"\u0000"', rb'"\ud83d"', rb'"\ude00\ud83d"', b'"\xff"', b'"\n"'),
        b"[" * 100 + b"]" * 100,
        b"1}",
    ],
)
def test_bad_json_is_refused_with_its_line(saved, value):
    path = saved[1]
    path.write_bytes(path.read_bytes().replace(b"{\n", b'{\n"extra": ' + value + b",", 1))
    with pytest.raises(ValueError, match="line 2 is not valid JSON"):
        thalweg.load(path)


def test_a_repeated_field_is_refused(saved):
    path = saved[1]
    path.write_text(path.read_text().replace("{", '{"l2": 1,', 1))
    with pytest.raises(ValueError, match="'l2' is there twice"):
        thalweg.load(path)
