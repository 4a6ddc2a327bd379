"""The tutorial, the manual's transcript and the demo run, and print what they are said to."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def transcripts(page):
    """Each command in a console block, with the lines shown under it."""
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.S):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, *shown = entry.splitlines()
            yield command, [line for line in shown if line != "..."]


@pytest.mark.parametrize("page", ["tutorial.md", "cli.md"])
def test_the_commands_of_a_page_print_what_it_shows(cli, tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{cli.path.parent}:{os.environ['PATH']}"}
    entries = list(transcripts(ROOT / "docs" / page))
    assert entries

    for command, shown in entries:
        script = ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {command}"]
        output = subprocess.check_output(script, cwd=tmp_path, env=environment, text=True)
        remaining = iter(output.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, got) for got in remaining), f"{line}\n{output}"


def test_the_demo_ends_with_the_path_of_its_report(cli, tmp_path):
    (tmp_path / "thalweg").symlink_to(cli.path)
    demo = [ROOT / "examples" / "demo.sh", tmp_path / "thalweg"]
    output = subprocess.check_output(demo, text=True)
    assert "t = 21027 | w = [142.101, -8.146]" in output
    assert "Solved exactly" in output
    assert Path(output.splitlines()[-1]).read_text().startswith("<!doctype html>")
