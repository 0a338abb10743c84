"""Intervals at a threshold that was chosen on the same rows."""

import dataclasses
import gc
import pickle
import weakref

import numpy as np
import pytest
from scipy import special

import fastmetrics as fm
from fastmetrics.inference import optimism
from fastmetrics.samples import pooled

RATES = ("sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg")
RULES = [
    lambda curve: curve.best("f1"),
    lambda curve: curve.best("recall@fpr=0.05"),
    lambda curve: curve.best("precision@k=10"),
    lambda curve: curve.best("f1@best", at_least={"recall": 0.9}),
    lambda curve: curve.best("recall", at_least={"precision": 0.6}, at_most={"fpr": 0.3}),
    lambda curve: curve.best(fm.threshold_metric(lambda tp, fp, tn, fn: 3 * tp - fp, name="profit")),
]


def study(cases, controls, shift, seed=0):
    labels = np.arange(cases + controls) < cases
    return labels, np.random.default_rng(seed).normal(shift * labels)


def by_metric(cut):
    return {row.pop("metric"): row for row in cut.confusion.intervals().to_pylist()}


@pytest.mark.parametrize(
    ("cases", "controls", "shift", "rule"),
    [(25, 50, 0, "youden"), (12, 60, 1.5, "youden"), (30, 90, 1, "f1"), (40, 80, 1.5, "specificity@recall=0.9")],
)
def test_the_intervals_cover_and_the_optimism_is_the_true_one(cases, controls, shift, rule):
    found = []
    for seed in range(150):
        cut = fm.curve(*study(cases, controls, shift, seed)).best(rule)
        truth = special.ndtr(shift - cut.threshold)
        ends, textbook = cut.confusion.interval("sensitivity"), fm.Confusion(*cut.confusion).interval("sensitivity")
        widening = (ends.high - ends.low) / (textbook.high - textbook.low)
        found.append([ends.low <= truth <= ends.high, widening, ends.estimate - truth, cut.confusion._optimism[0]])
    covers, widening, true_optimism, estimated = np.mean(found, axis=0)
    assert covers >= 0.92
    assert widening < 1.25
    assert estimated == pytest.approx(true_optimism, rel=0.3, abs=0.02)


def test_noise_seldom_has_a_likelihood_ratio_above_one():
    cuts = [fm.curve(*study(50, 50, 0, seed)).best() for seed in range(150)]
    assert np.mean([cut.confusion.interval("lr_pos").low > 1 for cut in cuts]) <= 0.06


@pytest.mark.parametrize("choose", RULES)
def test_any_rule_allows_for_its_choice_and_survives_a_pickle(choose):
    cut = choose(fm.curve(*study(4000, 9000, 1.5)))
    stored = pickle.dumps(cut)
    assert len(stored) < 600
    rows = by_metric(cut)
    assert rows == by_metric(pickle.loads(stored))
    for name, row in rows.items():
        assert row["low"] <= row["estimate"] <= row["high"]
        assert row["method"].startswith("shifted_")
        assert cut.confusion.interval(name).low == row["low"]
    assert rows["youden"]["optimism"] == pytest.approx(sum(rows[name]["optimism"] for name in RATES[:2]))


@pytest.mark.parametrize("method", ["classic", "wilson", "exact"])
def test_a_textbook_method_keeps_its_numbers_and_warns_once(method):
    table = fm.curve(*study(30, 40, 1)).best().confusion
    plain = fm.Confusion(*table)
    for ask in (lambda of: of.intervals(method=method)["low"][0], lambda of: of.interval("sensitivity", method)):
        with pytest.warns(fm.SmallSampleWarning, match='ignore the choice.*method="robust"') as caught:
            assert ask(table) == ask(plain)
        assert len(caught) == 1
    assert (table, table.to_dict(), dataclasses.asdict(table)) == (plain, plain.to_dict(), dataclasses.asdict(plain))


def test_a_cutpoint_without_its_curve_warns():
    cut = fm.Cutpoint("f1", 0.5, 0.8, fm.Confusion(8, 2, 8, 2), (0.5,))
    with pytest.warns(fm.SmallSampleWarning, match='"f1@best"'):
        assert "optimism" not in cut.confusion.intervals().column_names


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("short", [0, pooled.SHORT])
def test_every_route_gives_one_answer(route, monkeypatch, short, decimals):
    monkeypatch.setattr(pooled, "SHORT", short)
    monkeypatch.setattr(optimism, "RESAMPLES", 4)
    labels, scores = study(100, 400, 0.8)
    scores = scores.round(decimals)
    expected = by_metric(fm.curve(labels, scores).best())
    assert by_metric(fm.evaluate(labels, scores).best_youden) == expected
    assert by_metric(fm.evaluate(labels, -scores, direction="lower", metrics=["eer"]).best_youden) == expected
    distinct, people = np.unique(np.column_stack([labels, scores]), axis=0, return_counts=True)
    assert by_metric(fm.evaluate(*distinct.T, frequency=people).best_youden) == expected
    (row,) = fm.summary(labels, scores, n_resamples=2).to_pylist()
    for name in RATES:
        assert [row[f"{name}_low"], row[f"{name}_high"]] == pytest.approx(
            [expected[name][end] for end in ("low", "high")]
        )
    assert row["sensitivity_optimism"] == pytest.approx(expected["sensitivity"]["optimism"])


def test_a_file_beyond_memory_gives_the_same(tmp_path):
    labels, scores = study(50_000, 250_000, 0.5)
    np.savetxt(tmp_path / "rows.csv", np.column_stack([labels, scores]), "%d,%.5f", header="y,s", comments="")
    spilled = fm.evaluate_file(tmp_path / "rows.csv", "y", "s", memory_limit="16MB")
    assert by_metric(spilled.best_f1) == by_metric(fm.curve(labels, scores.round(5)).best("f1"))


def test_a_cutpoint_does_not_hold_a_long_curve():
    curve = fm.curve(*study(10_000, 20_000, 1))
    cut, counts = curve.best(), weakref.ref(curve._counts.tp)
    del curve
    gc.collect()
    assert counts() is None
    assert by_metric(cut)["youden"]["optimism"] > 0


@pytest.mark.parametrize(
    ("labels", "scores", "rule"),
    [
        ([1, 1, 0, 0], [4, 3, 2, 1], "youden"),
        ([1, 1, 0, 0], [1, 2, 3, 4], "youden"),
        ([1, 1, 0, 0], [1, 1, 1, 1], "f1"),
        ([1, 1, 0, 0], [1, 2, 3, 4], "recall@fpr=0"),
        ([0] * 40, range(40), "recall@fpr=0.1"),
        ([1] * 40, range(40), "specificity@recall=0.9"),
    ],
)
def test_tables_at_the_edge(labels, scores, rule):
    for row in by_metric(fm.curve(labels, scores, on_undefined="nan").best(rule)).values():
        assert np.isnan(row["estimate"]) or row["low"] <= row["estimate"] <= row["high"]


@pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
def test_equal_weights_and_copied_rows_tell_no_more_than_the_rows():
    labels, scores = study(40, 60, 0.7)
    columns = [f"{rate}_{part}" for rate in RATES[:2] for part in ("low", "high", "optimism")]

    def figures(*arguments, **options):
        return fm.summary(*arguments, n_resamples=50, **options).select(columns).to_pylist()[0]

    expected = figures(labels, scores)
    assert figures(labels, scores, sample_weight=np.where(labels, 0.3, 7.5)) == pytest.approx(expected, abs=0.01)
    copied = figures(labels.repeat(5), scores.repeat(5), cluster=np.arange(100).repeat(5))
    assert copied == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(("lang", "words"), [("en", "sensitivity {:.1f} and"), ("zh", "灵敏度 {:.1f}、")])
def test_each_table_says_how_much_it_flatters(lang, words):
    labels, scores = study(40, 60, 0.7)
    table = fm.summary(labels, {"chosen": scores, "given": scores}, {"given": 0.3}, n_resamples=50)
    chosen, given = table["sensitivity_optimism"].to_pylist()
    assert given == 0 < chosen
    cut = fm.curve(labels, scores).best()
    for shown in (table, cut.confusion.intervals()):
        assert words.format(100 * chosen) in fm.show(shown, lang=lang).to_markdown()
    assert f"{chosen:.3f} in sensitivity" in str(cut)
