"""What `fit`, `show` and `eval` print, for people and with --json."""

import csv
import re
import unicodedata

import numpy as np
import pytest
from scipy import stats

POISSON = ["-y", "claims", "-x", "age,region,cover,value,km", "--exposure", "exposure"]
POISSON += ["--missing", "drop", "--ref", "first"]


def table_row(summary, name):
    (line,) = (line for line in summary.splitlines() if line.startswith(f"{name}  "))
    return line.removeprefix(name).split()


def test_a_poisson_summary_has_the_known_figures(cli, examples):
    summary = cli("fit", examples / "policies-synthetic.csv", *POISSON, "-o", "m.json").stdout
    coef, std_err = 0.487860557, 0.104913387
    low, high = stats.norm.interval(0.95, coef, std_err)
    figures = [f"{coef:.6g}", f"{std_err:.4g}", f"{coef / std_err:.2f}", "<0.0001"]
    figures += [f"{value:.4g}" for value in (low, high, np.exp(coef))]

    assert table_row(summary, "region=NA") == figures
    for words in ["3,758 used of 4,000 read", "2347.2697", "3720.1535", "rate ratio", "baseline"]:
        assert words in summary
    assert cli("show", "m.json").stdout == summary


@pytest.mark.parametrize("rows", [3, 4, 12, 3000])
def test_least_squares_uses_students_t(cli, rows):
    x, y = np.random.default_rng(rows).normal(size=(2, rows))
    line = stats.linregress(x, y)
    interval = stats.t.interval(0.95, rows - 2, line.slope, line.stderr)

    summary = cli("fit", cli.write_csv({"x": x, "y": y}), "-y", "y").stdout
    *_, p_value, low, high = map(float, table_row(summary, "x"))
    assert p_value == pytest.approx(line.pvalue, abs=5e-5)
    assert [low, high] == pytest.approx(interval, rel=5e-4)


def test_json_has_the_documented_members(cli, examples):
    fit = cli.json("fit", examples / "policies-synthetic.csv", *POISSON, "-o", "m.json")
    members = "status method loss l1 l2 iterations objective grad_norm gap intercept coef"
    assert list(fit)[:16] == f"{members} intercept_stderr stderr rows metrics notes".split()
    assert fit["rows"] == {"read": 4000, "used": 3758}
    assert fit["stderr"]["region=NA"] == pytest.approx(0.104913387)
    assert all(set(note) == {"code", "message"} for note in fit["notes"])
    assert cli.json("show", "m.json") == fit


def test_softmax_is_keyed_by_class_first(cli, examples):
    fit = cli.json("fit", examples / "policies-synthetic.csv", "-y", "cover", "-x", "age")
    assert list(fit["intercept"]) == list(fit["coef"]) == ["Full", "None", "Partial"]
    assert "age" in fit["coef"]["Full"]


def test_eval_prints_metrics_beside_the_baseline(cli, examples):
    data = examples / "commute-synthetic.csv"
    cli("fit", data, "-y", "minutes", "-o", "m.json")
    minutes = np.genfromtxt(data, delimiter=",", names=True)["minutes"]
    expected = {"value": 97.0469**0.5, "baseline": minutes.std()}

    found = cli.json("eval", "m.json", data)
    assert found["metrics"]["eval"]["rmse"] == pytest.approx(expected)
    assert re.search(rf"rmse +9\.85124 +{minutes.std():.6g}", cli("eval", "m.json", data).stdout)


def test_a_path_is_tabulated_and_listed(cli, examples):
    words = ["fit", examples / "policies-synthetic.csv", "-y", "lapsed", "--l1", "cv"]
    fit = cli.json(*words)
    (chosen,) = (entry for entry in fit["path"] if entry["chosen"])
    assert chosen["l1"] == fit["l1"]
    assert chosen["coef"] == pytest.approx({name: w for name, w in fit["coef"].items() if w})
    assert re.search(rf"{fit['l1']:.4g} .* <- this model", cli(*words).stdout)


def test_a_wide_model_shows_its_largest_coefficients(cli, tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"{row % 2} " + " ".join(f"{j}:1" for j in sorted(rng.choice(50_000, 20, replace=False)))
        for row in range(200)
    ]
    (tmp_path / "a.svm").write_text("\n".join(lines))
    summary = cli("fit", "a.svm", "--l2", "0.01").stdout
    coef = cli.json("fit", "a.svm", "--l2", "0.01")["coef"]

    shown = re.findall(r"^(\d+)  ", summary, re.M)
    assert [abs(coef[name]) for name in shown] == sorted(map(abs, coef.values()))[:-31:-1]
    assert f"30 largest of {len(coef):,} coefficients" in summary


def test_any_names_line_up_and_stay_text(cli, tmp_path):
    names = ["年齢", "é", "\x1b[31mred", "two\nlines", "=1+1", 'a "b", c', "long" * 40]
    values = np.random.default_rng(0).normal(size=(len(names) + 1, 40))
    data = cli.write_csv(dict(zip([*names, "y"], values, strict=True)))
    summary = cli("fit", data, "-y", "y", "--method", "lbfgs", "--trace", "t.csv").stdout

    def cells(text):
        return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in text)

    rows = summary.split("\n\n")[2].splitlines()[1:-1]
    assert len(rows) == len(names) + 1
    assert len({cells(re.match(r".*?\d\.\d", row)[0]) for row in rows}) == 1
    assert "\x1b" not in summary
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert next(csv.reader(file))[5:] == [name.replace("=", "'=") for name in names]


def test_notes_go_to_standard_error_unless_quiet(cli, examples):
    words = ["fit", examples / "policies-synthetic.csv", "-y", "lapsed"]
    run = cli(*words)
    assert re.search(r"^note: .*policy_id", run.stderr, re.M)
    assert "P(lapsed = yes)" in run.stdout
    assert "note:" not in run.stdout
    assert cli(*words, "-q").stderr == ""


def test_a_file_sent_to_standard_output_is_alone_there(cli, examples):
    run = cli("fit", examples / "commute-synthetic.csv", "-y", "minutes", "-o", "-")
    (cli.folder / "m.json").write_text(run.stdout)
    assert "142.448" in cli("show", "m.json").stdout


def test_json_keeps_both_of_two_features_with_one_name(cli):
    level, number = [*"abaab"], [3, 1, 2, 7, 5]
    y = [10 * (g == "b") + 0.5 * x for g, x in zip(level, number, strict=True)]
    fit = cli.json("fit", cli.write_csv({"y": y, "g": level, "g=b": number}), "-y", "y")
    assert fit["coef"] == pytest.approx({"g=b": 10, "g=b (2)": 0.5})
