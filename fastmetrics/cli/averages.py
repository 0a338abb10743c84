"""What `--average` and `--per` make of `evaluate` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fastmetrics.analysis.measuring import measure
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import read_cutoff_number
from fastmetrics.cli.output import Part
from fastmetrics.cli.slices import table_section
from fastmetrics.cli.study import Study
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, Worded
from fastmetrics.metrics.metric import Metric, needing_queries
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.metrics.undefined import IN_TABLE
from fastmetrics.results.display import Section

if TYPE_CHECKING:
    from fastmetrics.files.averaged import AveragedFile

OF_DECISIONS = read_metrics(["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc", "kappa"])
OF_SCORES = read_metrics(["roc_auc", "average_precision"])
OF_QUERIES = read_metrics(["ndcg", "ndcg@k=10", "mrr"])
BY_CLASS = ("precision", "recall", "f1", *OF_SCORES)


@dataclass(frozen=True)
class Averaging:
    average: options.Mean | None
    classes: Sequence[str] | None
    per: str | None

    def is_asked_for(self, metrics: Mapping[str, Metric]) -> bool:
        if self.classes and self.average is None:
            raise InputError("--classes goes with --average; add it, or leave --classes out.")
        if self.average is None and self.per is None and (of_queries := needing_queries(metrics)):
            raise InputError(f"{of_queries} judges the ranking within each query; name their column with --per.")
        return self.average is not None or self.per is not None

    def open(
        self,
        study: Study,
        scores: Sequence[str],
        ways: Sequence[options.Way] | None,
        by: Sequence[str],
        cluster: str | None,
        metrics: Mapping[str, Metric],
    ) -> "AveragedFile":
        from fastmetrics.files.averaged import AveragedFile

        of_two = {"--rest": study.rest, "--levels": study.levels, "--test-positive": study.test_positive}
        for flag, value in (
            of_two | {"--test-negative": study.test_negative, "--indeterminate": study.indeterminate}
        ).items():
            if value:
                raise InputError(f"{flag} does not go with --average or --per; leave it out.")
        request, models, piped = study.with_patterns(scores, ways, by, cluster, self.per)
        with output.busy(f"Reading {request.path.name}"):
            classes = options.listed(self.classes)
            return AveragedFile(request, models, classes, self.per, needing_queries(metrics), piped)

    def data(
        self, file: "AveragedFile", typed: Mapping[str, str], for_inference: bool, by_slice: bool = False
    ) -> tuple[Data, int]:
        """As `AveragedFile.data`, given each score's threshold as it was typed."""
        thresholds = {name: read_cutoff_number(text, name) for name, text in typed.items()}
        data, n_without_group = file.data(self.average and self.average.value, thresholds, for_inference, by_slice)
        return replace(data, on_undefined=IN_TABLE), n_without_group

    def settings(self) -> dict[str, Any]:
        return {"average": self.average and self.average.value} | ({} if self.per is None else {"per": self.per})

    def title(self, subject: str) -> Worded:
        if self.per is not None:
            return Worded("{subject}: the mean over {per!r}", subject=subject, per=self.per)
        return Worded("{subject}: {average} average", subject=subject, average=Worded(str(self.average)))


def usual_metrics(data: Data) -> dict[str, Metric]:
    """Of classes. Scores that are neither probabilities nor logits have only their decisions judged."""
    labelled = data.model
    has_areas = not labelled.is_predicted and (labelled.from_logits or labelled.holds_probabilities())
    return (OF_SCORES if has_areas else {}) | OF_DECISIONS


def overall(data: Data, metrics: Mapping[str, Metric], averaging: Averaging, score: str) -> Part:
    values = measure(data, metrics)
    rows = data.rows
    sizes = {"n_rows": rows.n_people, "n_omitted": rows.n_omitted}
    counts = {"rows": rows.n_people} | ({"rows omitted": rows.n_omitted} if rows.n_omitted else {})
    shown = [(Worded(key), value) for key, value in (counts | values).items()]
    section = Section(averaging.title(Worded("Evaluation of {score!r}", score=score)), (), shown)
    return Part({"score": score} | averaging.settings() | sizes | values, [section])


def by_class(data: Data, metrics: Mapping[str, Metric]) -> Part:
    table = tabulate(data, {key: metrics[key] for key in BY_CLASS if key in metrics}).table
    return Part({"classes": table.to_pylist()}, [table_section(Worded("By class"), table, 1)])
