"""Cohorts and combined tests in `summary`, against pandas, scikit-learn and SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import fastmetrics as fm

RNG = np.random.default_rng(0)
ILL = RNG.random(360) < 0.4
STUDY = pd.DataFrame(
    {
        "ill": ILL,
        "up": RNG.normal(1.4 * ILL),
        "down": RNG.normal(-1.0 * ILL).round(1),
        "cohort": RNG.permutation(["training"] * 200 + ["external"] * 160),
        "people": RNG.integers(0, 4, 360),
    }
)
STUDY.loc[::17, "down"] = np.nan
SIGNS = {"up": 1, "down": -1}
WAYS = ["series", "parallel"]
DERIVED = {"by": "cohort", "derive_on": "training"}


def summary(frame=STUDY, **options):
    return fm.summary("ill", list(SIGNS), direction={"down": "lower"}, data=frame, n_resamples=50, **options)


def rows_of(table):
    return {(row["group"], row["score"]): row for row in table.to_pylist()}


def youden(frame, name):
    own = frame.dropna(subset=name)
    fpr, tpr, thresholds = roc_curve(own["ill"], SIGNS[name] * own[name])
    return SIGNS[name] * thresholds[(tpr - fpr).argmax()]


def wilson(flags):
    return tuple(stats.binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson"))


def test_cutoffs_come_from_one_cohort_and_the_other_has_plain_intervals():
    table = summary(**DERIVED)
    assert table["group"].to_pylist() == ["training"] * 2 + ["external"] * 2
    for (cohort, name), row in rows_of(table).items():
        given = STUDY[STUDY["cohort"] == cohort]
        own = given.dropna(subset=name)
        cutoff = youden(STUDY[STUDY["cohort"] == "training"], name)
        found = (SIGNS[name] * own[name] >= SIGNS[name] * cutoff)[own["ill"]]
        assert (row["threshold"], row["n_omitted"]) == (cutoff, len(given) - len(own))
        assert (row["sensitivity"], row["roc_auc"]) == approx(
            (found.mean(), roc_auc_score(own["ill"], SIGNS[name] * own[name]))
        )
        is_plain = (row["sensitivity_low"], row["sensitivity_high"]) == approx(wilson(found))
        assert is_plain == (row["sensitivity_optimism"] == 0) == (cohort == "external")


def test_nothing_in_the_other_cohorts_moves_the_training_rows():
    is_external = STUDY["cohort"] == "external"
    changed = STUDY.assign(up=STUDY["up"].mask(is_external, 1 - STUDY["up"]))
    assert summary(changed, **DERIVED)[:2].to_pylist() == summary(**DERIVED)[:2].to_pylist()


def test_without_a_cohort_to_derive_on_each_group_is_its_own_study():
    table = summary(by="cohort")
    for (cohort, name), row in rows_of(table).items():
        assert row["threshold"] == youden(STUDY[STUDY["cohort"] == cohort], name)
    assert "none validates another" in repr(fm.show(table))


def test_a_written_cutoff_calls_the_same_rows_in_every_cohort():
    scores = [0.1, 0.2, 0.96588123, 0.99] * 5 + [0.9658, 0.2, 0.97, 0.99] * 5
    table = fm.summary([0, 0, 1, 1] * 10, {"s": scores}, by=[1] * 20 + [2] * 20, derive_on=1, n_resamples=50)
    assert repr(fm.show(table)).count("≥0.96588 ") == 2 and table["specificity"].to_pylist() == [1, 1]


@pytest.mark.parametrize("way", WAYS)
def test_a_combination_is_its_rule_on_the_rows_that_have_all(way):
    rows = rows_of(summary(combine=WAYS, **DERIVED))
    training = STUDY[STUDY["cohort"] == "training"]
    for cohort, given in STUDY.groupby("cohort"):
        own = given.dropna()
        calls = pd.DataFrame({name: sign * own[name] >= sign * youden(training, name) for name, sign in SIGNS.items()})
        called = calls.all(axis=1) if way == "series" else calls.any(axis=1)
        row = rows[cohort, way]
        assert (row["sensitivity"], row["specificity"]) == approx(
            (called[own["ill"]].mean(), 1 - called[~own["ill"]].mean())
        )
        assert (row["threshold"], row["n_omitted"]) == (None, len(given) - len(own))
        assert np.isnan(row["p_value"]) == (row["sensitivity_optimism"] > 0) == (cohort == "training")
        low, high = wilson(called[own["ill"]])
        assert (
            row["sensitivity_low"] < low - 0.001
            if cohort == "training"
            else (row["sensitivity_low"], row["sensitivity_high"]) == approx((low, high))
        )


def test_frequencies_are_repeated_rows():
    repeated = STUDY.loc[STUDY.index.repeat(STUDY["people"])]
    options = {"combine": WAYS, "threshold": {"up": 0.5, "down": -0.5}, "by": "cohort"}
    expected = summary(repeated, **options).to_pandas()
    pd.testing.assert_frame_equal(summary(frequency="people", **options).to_pandas(), expected)


def test_rows_without_a_group_or_a_label_are_counted():
    frame = STUDY.assign(
        cohort=STUDY["cohort"].mask(STUDY.index < 7), ill=STUDY["ill"].astype(float).mask(STUDY.index == 9)
    )
    with pytest.warns(UserWarning, match="lack of a value in by: 7"):
        table = summary(frame, **DERIVED)
    assert sum(row["n_pos"] + row["n_neg"] + row["n_omitted"] for row in table.to_pylist()) == 2 * (len(STUDY) - 7)
    assert "lack of a group: 7" in repr(fm.show(table))
    with pytest.raises(fm.InputError, match="by has 7 missing"):
        fm.summary("ill", "up", by="cohort", data=frame.dropna(subset="ill"), nan_policy="raise")


def test_a_cohort_of_controls_alone_gives_its_specificity():
    frame = STUDY[(STUDY["cohort"] == "training") | ~STUDY["ill"]]
    with pytest.warns(fm.UndefinedMetricWarning, match="too few cases or controls"):
        row = rows_of(summary(frame, **DERIVED))["external", "up"]
    cleared = frame.loc[frame["cohort"] == "external", "up"] < row["threshold"]
    assert (row["specificity_low"], row["specificity_high"]) == approx(wilson(cleared))
    assert np.isnan([row["roc_auc"], row["sensitivity"], row["p_value"]]).all()


def test_the_test_between_cohorts_is_shown_and_survives_a_pickle():
    shown = repr(pickle.loads(pickle.dumps(fm.show(summary(**DERIVED)))))
    test = fm.compare_groups("ill", "up", "cohort", data=STUDY).omnibus
    assert ["up", f"{test.statistic:.2f}", "1", f"{test.p_value:.3f}"] in [line.split() for line in shown.splitlines()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derive_on": "training"}, "pass both"),
        ({"by": "cohort", "derive_on": "train"}, "name one of the groups 'external', 'training'"),
        ({"by": ["cohort", "people"], "derive_on": "training"}, "takes a single by"),
        ({"by": ["a"] * 360, "derive_on": "a"}, "no cohort to validate on"),
        ({"by": "ill", "derive_on": True}, "choice of a cut-off needs at least 2"),
        ({"cluster": np.arange(360) // 2, **DERIVED}, "would be no validation"),
        ({"combine": "both"}, "choose one of 'series', 'parallel'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fm.InputError, match=message):
        summary(**options)


def test_one_marker_is_no_combination():
    with pytest.raises(fm.InputError, match="two markers or more"):
        fm.summary("ill", "up", combine="series", data=STUDY)
