"""Every Arrow type, read back exactly through a model that predicts its one column."""

import datetime as dt
import decimal

import numpy as np
import pyarrow as pa
import pytest

import thalweg

FILL = 1000.5


@pytest.fixture(scope="module")
def read_numbers():
    """A column's values as Thalweg sees them, with FILL in the gaps."""
    x = [0.0, FILL, 2 * FILL]
    model = thalweg.fit(pa.table({"x": x}), x, no_intercept=True, quiet=True)
    return lambda column: model.predict(pa.table({"x": column}), quiet=True) / model.coef[0]


def layouts(array):
    """The same values whole, sliced out of a longer array, and in batches."""
    yield array
    yield pa.concat_arrays([array[:3], array, array])[3 : 3 + len(array)]
    yield pa.chunked_array([array[:1], array[:0], array[1:]])


NUMBERS = [
    *[(pa.type_for_alias(f"int{bits}"), [-(2 ** (bits - 1)), 7]) for bits in (8, 16, 32, 64)],
    *[(pa.type_for_alias(f"uint{bits}"), [2**bits - 1, 7]) for bits in (8, 16, 32, 64)],
    (pa.float16(), [np.float16(-1.5), np.float16(6e-8)]),
    (pa.float32(), [-1.5, 2.0**-140]),
    (pa.float64(), [-0.1, 1e100]),
    (pa.bool_(), [True, False]),
    (pa.decimal128(9, 2), [decimal.Decimal("-1234567.89"), decimal.Decimal("0.10")]),
    (pa.decimal256(60, 5), [decimal.Decimal("-" + "9" * 50 + ".12345"), decimal.Decimal(0)]),
]


@pytest.mark.parametrize(("kind", "values"), NUMBERS, ids=[str(kind) for kind, _ in NUMBERS])
def test_numbers(read_numbers, kind, values):
    values = values * 9 + [None] + values
    want = [FILL if value is None else float(value) for value in values]
    for column in layouts(pa.array(values, kind)):
        np.testing.assert_allclose(read_numbers(column), want, rtol=1e-15)


def test_durations_are_seconds_and_nulls_are_gaps(read_numbers):
    assert read_numbers(pa.array([1500], pa.duration("ms"))) == pytest.approx([1.5])
    assert read_numbers(pa.array([dt.time(1, 0, 1)], pa.time32("s"))) == pytest.approx([3601])
    assert read_numbers(pa.nulls(2)) == pytest.approx([FILL, FILL])


@pytest.mark.parametrize(
    "kind", [pa.date32(), pa.date64(), pa.timestamp("s"), pa.timestamp("ns", "UTC")], ids=str
)
def test_dates_mean_what_they_do_in_a_file(tmp_path, kind):
    days = [dt.date(1969, 12, 30), dt.date(1970, 1, 9), dt.date(2024, 2, 29)]
    y = [(day - days[0]).days for day in days]
    path = tmp_path / "days.csv"
    path.write_text("x,y\n" + "".join(f"{day},{n}\n" for day, n in zip(days, y, strict=True)))
    model = thalweg.fit(path, target="y", quiet=True)
    frame = pa.table({"x": pa.array(days).cast(kind)})
    np.testing.assert_allclose(model.predict(frame), y, atol=1e-8)


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
    ids=str,
)
def test_text(kind):
    # Spaces around a level and the way its accents are stored make no difference.
    effects = {"a": 1, " a ": 1, "é": 2, "e\u0301": 2, "longer than a view": 3, "": 4, None: 4}
    values = list(effects) * 20_000
    y = np.array([effects[value] for value in values], float)
    for column in layouts(pa.array(values, kind)):
        frame = pa.table({"x": column})
        model = thalweg.fit(frame, y, quiet=True)
        assert len(model.coef) == 3
        np.testing.assert_allclose(model.predict(frame), y)


def test_each_batch_may_have_its_own_dictionary():
    parts = [pa.array(part).dictionary_encode() for part in ([10, 20, 10], [30, 20, 10])]
    frame = pa.table({"x": pa.chunked_array(parts)})
    model = thalweg.fit(frame, [0, 5, 0, 1, 5, 0], quiet=True)
    assert dict(zip(model.feature_names, model.coef, strict=True)) == pytest.approx(
        {"x=20": 5, "x=30": 1}
    )


def test_a_nested_column_matters_only_if_used():
    frame = pa.table({"x": [1, 2, 3], "tags": [[1], [], [2]], "y": [2, 4, 6]})
    with pytest.raises(ValueError, match="'tags' holds nested values"):
        thalweg.fit(frame, target="y")
    assert thalweg.fit(frame, target="y", drop="tags", quiet=True).coef == pytest.approx([2])


def test_a_failing_stream_gives_its_reason():
    batch = pa.record_batch({"x": [1.0], "y": [2.0]})

    def batches():
        yield batch
        raise OSError("the tape broke")

    with pytest.raises(ValueError, match="the tape broke"):
        thalweg.fit(pa.RecordBatchReader.from_batches(batch.schema, batches()), target="y")
