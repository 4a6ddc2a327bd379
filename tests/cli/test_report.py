"""The report, in headless Chromium: what the slider shows is what the trace says."""

import csv
import json
import os
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.special import expit, huber
from sklearn.metrics import roc_auc_score

BROWSER_FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
BROWSER_FLAGS += ["--disable-gpu-compositing"]  # slow without a real GPU
NO_WEBGL = """{
    const original = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
        return kind.includes("webgl") ? null : original.call(this, kind, ...rest);
    };
}"""
ROSENBROCK = "(1-x)^2+100*(y-x^2)^2"


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not on the PATH, and CHROMIUM is not set")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)


class Report:
    """An open page, with the trace that the same command wrote, by run."""

    def __init__(self, page, trace_path):
        self.page = page
        self.runs = {}
        with trace_path.open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                rows = self.runs.setdefault(row.pop("run", None), {})
                rows[int(row["t"])] = {name: float(cell or "nan") for name, cell in row.items()}

    def settle(self):
        self.page.wait_for_function("slider.dataset.shown === slider.value")

    def slide(self, position):
        """Moves the slider, from the end if negative, and returns the title's step."""
        stops = int(self.page.get_attribute("#slider", "max")) + 1
        self.page.fill("#slider", str(position % stops))
        self.settle()
        return self.step()

    def step(self):
        return as_number(self.page.inner_text("#readout .step").split()[-1])

    def iterates(self, step):
        """For each run, its row of the trace at a step, or its last."""
        return [rows[min(step, max(rows))] for rows in self.runs.values()]

    def title(self, run=0):
        """The name-value pairs that the title gives for a run."""
        readings = self.page.locator("#readout .run").nth(run).locator("span:has(> .name)")
        pairs = (text.strip().rsplit(" = ", 1) for text in readings.all_text_contents())
        return {name: as_number(value) for name, value in pairs}

    def traces(self, plot, role):
        script = """([plot, role]) => JSON.stringify(document.getElementById(plot).data
            .filter(trace => trace.meta === role || trace.type === role)
            .map(({x, y, z, customdata}) => ({x, y, z, customdata})))"""
        return json.loads(self.page.evaluate(script, [plot, role]))

    def cursor(self, plot, run=0):
        trace = self.traces(plot, "cursor")[run]
        return [trace["x"][0], trace["y"][0]]

    def axis_range(self, plot, axis):
        return self.page.evaluate(f"document.getElementById('{plot}').layout.{axis}axis.range")

    def plots(self):
        return self.page.eval_on_selector_all(".plot", "plots => plots.map(plot => plot.id)")


def as_number(text):
    return float(text.replace("−", "-").replace(",", ""))


def near(expected):
    """As close as the six digits of the title allow."""
    return pytest.approx(expected, rel=1e-5, abs=1e-9)


@pytest.fixture
def report(cli, browser, tmp_path):
    """Runs a command and opens its report, which must log no error and make no request."""
    pages, complaints = [], []

    def open_report(*words, code=0, webgl=False, **settings):
        cli(*words, "--report", "r.html", "--trace", "t.csv", code=code)
        url = (tmp_path / "r.html").as_uri()
        page = browser.new_page(**settings)
        pages.append(page)
        if not webgl:
            page.add_init_script(NO_WEBGL)
        page.on("console", lambda entry: entry.type == "error" and complaints.append(entry.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("request", lambda request: request.url != url and complaints.append(request.url))
        page.goto(url)
        expect(page.locator("footer")).to_be_visible()
        expect(page.locator(".plot:not([data-drawn])")).to_have_count(0, timeout=60_000)
        return Report(page, tmp_path / "t.csv")

    yield open_report
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture
def commute(examples):
    return ["fit", examples / "commute-synthetic.csv", "-y", "minutes"]


@pytest.fixture
def exam():
    rng = np.random.default_rng(0)
    hours, sleep = rng.normal(size=(2, 200))
    return hours, sleep, (rng.random(200) < expit(2 * hours - sleep)).astype(int)


def embedded_data(path):
    return re.search(r'type="application/json">(.*?)</script>', path.read_text(), re.S)[1]


def test_the_commute_run(report, commute):
    shown = report(*commute, "--method", "gd", "--lr", "0.01", "--tol", "0.01")
    assert shown.step() == 21027
    assert shown.plots() == ["model", "landscape", "loss", "gradient", "residuals"]
    assert "holds 65 rows" in shown.page.inner_text("footer")
    assert "minimum 97.0469" in shown.page.text_content("#loss")

    dot = shown.page.locator("#landscape .scatterlayer .trace:last-child .point")
    places = set()
    for position in [0, 1, 2, 150, -1]:
        (row,) = shown.iterates(step := shown.slide(position))
        w = {name: row[name] for name in ("intercept", "departure_hour")}
        (line,) = shown.traces("model", "model")
        assert step == position or position < 0
        assert shown.title() == near(w | {"mse": row["objective"]})
        assert line["y"] == near(w["intercept"] + w["departure_hour"] * np.array(line["x"]))
        assert shown.cursor("landscape") == near(list(w.values()))
        assert shown.cursor("loss") == near([step + 1, row["objective"]])
        assert shown.cursor("gradient")[1] == near(row["grad_norm"])
        places.add(dot.get_attribute("transform"))
    assert len(places) == 5
    assert shown.page.locator("#landscape .contourfill path").count() > 10

    hour, minutes = np.loadtxt(commute[1], delimiter=",", skiprows=1, unpack=True)
    (grid,) = shown.traces("landscape", "contour")
    errors = minutes - np.c_[grid["x"]] - np.c_[grid["y"]][..., None] * hour
    assert np.array(grid["customdata"]) == near((errors**2).mean(axis=-1))


def test_three_learning_rates(report, commute):
    shown = report(*commute, "--method", "gd", "--lr", "0.001,0.01,0.05", "--tol", "0.01")
    for position in [1, 40, -1]:
        for run, row in enumerate(shown.iterates(shown.slide(position))):
            assert shown.title(run)["mse"] == pytest.approx(row["objective"], rel=1e-3)
            assert shown.cursor("landscape", run) == near([row["intercept"], row["departure_hour"]])
            line = shown.traces("model", "model")[run]
            assert line["y"][0] == near(row["intercept"] + row["departure_hour"] * line["x"][0])
    assert "diverged" in shown.page.inner_text("#readout")
    assert max(map(abs, shown.axis_range("landscape", "y"))) < 100
    assert shown.axis_range("model", "y")[1] < 200


def test_the_huber_constant_model(report, cli):
    delay = np.round(np.random.default_rng(0).lognormal(3, 1, 5000) - 25)
    words = ["-y", "delay", "-x", "1", "--loss", "huber", "--delta", "1", "--method", "gd"]
    shown = report("fit", cli.write_csv({"delay": delay}), *words, "--lr", "10")

    def loss(level):
        return huber(1, delay - level).mean()

    for position in [0, 2]:
        (row,) = shown.iterates(step := shown.slide(position))
        level = row["intercept"]
        (tangent,) = shown.traces("landscape", "tangent")
        assert shown.title() == near({"intercept": level, "loss": loss(level)})
        assert shown.cursor("landscape") == near([level, row["objective"]])
        assert shown.traces("model", "model")[0]["x"] == near([level, level])
        assert np.diff(tangent["y"]) / np.diff(tangent["x"]) == near(
            np.clip(level - delay, -1, 1).mean()
        )
        following = shown.iterates(step + 1)[0]["intercept"]
        assert shown.traces("landscape", "step")[0]["x"] == near([level, following])
    curve = shown.traces("landscape", "scatter")[0]
    assert curve["y"] == near([loss(level) for level in curve["x"]])


def test_a_two_feature_logistic_fit(report, cli, exam):
    hours, sleep, passed = exam
    data = cli.write_csv({"hours": hours, "sleep": sleep, "passed": passed})
    shown = report("fit", data, "-y", "passed", "--method", "adam", "--lr", "0.1")
    assert shown.plots() == ["model", "landscape", "loss", "gradient", "roc", "calibration"]
    assert "A slice through the loss" in shown.page.inner_text("body")

    for position in [3, -1]:
        (row,) = shown.iterates(shown.slide(position))
        w = {name: row[name] for name in ("intercept", "hours", "sleep")}
        (lead,) = shown.traces("model", "model")
        scores = w["intercept"] + w["hours"] * np.array(lead["x"]) + w["sleep"] * np.c_[lead["y"]]
        assert shown.title() == near(w | {"loss": row["objective"]})
        assert np.array(lead["z"]) == near(expit(scores) - 0.5)
        assert shown.cursor("loss")[1] == near(row["objective"])

    roc = shown.traces("roc", "scatter")[0]
    area = roc_auc_score(passed, w["hours"] * hours + w["sleep"] * sleep)
    assert np.trapezoid(roc["y"], roc["x"]) == pytest.approx(area)


def test_a_wide_lasso_path(report, cli):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 300))
    y = x[:, :4] @ [3, -2, 2, 1] + rng.normal(size=60)
    data = cli.write_csv({f"g{j}": column for j, column in enumerate(x.T)} | {"y": y})
    words = ["fit", data, "-y", "y", "--l1", "cv"]
    shown, fit = report(*words), cli.json(*words)
    assert shown.plots() == ["path", "loss", "model", "residuals"]
    assert shown.step() == pytest.approx(fit["l1"], rel=1e-3)

    for position in [0, 20, -1]:
        entry = fit["path"][position]
        predicted = entry["intercept"] + x @ [entry["coef"].get(f"g{j}", 0) for j in range(300)]
        assert shown.slide(position) == pytest.approx(entry["l1"], rel=1e-3)
        assert shown.title() == near(
            {
                "non-zero": len(entry["coef"]),
                "loss": entry["objective"],
                "cv loss": entry["cv_loss"],
            }
        )
        assert shown.cursor("loss") == near([entry["l1"], entry["cv_loss"]])
        assert shown.cursor("path")[0] == near(entry["l1"])
        (dots,) = shown.traces("model", "model")
        assert np.array(dots["y"])[np.argsort(dots["x"])] == near(predicted[np.argsort(y)])
    *lines, largest, _ = shown.traces("path", "scatter")
    assert shown.page.locator("#path .scatterlayer .trace").count() == len(lines) + 2
    assert largest["y"] == near([entry["coef"].get("g0", 0) for entry in fit["path"]])


def test_rosenbrock_under_four_methods(report):
    methods = "gd:lr=0.001,momentum:lr=0.001,adam:lr=0.05,lbfgs"
    words = ["--init", "x=-1.2,y=1", "--method", methods, "--tol", "1e-3"]
    shown = report("minimize", ROSENBROCK, *words, webgl=True)
    assert shown.plots() == ["landscape", "surface", "loss", "gradient"]

    for position in [5, 20]:
        for run, row in enumerate(rows := shown.iterates(shown.slide(position))):
            assert shown.title(run) == near({"x": row["x"], "y": row["y"], "f": row["objective"]})
            assert shown.cursor("landscape", run) == near([row["x"], row["y"]])
            trail = shown.traces("landscape", "trail")[run]["x"]
            assert trail == near([shown.iterates(t)[run]["x"] for t in range(position + 1)])
    shown.page.wait_for_function(f"Math.abs(surface.data.at(-1).x[0] - {rows[-1]['x']}) < 1e-6")

    (grid,) = shown.traces("surface", "surface")
    x, y = np.meshgrid(grid["x"], grid["y"])
    heights = shown.traces("landscape", "contour")[0]["customdata"]
    assert np.array(heights) == pytest.approx((1 - x) ** 2 + 100 * (y - x**2) ** 2, abs=1e-5)


def test_the_controls_on_a_dark_phone(report, commute):
    words = ["--method", "sgd", "--epochs", "5", "--holdout", "0.2", "--schedule", "cosine"]
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    shown = report(*commute, *words, **phone)
    page = shown.page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "rate" in shown.plots()
    assert shown.traces("loss", "holdout")[0]["y"][0] == near(shown.iterates(0)[0]["holdout"])

    shown.slide(0)
    page.click("h1")
    for key, step in [("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)]:
        page.keyboard.press(key)
        shown.settle()
        assert shown.step() == step
    page.click("#play")
    page.wait_for_function("slider.valueAsNumber > 1")
    page.click("#play")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")

    page.locator("figure:has(#rate) button", has_text="log y").click()
    page.wait_for_function("rate.layout.yaxis.type === 'log'")
    assert page.evaluate("rate.layout.paper_bgcolor") != "#ffffff"
    page.click("#theme")
    page.wait_for_function("rate.layout.paper_bgcolor === '#ffffff'")
    buttons = page.eval_on_selector_all(
        "#rate .modebar-btn", "all => all.map(b => b.dataset.title)"
    )
    assert len(buttons) == 1
    assert "Download" in buttons[0]


def test_names_are_shown_as_text(report, cli, exam):
    names = ["<b>x</b>", "</script><img src=x onerror=alert(1)>", "{{plotly}} &amp; %{y}"]
    levels = np.array(["<!--<script>", "<i>yes</i>"])
    data = cli.write_csv(dict(zip(names, [*exam[:2], levels[exam[2]]], strict=True)))
    page = report("fit", data, "-y", names[2], "--no-intercept").page

    assert page.inner_text("h1") == f"Logistic regression for P({names[2]} = {levels[1]})"
    assert page.locator("#coefficients td.text").all_text_contents() == names[:2]
    for plot in ["model", "landscape"]:
        assert page.locator(f"#{plot} :is(.xtitle, .ytitle)").all_text_contents() == names[:2]
    assert page.locator("#model .legendtext").all_text_contents() == list(levels)
    assert page.locator("img, b, i").count() == 0


def test_a_nonlinear_model(report, commute):
    shown = report(*commute, "--model", "a*exp(-b*departure_hour)", "--init", "a=100,b=0.1")
    (row,) = shown.iterates(shown.slide(1))
    (curve,) = shown.traces("model", "model")
    assert curve["y"] == near(row["a"] * np.exp(-row["b"] * np.array(curve["x"])))


def test_a_diverged_run_has_a_report_but_no_coefficients(report, commute):
    page = report(*commute, "--method", "gd", "--lr", "1e200", code=4).page
    assert page.inner_text(".verdict").startswith("Diverged")
    assert page.locator("#coefficients").count() == 0


@pytest.mark.parametrize("features", ["1", "a", "a,b", "a,b,c"])
def test_data_can_be_left_out(cli, tmp_path, features):
    values = np.round(np.random.default_rng(0).normal(size=(4, 50)), 6)
    data = cli.write_csv(dict(zip("abcy", values, strict=True)))

    def values_in_page(*flags):
        cli("fit", data, "-y", "y", "-x", features, "--report", "r.html", *flags)
        numbers = re.findall(r"-?\d+\.\d+", text := embedded_data(tmp_path / "r.html"))
        return json.loads(text)["data_rows"], len(set(map(float, numbers)) & set(values.flat))

    assert values_in_page("--no-report-data") == (0, 0)
    assert features == "1" or min(values_in_page()) >= 50


def test_large_data_is_sampled_and_the_valley_stays_in_place(cli, tmp_path):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(5, 1, 100_000))
    y = x + 10 * rng.normal(size=x.size)
    np.savetxt(tmp_path / "a.csv", np.c_[x, y], "%.4f", ",", header="x,y", comments="")
    cli("fit", "a.csv", "-y", "y", "--method", "lbfgs", "--report", "r.html")

    text = embedded_data(tmp_path / "r.html")
    grid = json.loads(text)["landscape"]
    b, w = np.meshgrid(grid["x"], grid["y"])
    exact = (y - x * w[..., :1]).var(axis=-1)[:, None] + (y.mean() - b - w * x.mean()) ** 2
    assert len(text) < 1e6
    assert "Estimated from" in grid["remark"]
    assert np.array(grid["z"]) - exact.min() == pytest.approx(
        exact.ravel() - exact.min(), rel=0.1, abs=1e-3
    )
