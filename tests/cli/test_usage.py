"""The command line itself: help, the man page, completion, and what is refused."""

import re
import shlex
import shutil
import subprocess

import pytest

COMMANDS = ["fit", "predict", "eval", "show", "minimize"]


def flags_in_help(cli, command):
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", cli(command, "--help").stdout, re.M))


def test_version_names_the_kernels(cli):
    pattern = r"thalweg \d+\.\d+\.\d+\ninstruction set: \w+\nOpenBLAS kernel: \w+\n"
    assert re.fullmatch(pattern, cli("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is needed"),
        ("fti a.csv", "did you mean 'fit'"),
        ("minimise x", "did you mean 'minimize'"),
        ("frobnicate", "lists the commands"),
        ("fit", "too few arguments"),
        ("show a.json b.json", "unexpected argument 'b.json'"),
        ("fit a.csv --lost squared", "did you mean 'loss'"),
        ("fit a.csv --max_iter 5", "did you mean '--max-iter'"),
        ("fit a.csv -output m.json", "did you mean '--output'"),
        ("fit a.csv --alpha 0.1", "--lr for a learning rate, or --l1 and --l2"),
        ("fit a.csv -z", "unknown option '-z'"),
        ("fit a.csv -y", "-y needs a value"),
        ("fit a.csv --json=yes", "--json takes no value"),
        ("fit a.csv --lr fast", "--lr takes a number"),
        ("fit a.csv --keep id", "an option of 'thalweg predict', not of 'thalweg fit'"),
        ("predict m.json a.csv --se none", "an option of 'thalweg fit'"),
        ("fit a.csv --json --trace -", "only one result can go to standard output"),
        ("fit a.csv -o ''", "needs a file name"),
        ("fit a.csv -o out --trace ./out", "--output and --trace are both"),
        ("fit a.csv --method gd,adam -o m.json", "a comparison makes several models"),
        ("completion csh", "bash, zsh and fish"),
    ],
)
def test_a_bad_command_line_is_exit_2_with_a_remedy(cli, line, message):
    run = cli(*shlex.split(line), code=2)
    assert message in run.stderr
    assert run.stdout == ""


def test_typed_escape_codes_do_not_reach_the_terminal(cli):
    assert "\x1b" not in cli("\x1b[2Jfit", code=2).stderr


def test_a_repeated_list_grows(cli, examples):
    data = examples / "policies-synthetic.csv"
    fit = cli.json("fit", data, "-y", "claims", "-x", "age", "-x", "km", "--missing", "drop")
    assert list(fit["coef"]) == ["age", "km"]


def test_an_expression_may_start_with_a_minus(cli):
    assert cli.json("minimize", "-x*exp(-x)", "--init", "x=0")["coef"]["x"] == pytest.approx(1)


def test_help_lists_only_the_commands_own_options(cli):
    assert {"--target", "--lr", "--json"} <= flags_in_help(cli, "fit")
    assert "--keep" in flags_in_help(cli, "predict") - flags_in_help(cli, "fit")
    assert cli("help", "fit").stdout == cli("fit", "-h").stdout


def test_every_example_in_the_help_runs(cli, examples, tmp_path):
    for name, source in [("commute", "commute"), ("policies",) * 2, ("new", "policies-new")]:
        shutil.copy(examples / f"{source}-synthetic.csv", tmp_path / f"{name}.csv")
    for command in COMMANDS:
        lines = re.findall(r"^  thalweg (.*)", cli(command, "--help").stdout, re.M)
        assert lines
        for line in lines:
            cli(*shlex.split(line))


@pytest.mark.skipif(not shutil.which("man"), reason="man is not installed")
def test_the_man_page_renders_every_option(cli):
    page = subprocess.run(
        ["man", "--warnings", "-l", "-"], input=cli("manual").stdout, capture_output=True, text=True
    )
    assert page.stderr == ""
    for command in COMMANDS:
        assert flags_in_help(cli, command) <= set(re.findall(r"--[\w-]+", page.stdout))


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["pre"], ["predict"]),
        (["fit", "--hold"], ["--holdout"]),
        (["predict", "--hold"], []),
        (["predict", "--kind", "l"], ["link"]),
        (["completion", "z"], ["zsh"]),
    ],
)
def test_bash_completes(cli, words, offered):
    words = ["thalweg", *words]
    script = f"""{cli("completion", "bash").stdout}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _thalweg thalweg {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_can_read_their_scripts(cli, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    subprocess.run([shell, "-n"], input=cli("completion", shell).stdout, text=True, check=True)
