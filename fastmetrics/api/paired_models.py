"""The contest between models that have one score per row, on all rows or in each slice."""

import numpy as np

from fastmetrics.api.contests import Request, Setting, comparison_of
from fastmetrics.api.intervals import settled
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.inference import paired
from fastmetrics.inference.bootstrap import Plan
from fastmetrics.inference.design import Design, Slices, design_of
from fastmetrics.inference.estimates import Question, stacked, unstacked
from fastmetrics.inference.evidence import evidence_of
from fastmetrics.inference.limits import check_resampled_values, check_tests
from fastmetrics.inference.methods import RESAMPLING, choose_method, is_robust
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST, Finding, warn_if_counts, warn_of_shortfalls
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.group_tables import figures_of, group_table, key_columns_of, refuse_taken_names
from fastmetrics.samples.grouped import Grouped
from fastmetrics.typing import OnUndefined

RESULT_COLUMNS = frozenset(
    {"model", "estimate", "low", "high", "first", "second", "pair", "difference", "standard_error", "statistic", "df"}
    | {"p", "p_value", "p_adjusted", "method", "only_first", "only_second"}
)


def compare_whole(
    models: list[Columns],
    thresholds: list[float],
    request: Request,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> Comparison:
    metric = request.metric
    design = design_of(models[0], models[0].labels)
    contest = _hold_contest(models, design, request, thresholds, method, plan)
    estimates = [
        settled(unstacked(estimate)[0], metric, model, threshold, on_undefined)
        for estimate, model, threshold in zip(contest.estimates, models, thresholds)
    ]
    if not warn_if_counts(models[0]) and is_robust(method):
        findings = [Finding(metric, contest.method, estimate.value) for estimate in estimates]
        warn_of_shortfalls(evidence_of(design), findings, paired=True)
    setting = Setting(
        n_omitted=models[0].n_omitted,
        is_robust=is_robust(method),
        have_equal_scores=lambda first, second: _have_equal_scores(models[first], models[second], design.slices),
    )
    return comparison_of(contest._replace(estimates=[stacked([each]) for each in estimates]), request, setting)


def compare_slices(
    models: list[Columns],
    thresholds: list[float],
    request: Request,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> Comparison:
    import pyarrow as pa

    assert models[0].groups is not None
    codes, keys = group_codes(models[0].groups)
    key_columns = key_columns_of(keys)
    refuse_taken_names(key_columns, RESULT_COLUMNS)
    metric = request.metric
    design = design_of(models[0], models[0].labels, Slices(codes, len(keys)))
    contest = _hold_contest(models, design, request, thresholds, method, plan)

    # A slice that is too small for an interval may still have a value.
    estimates = list(contest.estimates)
    for position, (model, threshold) in enumerate(zip(models, thresholds)):
        has_value = ~np.isnan(estimates[position].value)
        if not has_value.all():
            figures = figures_of(Grouped(model, codes, len(keys), threshold), {metric.key: metric})
            table = group_table(keys, figures, model.n_omitted, on_undefined)
            estimates[position] = estimates[position].where(has_value)._replace(value=table[metric.key].to_numpy())

    def contrast(first: int, second: int, question: Question) -> paired.Contrast:
        found = contest.contrast(first, second, question)
        with np.errstate(invalid="ignore"):
            of_values = estimates[first].value - estimates[second].value
        difference = np.where(np.isnan(found.estimate.value), of_values, found.estimate.value)
        return found._replace(estimate=found.estimate._replace(value=difference))

    warn_if_counts(models[0])
    counts_discordant_rows = contest.method in ("mcnemar", "effective_tango")
    setting = Setting(
        n_omitted=models[0].n_omitted,
        is_robust=is_robust(method),
        have_equal_scores=lambda first, second: _have_equal_scores(models[first], models[second], design.slices),
        slices=pa.table(key_columns),
        is_too_small=not counts_discordant_rows and design.people.min(axis=1) < FEWEST_TO_TEST,
    )
    return comparison_of(contest._replace(estimates=estimates, contrast=contrast), request, setting)


def _hold_contest(
    models: list[Columns], design: Design, request: Request, thresholds: list[float], method: str | None, plan: Plan
) -> paired.Contest:
    metric = request.metric
    for model in models:
        metric.check_scale(model.scale)
    chosen = choose_method(method, metric, models[0], paired=True)
    check_tests(len(request.pairs), design.slices.size, are_resampled=chosen in RESAMPLING)
    if chosen in RESAMPLING:
        check_resampled_values(design, len(models), "models", plan)
        own_method = choose_method(method, metric, models[0])
        return paired.by_bootstrap(models, design, metric, thresholds, chosen, own_method, plan)
    if metric.is_auc:
        return paired.by_delong(models, design, metric, chosen, plan.level)
    assert isinstance(metric, Proportion)
    return paired.by_discordance(models, design.slices, metric, thresholds, chosen, plan.level)


def _have_equal_scores(first: Columns, second: Columns, slices: Slices) -> Array:
    return slices.n_rows(first.scores != second.scores) == 0
