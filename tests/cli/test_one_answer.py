"""One question gets one answer from the library, `evaluate --ci`, `compare`, `summary`, `plot` and the report."""

import html
import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics import plots
from fastmetrics.cli import plot_command
from fastmetrics.cli.app import app
from fastmetrics.present.plots import estimates
from fastmetrics.present.report.tables import figure
from fastmetrics.results.rounding import p_text
from tests.present.report.test_page import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
RNG = np.random.default_rng(3)
Y = RNG.random(90) < 0.4
STUDY = pd.DataFrame(
    {
        "y": Y.astype(int),
        "a": np.round(0.6 * RNG.random(90) + 0.3 * Y, 3),
        "b": np.round(0.7 * RNG.random(90) + 0.2 * Y, 3),
        "flag": (RNG.random(90) < 0.2 + 0.6 * Y).astype(int),
        "weight": np.round(RNG.uniform(0.5, 2, 90), 2),
        "people": RNG.integers(1, 4, 90),
        "ward": RNG.choice([f"w{number}" for number in range(25)], 90),
        "bed": RNG.integers(0, 25, 90),
        "site": RNG.choice(["north", "east"], 90),
    }
)
DESIGNS = {
    "": {},
    "--method classic": {"method": "classic"},
    "--weight weight": {"sample_weight": "weight"},
    "--frequency people": {"frequency": "people"},
    "--cluster ward": {"cluster": "ward"},
    "--cluster bed --weight weight --seed 7": {"cluster": "bed", "sample_weight": "weight", "rng": 7},
}
OF_SUMMARY = ["roc_auc", "youden", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg"]
OF_REPORT = ["roc_auc", "average_precision", *OF_SUMMARY[2:6], "accuracy", "f1", "youden", "lr_pos", "lr_neg"]


class Design(NamedTuple):
    flags: str
    options: dict

    def run(self, command):
        arguments = [*command.split(), "study.csv", "--label", "y", *self.flags.split()]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, command):
        return json.loads(self.run(f"{command} --json"))

    def intervals(self, metrics, score="a", **more):
        """Each by a call of its own, so that no answer depends on what else was asked."""
        found = {metric: fm.interval("y", score, metric, data=STUDY, **self.options, **more) for metric in metrics}
        return {metric: (each.estimate, each.low, each.high) for metric, each in found.items()}


@pytest.fixture(params=DESIGNS)
def design(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STUDY.to_csv("study.csv", index=False)
    return Design(request.param, DESIGNS[request.param])


def figures(row, metric=None):
    keys = ("estimate", "low", "high") if metric is None else (metric, f"{metric}_low", f"{metric}_high")
    return tuple(row[key] for key in keys)


def test_evaluate(design):
    found = design.json("evaluate --score a --ci --metric ks --metric f1@threshold=0.5")["intervals"]
    for metric, expected in design.intervals(found).items():
        assert figures(found[metric]) == approx(expected), metric
    assert figures(found["f1"]) == figures(found["f1@threshold=0.5"])


def test_groups(design):
    metrics = ["roc_auc", "average_precision", "ppv"]
    table = fm.by_group("y", "a", "site", metrics, data=STUDY, intervals=True, **design.options)
    groups = design.json("evaluate --score a --ci --by site")["groups"]
    for found, expected in zip(groups, table.to_pylist(), strict=True):
        for metric in metrics:
            assert figures(found, metric) == approx(figures(expected, metric)), metric


@pytest.mark.parametrize("metric", ["roc_auc", "sensitivity", "average_precision"])
def test_compare(design, metric):
    expected = fm.compare("y", ["a", "b"], metric, data=STUDY, **design.options)
    found = design.json(f"compare --score a --score b --metric {metric}")
    assert found["pairs"] == [approx(row) for row in expected.pairs.to_pylist()]
    for row in found["models"]:
        assert figures(row) == approx(design.intervals([metric], row["model"])[metric])


def shifted_intervals(design, row):
    """Those of the cut-point's own table. One of weights or clusters has none, so there the summary's must do."""
    if design.options.keys() - {"frequency"}:
        return {metric: figures(row, metric) if metric in row else None for metric in OF_REPORT[2:]}
    table = fm.curve("y", "a", data=STUDY, **design.options).best().confusion
    return {metric: figures(table.interval(metric).to_dict()) for metric in OF_REPORT[2:]}


@pytest.mark.parametrize("score", ["a", "flag"])
@pytest.mark.long(keep=3)
def test_summary_and_report(design, tmp_path, score):
    (row,) = design.json(f"summary --score {score}")
    assert row == approx(fm.summary("y", [score], data=STUDY, **design.options).to_pylist()[0])
    expected = design.intervals(OF_REPORT, score, threshold=row["threshold"])
    if score == "a":  # its cut-off is chosen
        if "method" not in design.options:
            expected |= shifted_intervals(design, row)
        expected["youden"] = design.intervals(["youden@best"])["youden@best"]
    for metric in OF_SUMMARY:
        assert figures(row, metric) == approx(expected[metric]), metric

    design.run(f"report --score {score} --score b -o r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for line, found in zip(rows_of(page, "metrics"), expected.values(), strict=True):
        assert found is None or line[1:3] == [figure(found[0]), " to ".join(map(figure, found[1:]))]
    assert re.search(rf"against 0.5: P (= )?{re.escape(html.escape(p_text(row['p_value'])))}", page)
    falls = [f"{100 * row[f'{rate}_optimism']:.1f}" for rate in ("sensitivity", "specificity")]
    assert ("sensitivity {} and specificity {} for a".format(*falls) in page) == (score == "a")
    result = fm.compare("y", [score, "b"], data=STUDY, **design.options)
    (line,) = rows_of(page, "comparison")
    if score == "flag":
        (pair,) = result.operating_points.to_pylist()
        assert line[3:5] == [f"{figure(pair['low'])} to {figure(pair['high'])}", p_text(pair["p_value"])]
        return
    pair = result.pair(score, "b")
    assert line[2:4] == [
        f"{figure(pair.low)} to {figure(pair.high)}",
        p_text(pair.p_value, is_bound=pair.p_is_upper_bound),
    ]


def test_plot(design, monkeypatch):
    drawn = {}
    monkeypatch.setattr(plots, "roc", lambda curves, interval, **_: drawn.update(roc_auc=interval["a"]))
    monkeypatch.setattr(estimates, "draw_estimates", lambda intervals, *_: drawn.update(mcc=intervals["a"]))
    monkeypatch.setattr(plot_command, "encoded", lambda ax, page: (b"", ""))
    design.run("plot roc --score b --score a -o a.svg")
    design.run("plot comparison --score b --score a --metric mcc -o a.svg")
    for metric, expected in design.intervals(["roc_auc", "mcc"]).items():
        assert figures(drawn[metric].to_dict()) == approx(expected), metric
