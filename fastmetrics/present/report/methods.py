"""The sentences that name the methods which a report's results really used."""

from collections.abc import Mapping, Sequence

from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.numerals import count
from fastmetrics.results.intervals import Interval

BOOTSTRAPS = {
    "bootstrap": ("the percentile bootstrap", "百分位 Bootstrap 法"),
    "bca": ("the bias-corrected and accelerated (BCa) bootstrap", "偏差校正加速（BCa）Bootstrap 法"),
    "widened_bootstrap": ("a bootstrap widened for small samples", "针对小样本加宽的 Bootstrap 法"),
    "bias_corrected_bootstrap": ("a bootstrap corrected for its bias", "经偏差校正的 Bootstrap 法"),
}
INTERVALS = BOOTSTRAPS | {
    "delong": ("DeLong's method", "DeLong 法"),
    "logit": ("the logit method", "logit 法"),
    "newcombe": ("Newcombe's score method", "Newcombe 得分法"),
    "wilson": ("Wilson's method", "Wilson 法"),
    "effective_wilson": ("Wilson's method at the effective sample size", "基于有效样本量的 Wilson 法"),
    "exact": ("Clopper and Pearson's exact method", "Clopper-Pearson 精确法"),
    "log": ("the log method", "对数法"),
    "score": ("the score method", "得分法"),
}
KOOPMAN = {"score": ("Koopman's score method", "Koopman 得分法")}
OWN_NAMES = {
    "roc_auc": {
        "logit": ("DeLong's variance on the logit scale, with Student's t", "logit 尺度上的 DeLong 方差，结合 t 分布")
    },
    "youden": {"score": ("Miettinen and Nurminen's score method", "Miettinen-Nurminen 得分法")},
    "f1": {"score": ("Wilson's score method, transformed", "经变换的 Wilson 得分法")},
    **dict.fromkeys(("lr_pos", "lr_neg", "ppv", "npv"), KOOPMAN),
}
"""By metric, since one name of a method may stand for a different formula in each."""
TESTS = BOOTSTRAPS | {
    "delong": ("DeLong's paired test", "配对 DeLong 检验"),
    "delong_t": ("DeLong's paired test with Student's t", "基于 t 分布的配对 DeLong 检验"),
    "mcnemar": ("McNemar's test", "McNemar 检验"),
    "tango": ("Tango's score test", "Tango 得分检验"),
    "score": ("Tango's score test", "Tango 得分检验"),
    "effective_tango": ("Tango's score test at the effective sample size", "基于有效样本量的 Tango 得分检验"),
}


def methods_used(
    intervals: Mapping[str, Mapping[str, Interval]],
    tests: Sequence[tuple[str, str]],
    resamples: Sequence[int],
    analysis: Analysis,
) -> list[str]:
    """`intervals` is by score and then by metric. `tests` holds the metric and the method of each comparison."""
    say = analysis.say
    comma = say("comma")
    served: dict[str, list[str]] = {}
    for (metric, title), scores_by_method in _scores_by_method(intervals, analysis).items():
        for method, scores in scores_by_method.items():
            subject = title
            if len(scores_by_method) > 1:
                subject = say("of_scores", metric=subject, scores=comma.join(scores))
            served.setdefault(_interval_in_words(method, metric, analysis.lang), []).append(subject)

    sentences = [say("intervals_by", metrics=comma.join(each), method=method) for method, each in served.items()]
    for metric, method in dict.fromkeys(tests):
        test = _in_words(method, TESTS, analysis.lang)
        sentences.append(say("compared_by", metric=say(f"name_{metric}"), method=test))
    if tests:
        sentences.append(say("holm"))
    used = {found.method for of_score in intervals.values() for found in of_score.values()}
    used |= {method for _, method in tests}
    if any(method == "bca" or method.endswith("bootstrap") for method in used):
        sentences.append(say("resamples", resamples=" / ".join(map(count, resamples)), seed=analysis.seed))
    return sentences


def group_methods(methods: Mapping[str, str], analysis: Analysis) -> list[str]:
    """`methods` lists, by metric, those that its groups took."""
    sentences = []
    for metric, listed in methods.items():
        in_words = [_interval_in_words(method, metric, analysis.lang) for method in listed.split(", ")]
        method = analysis.say("semicolon").join(in_words)
        sentences.append(analysis.say("intervals_by", metrics=analysis.title(metric), method=method))
    return [" ".join(sentences)]


def _interval_in_words(method: str, metric: str, lang: str) -> str:
    return _in_words(method, INTERVALS | OWN_NAMES.get(read_metric(metric).name, {}), lang)


def _scores_by_method(
    intervals: Mapping[str, Mapping[str, Interval]], analysis: Analysis
) -> dict[tuple[str, str], dict[str, list[str]]]:
    """By each metric and its title. Youden's index at its maximum is a quantity of its own."""
    scores: dict[tuple[str, str], dict[str, list[str]]] = {}
    for score, of_score in intervals.items():
        for metric, found in of_score.items():
            title = analysis.say("best_youden") if found.metric == "youden@best" else analysis.title(metric)
            scores.setdefault((metric, title), {}).setdefault(found.method, []).append(score)
    return scores


def _in_words(method: str, names: Mapping[str, tuple[str, str]], lang: str) -> str:
    """A method without words of its own goes by the name that results give it."""
    return names[method][lang == "zh"] if method in names else method
