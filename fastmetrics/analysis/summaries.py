"""The table of `summary`: a row for each marker in each cohort."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.analysis.markers import AT_THRESHOLD, Marker, Origin
from fastmetrics.analysis.measuring import ROC_AUC
from fastmetrics.analysis.studies import cut, judge_markers, lacking_in
from fastmetrics.analysis.subgroups import tests_of_groups, with_keys
from fastmetrics.data.cohorts import Cohort
from fastmetrics.data.groups import as_column, n_clusters
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_fraction
from fastmetrics.errors import for_each_score
from fastmetrics.inference.methods import refuse_if_unused
from fastmetrics.inference.optimism import Optimism
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.differences import Omnibus
from fastmetrics.results.group_tables import refuse_taken_names
from fastmetrics.results.rounding import as_rule

if TYPE_CHECKING:
    import pyarrow as pa

SETTINGS = b"fastmetrics.summary"
"""In the table's metadata, as JSON: what its notes must say."""


class Summary(NamedTuple):
    markers: list[tuple[Cohort, Any, Marker]]
    """Each with its cohort and its name."""
    tests: dict[Any, Omnibus]
    """By marker, that its AUC is the same in all groups."""
    prevalence: float | None
    level: float
    is_derived: bool
    n_without_group: int
    lacking: list[tuple[Any, float]]

    def rows(self) -> list[dict[str, Any]]:
        rows = [{"score": name} | _figures_of(marker) for _, name, marker in self.markers]
        refuse_taken_names(self.markers[0][0].keys, rows[0])
        return [{**cohort.keys, **row} for (cohort, _, _), row in zip(self.markers, rows)]

    def table(self, by: Sequence[str] = (), cluster: str | None = None, unit: str | None = None) -> "pa.Table":
        """The arguments are the user's words for the groups, the clusters and the rows."""
        import pyarrow as pa

        rows = self.rows()
        keys = self.markers[0][0].keys
        settings = {
            "columns": list(rows[0]),
            "rows": {
                row_key([*cohort.keys.values(), name]): _described(marker) for cohort, name, marker in self.markers
            },
            "confidence_level": self.level,
            "prevalence": None if self.prevalence is None else float(self.prevalence),
            "clustered": "n_clusters" in rows[0],
            "weighted": any(isinstance(row["n_pos"], float) for row in rows),
            "by": list(by),
            "cluster": cluster,
            "unit": unit,
            "derived_on": self.markers[0][0].name if self.is_derived else None,
            "n_without_group": self.n_without_group,
            "lacking": self.lacking,
            "tests": {str(name): test.to_dict() for name, test in self.tests.items()},
        }
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
        kind = str if any(isinstance(each, str) for each in columns["threshold"]) else float
        columns["threshold"] = [None if each is None else kind(each) for each in columns["threshold"]]
        if any(marker.is_combination for _, _, marker in self.markers):
            columns["score"] = list(map(str, columns["score"]))
        columns |= {key: as_column(columns[key]) for key in keys}
        return pa.table(columns, metadata={SETTINGS: json.dumps(settings)})


def row_key(keys: Sequence[Any]) -> str:
    """Of a row's groups and marker, in the settings."""
    return "\t".join(map(str, keys))


def summarise(whole: Cohort, prevalence: float | None, plan: Plan, derive_on: Any, ways: Sequence[Origin]) -> Summary:
    metrics = _metrics(prevalence)
    refuse_if_unused(plan.method, whole.rows, metrics.values())
    cohorts = cut(whole, derive_on)
    is_derived = derive_on is not None and any(each.origin == "youden" for each in cohorts[0].cutoffs.values())
    markers = [
        (study.cohort, name, marker)
        for study in cohorts
        for name, marker in judge_markers(study, metrics, plan, ways).items()
    ]
    tests = _tests_of_aucs(whole, plan) if len(cohorts) > 1 else {}
    lacking = lacking_in([study.cohort for study in cohorts])
    return Summary(markers, tests, prevalence, plan.level, is_derived, whole.n_without_group, lacking)


def _metrics(prevalence: float | None) -> dict[str, Metric]:
    spellings = {name: name for name in ("roc_auc", *AT_THRESHOLD)}
    if prevalence is not None:
        share = read_fraction(prevalence, "prevalence")
        spellings |= {name: f"{name}:prevalence={share!r}" for name in ("ppv", "npv")}
    return {name: read_metric(spelling) for name, spelling in spellings.items()}


def _tests_of_aucs(whole: Cohort, plan: Plan) -> dict[Any, Omnibus]:
    def test(name: Any) -> Omnibus | None:
        grouped, _ = with_keys({name: whole.models[name]})
        return tests_of_groups(Data.of(grouped[name], None, "nan"), {"roc_auc": ROC_AUC}, plan).get("roc_auc")

    return {name: found for name, found in for_each_score(whole.models, test).items() if found is not None}


def _figures_of(marker: Marker) -> dict[str, Any]:
    def with_ends(name: str) -> dict[str, float]:
        found = marker.intervals[name]
        return {name: found.estimate, f"{name}_low": found.low, f"{name}_high": found.high}

    columns = marker.columns
    row: dict[str, Any] = dict(zip(("n_pos", "n_neg"), marker.class_sizes), n_omitted=columns.n_omitted)
    row |= with_ends("roc_auc")
    row["p_value"] = marker.p_value
    row["threshold"] = None if marker.is_combination else columns.scale.spelled(marker.cutoff.value)
    for name in AT_THRESHOLD:
        row |= with_ends(name)
    row |= {f"{rate}_optimism": fall for rate, fall in (marker.optimism or Optimism())._asdict().items()}
    if columns.clusters is not None:
        row["n_clusters"] = n_clusters(columns.clusters)
    if marker.indeterminate is not None:
        row |= dict(zip(("n_pos_indeterminate", "n_neg_indeterminate"), marker.indeterminate))
        row |= {f"{rate}_worst": value for rate, value in marker.worst_case.items()}
    return row


def _described(marker: Marker) -> dict[str, Any]:
    value, origin, text = marker.cutoff
    scale = marker.columns.scale
    is_only_positive = scale.is_qualitative and value == (scale.direction == "higher")
    return {
        "rule": text if is_only_positive else as_rule(text, scale, gap=""),
        "origin": origin,
        "is_chosen": marker.optimism is not None,
        "methods": {name: interval.method for name, interval in marker.intervals.items()},
        "test": marker.test,
        "n_rows": marker.columns.n_people,
    }
