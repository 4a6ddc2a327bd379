"""Files as the command reads them: against Python's csv module, and through pipes and gzip."""

import csv
import gzip
import io
import json
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.fixture
def cells(cli, tmp_path):
    """The rows of a file as `predict --keep` sees them, under a model that needs no column."""
    (tmp_path / "train.csv").write_text("y\n1\n2\n4\n")
    cli("fit", "train.csv", "-y", "y", "-x", "1", "-o", "constant.json")

    def read(content, names):
        output = cli("predict", "constant.json", "-", "--keep", ",".join(names), input=content)
        rows = csv.reader(io.StringIO(output.stdout.decode(), newline=""))
        return [row[:-1] for row in rows][1:]

    return read


CELL = st.text(alphabet='ab1. ",;|\t\r\né中#', max_size=70)
ROW = st.tuples(CELL, CELL, CELL).map(lambda row: [row[0], "x" + row[1], row[2]])


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(ROW, min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_what_the_csv_module_writes(cells, rows, delimiter, line_end, quoting):
    lines = []
    for row in [["p", "q", "r"], *rows]:
        line = io.StringIO(newline="")
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    assert cells(line_end.join(lines).encode(), "pqr") == rows


def test_csv_spectrum(cells, shared):
    paths = sorted((shared / "data" / "csv-spectrum").glob("*.csv"))
    assert paths
    for path in paths:
        records = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        want = [list(record.values()) for record in records]
        content = path.read_bytes()
        if path.stem.endswith("_crlf"):  # these are stored with plain line feeds
            content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        assert cells(content, list(records[0])) == want, path.name


def test_every_route_gives_the_same_model(cli, tmp_path):
    # The last row turns zip into text, so each route must be able to read its input twice.
    rows = [f"{i % 7 + i % 3 / 4},{10001 + i % 3},Köln{i % 2},{i % 11}\n" for i in range(70_000)]
    rows.append("2.5,02134,Köln0,3\n")
    header = "y,zip,city,n\n"
    text = header + "".join(rows)
    files = {
        "plain.csv": text.encode(),
        "packed.csv.gz": gzip.compress(text.encode(), 1),
        "wide.csv": text.encode("utf-16"),
        "first.csv": (header + "".join(rows[:100])).encode(),
        "second.csv": (header + "".join(rows[100:])).replace(",", ";").encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def coef(*words, **options):
        return cli.json("fit", *words, "-y", "y", **options)["coef"]

    want = coef("plain.csv")
    assert "zip=02134" in want
    assert coef("packed.csv.gz") == want
    assert coef("wide.csv", "--encoding", "utf-16") == want
    assert coef("first.csv", "second.csv") == want
    assert coef("-", input=files["plain.csv"]) == want
    assert coef("-", input=files["packed.csv.gz"]) == want


def test_unreadable_paths_are_named(cli, tmp_path):
    (tmp_path / "folder").mkdir()
    assert "absent.csv: No such file" in cli("fit", "absent.csv", "-y", "y", code=1).stderr
    assert "folder: Is a directory" in cli("fit", "folder", "-y", "y", code=1).stderr


def test_an_endless_row_is_refused_at_the_limit(cli):
    run = cli("fit", "-", "-y", "y", input=b'y,a\n1,2\n3,"' + b"x\n" * 70_000_000, code=1)
    assert b"line 3: the row is longer than the limit of 64 MB" in run.stderr


def test_interrupt_while_a_pipe_is_silent_leaves_no_file(cli, cells, tmp_path):
    words = [cli.path, "predict", "constant.json", "-", "-o", "out.csv"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a\n" + b"1\n" * 200_000)  # returns once the command is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) != 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["constant.json", "train.csv"]
