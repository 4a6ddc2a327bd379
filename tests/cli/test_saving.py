"""A save that is killed, or whose system calls fail, leaves the old file or the new one, whole.

strace lists the calls that a save makes, and then interferes with each in turn.
"""

import signal
import subprocess
from collections import Counter

import pytest

COMMANDS = {
    "model": ["fit", "data.csv", "-y", "y", "-o", "saved"],
    "trace": ["fit", "data.csv", "-y", "y", "--method", "gd", "--epochs", "9", "--trace", "saved"],
    "predictions": ["predict", "m.json", "data.csv", "-o", "saved"],
}


class Save:
    """One command that writes `saved`, over an old file or where there was none."""

    def __init__(self, cli, words, old):
        self.cli, self.words, self.old = cli, words, old
        self.path = cli.folder / "saved"
        cli.write_csv({"x": [1, 2, 3, 4], "y": [2, 3.5, 7, 8]})
        cli("fit", "data.csv", "-y", "y", "-o", "m.json")
        sound = self.run("--decode-fds=path")
        assert sound.returncode == 0, sound.stderr
        self.new = self.contents()

        # Each call's name and its number among its kind, from the opening of the file for writing.
        lines = (cli.folder / "calls").read_text().splitlines()
        first = next(i for i, line in enumerate(lines) if "saved" in line and "O_WRONLY" in line)
        seen, self.calls = Counter(), []
        for i, line in enumerate(lines):
            name = line.partition("(")[0]
            seen[name] += 1
            if i >= first and "saved" in line:
                self.calls.append((name, seen[name]))

    def run(self, flag):
        self.path.unlink(missing_ok=True)
        if self.old:
            self.path.write_bytes(self.old)
        command = ["strace", "-o", "calls", flag, self.cli.path, *self.words, "--threads", "1"]
        return subprocess.run(command, cwd=self.cli.folder, capture_output=True, timeout=60)

    def contents(self):
        return self.path.read_bytes() if self.path.exists() else None


@pytest.fixture(params=[*((name, b"old") for name in COMMANDS), ("model", None)], ids=str)
def save(cli, request):
    name, old = request.param
    return Save(cli, COMMANDS[name], old)


def test_a_kill_leaves_the_old_file_or_the_new_one(save):
    found = set()
    for name, number in save.calls:
        run = save.run(f"--inject={name}:signal=KILL:when={number}")
        assert run.returncode == -signal.SIGKILL
        found.add(save.contents())
    assert found == {save.old, save.new}


def test_the_file_is_on_the_disk_before_it_takes_the_name(save):
    steps = [name[:6] for name, _ in save.calls if name.startswith(("write", "fsync", "rename"))]
    assert steps[-3:] == ["write", "fsync", "rename"]


def test_a_failed_call_leaves_the_old_file_and_nothing_else(save):
    for name, number in save.calls:
        run = save.run(f"--inject={name}:error=EIO:when={number}")
        if name == "close":  # fsync has answered for the contents
            assert (run.returncode, save.contents()) == (0, save.new)
        else:
            assert (run.returncode, save.contents()) == (1, save.old)
            assert b"cannot write saved: Input/output error" in run.stderr
        assert not list(save.cli.folder.glob("saved?*"))
