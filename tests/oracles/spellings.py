"""Any metric's spelling, worked out slowly and exactly. `None` stands for an undefined value.

A new metric over all thresholds gets a function of the rows in `OVER_ALL_THRESHOLDS`. A new threshold metric gets an
entry in `at_table`. Options arrive as keywords.
"""

import math
from fractions import Fraction
from itertools import pairwise

from tests.oracles import calibration as oracle_calibration
from tests.oracles import exact as oracle

ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity", "precision": "ppv"}
ALIASES["auprc"] = "average_precision"
LOWER_IS_BETTER = {"fpr", "fnr", "lr_neg", "corner_distance", "alert_rate", "cost", "dcf"}
WORST = {"youden": -1, "mcc": -1, "kappa": -1, "corner_distance": math.sqrt(2), "profit": -math.inf}
WORST |= dict.fromkeys(("lr_neg", "cost", "dcf"), math.inf)


def at_table(name, table, threshold=None, prevalence=None, beta=None, fp=1, fn=1, weights=None):
    """A threshold metric of (tp, fp, tn, fn)."""
    hits, false_alarms, clears, misses = table
    ill, well = hits + misses, false_alarms + clears
    if prevalence is not None:
        if not (ill and well):
            return None
        hits, misses = (prevalence * cell / ill for cell in (hits, misses))
        false_alarms, clears = ((1 - prevalence) * cell / well for cell in (false_alarms, clears))
    rows, flagged = hits + false_alarms + clears + misses, hits + false_alarms
    needed = {
        **dict.fromkeys(("sensitivity", "fnr"), ill),
        **dict.fromkeys(("specificity", "fpr"), well),
        **dict.fromkeys(("balanced_accuracy", "youden", "corner_distance"), ill * well),
        **dict.fromkeys(("f1", "fbeta", "iou"), flagged + misses),
        "ppv": flagged,
        "npv": rows - flagged,
        "mcc": ill * well * flagged * (rows - flagged),
        "kappa": rows not in (hits, clears),
        "lift": ill * flagged,
    }
    if not needed.get(name, True):
        return None
    newer = {
        "alert_rate": lambda: Fraction(flagged) / rows,
        "cost": lambda: Fraction(fp * false_alarms + fn * misses) / rows,
        "dcf": lambda: (fp * false_alarms + fn * misses) / min(fn * prevalence, fp * (1 - prevalence)),
        "fbeta": lambda: hits / (hits + (false_alarms + beta**2 * misses) / (1 + beta**2)),
        "iou": lambda: Fraction(hits) / (flagged + misses),
        "subset_accuracy": lambda: Fraction(hits + clears) / rows,
        "net_benefit": lambda: (hits - false_alarms * Fraction(threshold) / (1 - Fraction(threshold))) / rows,
        "profit": lambda: 40 * hits - 3 * false_alarms,
    }
    value = newer[name]() if name in newer else oracle.metrics(hits, false_alarms, clears, misses)[name]
    return value if value == value else None


def totals(rows):
    return sum(w for label, _, w in rows if label), sum(w for label, _, w in rows if not label)


def tables(rows):
    """From calling no row to calling all."""
    ill, well = totals(rows)
    return [(0, 0, well, ill), *(table for _, table in oracle.curve(rows))]


def roc_points(rows):
    ill, well = totals(rows)
    return [(Fraction(fp) / well, Fraction(tp) / ill) for tp, fp, _, _ in tables(rows)]


def eer(rows):
    for (x0, y0), (x1, y1) in pairwise(roc_points(rows)):
        if x0 + y0 <= 1 <= x1 + y1:
            return x0 + (x1 - x0) * (1 - x0 - y0) / (x1 + y1 - x0 - y0)


def partial_auc(rows, along, limit):
    points = roc_points(rows)
    if along == "tpr":  # the same area, with the classes swapped and the scores read backwards
        points, limit = [(1 - y, 1 - x) for x, y in reversed(points)], 1 - limit
    area = 0
    for (x0, y0), (x1, y1) in pairwise(points):
        end = min(x1, limit)
        if end > x0:
            area += (end - x0) * (y0 + (y1 - y0) * (end - x0) / (x1 - x0) / 2)
    return (1 + (area - limit**2 / 2) / (limit - limit**2 / 2)) / 2


def mean_loss(rows, loss):
    return sum(weight * loss(score if label else 1 - score) for label, score, weight in rows) / sum(totals(rows))


def normalized_entropy(rows):
    ill, well = totals(rows)
    guessed = [(label, Fraction(ill) / (ill + well), weight) for label, _, weight in rows]
    return mean_loss(rows, math.log) / mean_loss(guessed, math.log)


def with_both_classes(function):
    return lambda rows, **options: function(rows, **options) if all(totals(rows)) else None


OVER_ALL_THRESHOLDS = {
    "roc_auc": with_both_classes(oracle.roc_auc),
    "gini": with_both_classes(lambda rows: 2 * oracle.roc_auc(rows) - 1),
    "ks": with_both_classes(oracle.ks),
    "eer": with_both_classes(eer),
    "average_precision": lambda rows: oracle.average_precision(rows) if totals(rows)[0] else None,
    "brier": lambda rows: mean_loss(rows, lambda right: (1 - right) ** 2),
    "log_loss": lambda rows: mean_loss(rows, lambda right: -math.log(right)),
    "normalized_entropy": with_both_classes(normalized_entropy),
    "oe_ratio": oracle_calibration.oe_ratio,
    "calibration_intercept": with_both_classes(oracle_calibration.intercept),
    "calibration_slope": with_both_classes(oracle_calibration.slope),
    "scaled_brier": with_both_classes(oracle_calibration.scaled_brier),
    "ici": with_both_classes(oracle_calibration.ici),
    "ece": oracle_calibration.ece,
}


def top_table(rows, wanted):
    """Each row is called by the share of its tie that fits."""
    ill, well = totals(rows)
    called = [0, 0]
    for label, score, weight in rows:
        above = sum(w for _, s, w in rows if s > score)
        tied = sum(w for _, s, w in rows if s == score)
        called[label] += weight * min(max(Fraction(wanted - above) / tied, 0), 1)
    return called[1], called[0], well - called[0], ill - called[1]


def best_value(rows, name, options, limit=None):
    sign = -1 if name in LOWER_IS_BETTER else 1
    ill, well = (Fraction(total) / 2 for total in totals(rows))
    candidates = tables(rows)
    if at_table(name, (ill, well, well, ill), **options) is None:
        return None
    if limit:
        other, bound = limit
        if at_table(other, (ill, well, well, ill)) is None:
            return None
        side = -1 if other in LOWER_IS_BETTER else 1
        values = [at_table(other, table) for table in candidates]
        candidates = [t for t, v in zip(candidates, values) if v is not None and side * v >= side * bound]
    values = [value for table in candidates if (value := at_table(name, table, **options)) is not None]
    if not values:
        return WORST.get(name, 0 if sign > 0 else 1) if limit else None
    return sign * max(sign * value for value in values)


def value_of(spelling, rows, threshold, sign=1):
    """`rows` come from `oracle.rows_of`, whose scores are times `sign`. Thresholds are as the user gives them."""
    head, _, where = spelling.partition("@")
    name, _, listed = head.partition(":")
    options = dict(pair.split("=") for pair in listed.split(",") if pair)
    options = {key: text if text.isalpha() else Fraction(text) for key, text in options.items()}
    if name[0] == "f" and name[1].isdigit() and name != "f1":
        name, options = "fbeta", {"beta": Fraction(name[1:])}
    name = ALIASES.get(name, name)
    word, _, number = where.partition("=")
    if name in OVER_ALL_THRESHOLDS:
        if where:
            return partial_auc(rows, word, Fraction(number)) if all(totals(rows)) else None
        return OVER_ALL_THRESHOLDS[name](rows, **options)
    if word in ("", "threshold"):
        threshold = float(number) if number else threshold
        return at_table(name, oracle.cells(rows, sign * threshold), threshold, **options)
    if word in ("k", "top"):
        wanted = Fraction(number) * (sum(totals(rows)) if word == "top" else 1)
        return at_table(name, top_table(rows, wanted), **options)
    return best_value(rows, name, options, None if word == "best" else (ALIASES.get(word, word), Fraction(number)))
