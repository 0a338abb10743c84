import numpy as np
import rapidstats
from MLstatkit import Delong_test

import fastmetrics as fm
from bench.data import MILLION, draw, score


def test_paired_delong(race):
    labels, first = draw(MILLION)
    second = score(labels, np.random.default_rng(1)).astype(np.float32)
    race.peers(
        "Paired DeLong test, 2 models, 1M",
        lambda: fm.compare(labels, {"a": first, "b": second}).pair("a", "b").p_value,
        {"MLstatkit": lambda: Delong_test(labels, first, second)[1]},
        lambda ours, theirs: abs(ours - theirs) < 1e-6,
        *(100, 300),
        turns=1,
        calls=15,
    )


def test_bootstrap(race):
    labels, scores = draw(100_000)
    race.peers(
        "Bootstrap AUC, 100,000 rows, 1,000 resamples",
        lambda: fm.interval(labels, scores, method="bootstrap", n_resamples=1000, rng=0),
        {"rapidstats": lambda: rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc(labels, scores)},
        lambda ours, theirs: np.allclose([ours.low, ours.high], theirs[::2], atol=ours.standard_error / 2, rtol=0),
        *(25, 100),
        turns=1,
    )
