"""`fastmetrics compare`."""

from collections.abc import Mapping
from typing import Annotated

from typer import Option

from fastmetrics.api.studies import compare_models
from fastmetrics.cli import options, output
from fastmetrics.cli.hints import hint_if_backwards, hint_if_outside
from fastmetrics.cli.study import Study, read_scores
from fastmetrics.errors import InputError, warn
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.display import Section
from fastmetrics.typing import Direction

EXAMPLE = "compare study.csv --label status --score old --score new --positive ill"


def compare(
    study: Study,
    score: options.Scores,
    metric: Annotated[
        str, Option(metavar="M", help="Such as f2 or recall@fpr=0.01; see fastmetrics explain.")
    ] = "roc_auc",
    threshold: options.Thresholds = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    direction: options.Directions = None,
) -> None:
    """Rank several scores on the same rows, and test their differences."""
    if len(score) < 2:
        raise InputError("compare needs two scores or more; repeat --score.")
    wanted = read_metric(metric)
    thresholds = options.thresholds_per_score(threshold or [0.5], score)
    if not wanted.uses_call_threshold:
        thresholds = {}
        if threshold:
            warn(f"--threshold has no effect on {metric}; name a threshold metric without an @ with --metric.")

    with study.opened(score, direction) as reader:
        models = read_scores(reader)
        hint_if_outside(thresholds, models)
        result = compare_models(models, metric, thresholds, seed, output.shows_progress())

    directions = {name: columns.scale.direction for name, columns in models.items()}
    values = result.to_dict()
    if as_json:
        output.show_json(values | {"directions": directions, "thresholds": thresholds})
    else:
        output.show([*result._sections(), _rules(directions, thresholds)])
    if wanted == RocAuc():
        for row in values["models"]:
            hint_if_backwards(row["estimate"], row["model"])


def _rules(directions: Mapping[str, Direction], thresholds: Mapping[str, float]) -> Section:
    """Shows which option went with which score."""
    title = "How each score is read"
    if not thresholds:
        return Section(title, ("score", "direction"), list(directions.items()))
    rows = [(name, direction, str(thresholds[name])) for name, direction in directions.items()]
    return Section(title, ("score", "direction", "threshold"), rows)
