"""Bad input, full disks, closed pipes and Ctrl-C: a clear message, and nothing lost."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest

GOOD = "x,w,y\n1,1,2\n2,1,3.5\n3,1,7\n4,1,8\n"
ENDLESS = ["--method", "gd", "--lr", "1e-12", "--tol", "0", "--max-iter", "1e15"]


@pytest.fixture
def model(cli, tmp_path):
    (tmp_path / "good.csv").write_text(GOOD)
    cli("fit", "good.csv", "-y", "y", "-x", "x", "-o", "m.json")
    return tmp_path / "m.json"


@contextlib.contextmanager
def unchanged(folder):
    def contents():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    before = contents()
    yield
    assert contents() == before


@contextlib.contextmanager
def running(cli, *words, **streams):
    with subprocess.Popen([cli.path, *words], cwd=cli.folder, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("text", "flags", "mentions"),
    [
        (None, [], ["bad.csv", "No such file"]),
        ("hour,yy\n1,2\n2,3\n", [], ["no column 'y'", "did you mean 'yy'"]),
        ("x,y\n1,2\n2,3,4\n3,5\n", [], ["bad.csv", "line 3", "fields"]),
        ("x,y\n" + "1,2\n3,4\n5,7\n" * 9 + "12k,3\n", [], ["bad.csv", "line 29", "x", "12k"]),
        ("x,y\n1,2\ninf,3\n3,5\n", [], ["bad.csv", "line 3", "x", "inf"]),
        ("x,y\n", [], ["no rows"]),
        ("", [], ["bad.csv"]),
        ("x,y\n1,1\n2,1\n", ["--loss", "logistic"], ["one class"]),
        ("x,w,y\n1,1,2\n2,-1,3\n3,1,5\n", ["--weights", "w"], ["line 3", "negative"]),
    ],
)
def test_bad_data_is_exit_1_and_spares_the_old_model(cli, model, tmp_path, text, flags, mentions):
    if text is not None:
        (tmp_path / "bad.csv").write_text(text)
    with unchanged(tmp_path):
        run = cli("fit", "bad.csv", "-y", "y", *flags, "-o", model, "--json", code=1)
    assert run.stdout == ""
    assert [words for words in mentions if words not in run.stderr] == [], run.stderr


def test_rows_without_a_target_are_dropped_and_counted(cli):
    run = cli("fit", "-", "-y", "y", "-x", "x", input=GOOD + "5,1,\n6,1,NA\n")
    assert "4 used of 6 read" in run.stdout


@pytest.mark.parametrize("words", [["show"], ["predict", "good.csv"], ["eval", "good.csv"]])
def test_a_damaged_model_is_exit_1(cli, model, words):
    model.write_bytes(model.read_bytes()[:-40])
    assert "m.json" in cli(words[0], "m.json", *words[1:], code=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        ["fit", "good.csv", "-y", "y", "-o", "m.json"],
        ["fit", "good.csv", "-y", "y", "--trace", "m.json"],
        ["fit", "good.csv", "-y", "y", "--report", "m.json"],
        ["predict", "m.json", "good.csv", "-o", "new.csv"],
    ],
)
def test_a_file_that_does_not_fit_leaves_the_old_one(cli, model, tmp_path, words):
    def allow_ten_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    with unchanged(tmp_path):
        assert f"cannot write {words[-1]}" in cli(*words, code=1, preexec_fn=allow_ten_bytes).stderr


@pytest.mark.parametrize(
    "words", [["--help"], ["fit", "good.csv", "-y", "y"], ["predict", "m.json", "good.csv"]]
)
def test_a_full_standard_output_is_exit_1(cli, model, words):
    with Path("/dev/full").open("w") as full:
        assert "No space left on device" in cli(*words, code=1, stdout=full).stderr


def test_a_missing_folder_is_found_before_the_fit(cli, model):
    run = cli("fit", "good.csv", "-y", "y", *ENDLESS, "-o", "absent/m.json", code=1)
    assert "cannot write absent/m.json" in run.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["fit", "good.csv", "-y", "y", "-o", "./good.csv"],
        ["fit", "good.csv", "-y", "y", "--trace", "link.csv"],
        ["fit", "-", "-y", "y", "--report", "good.csv"],
        ["fit", "other.csv", "-y", "y", "--test", "good.csv", "-o", "good.csv"],
        ["predict", "m.json", "good.csv", "-o", "good.csv"],
        ["predict", "m.json", "good.csv", "-o", "m.json"],
    ],
)
def test_an_input_is_never_overwritten(cli, model, tmp_path, words):
    (tmp_path / "link.csv").symlink_to("good.csv")
    with unchanged(tmp_path), (tmp_path / "good.csv").open() as data:
        assert "would overwrite the input" in cli(*words, code=2, stdin=data).stderr


def test_predictions_are_not_appended_to_their_input(cli, model, tmp_path):
    with unchanged(tmp_path), (tmp_path / "good.csv").open("a") as data:
        assert "is the input" in cli("predict", model, "good.csv", code=2, stdout=data).stderr


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    "words",
    [
        ["predict", "m.json", "good.csv"],
        ["show", "m.json"],
        ["fit", "good.csv", "-y", "y", "-x", "x", *ENDLESS, "--log-every", "1", "-q"],
    ],
)
def test_a_closed_pipe_ends_quietly(cli, model, closed_pipe, words):
    assert cli(*words, stdout=closed_pipe).stderr == ""


@pytest.mark.parametrize("piped", [["--log-every", "1"], ["--trace", "-"]])
def test_a_closed_pipe_does_not_cut_a_saved_fit_short(cli, model, closed_pipe, piped):
    words = ["fit", "good.csv", "-y", "y", "-x", "x", "--method", "gd", *piped]
    cli(*words, "-o", "piped.json", stdout=closed_pipe)
    assert cli.json("show", "piped.json")["status"] == "converged"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_fit_leaves_the_old_model(cli, model, tmp_path, number):
    words = ["fit", "good.csv", "-y", "y", *ENDLESS, "--log-every", "1000", "-o", "m.json"]
    with unchanged(tmp_path), running(cli, *words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(timeout=10) == -number


@pytest.mark.parametrize("input_ends_too", [False, True])
def test_an_interrupted_prediction_leaves_no_file(cli, model, tmp_path, input_ends_too):
    words = ["predict", "m.json", "-", "-o", "new.csv"]
    with unchanged(tmp_path), running(cli, *words, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x\n")
        while not list(tmp_path.glob("new.csv*")):
            process.stdin.write(b"1\n" * 100_000)
            process.stdin.flush()
        process.send_signal(signal.SIGINT)
        if input_ends_too:
            process.stdin.close()
        assert process.wait(timeout=10) == -signal.SIGINT


def test_a_terminal_gets_a_progress_bar_that_ctrl_c_erases(cli, model):
    screen, terminal = pty.openpty()
    name = os.ttyname(terminal)

    def adopt_terminal():
        os.setsid()
        os.close(os.open(name, os.O_RDWR))

    words = ["fit", "good.csv", "-y", "y", *ENDLESS]
    setup = {"preexec_fn": adopt_terminal, "env": os.environ | {"TERM": "xterm"}}
    with running(cli, *words, stderr=terminal, **setup) as process:
        assert b"] " in os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == -signal.SIGINT
        assert os.read(screen, 4096).endswith(b"\r\x1b[K")
    os.close(terminal)
    os.close(screen)
