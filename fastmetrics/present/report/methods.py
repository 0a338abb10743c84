"""The sentences that name the methods which a report's results really used."""

from collections.abc import Callable, Mapping

from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.report.phrases import say
from fastmetrics.results.intervals import Interval

BOOTSTRAPS = {
    "bootstrap": ("the percentile bootstrap", "百分位自助法"),
    "bca": ("the bias-corrected and accelerated (BCa) bootstrap", "偏差校正加速（BCa）自助法"),
    "widened_bootstrap": ("a bootstrap widened for small samples", "针对小样本加宽的自助法"),
    "bias_corrected_bootstrap": ("a bootstrap corrected for its bias", "经偏差校正的自助法"),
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
    "effective_tango": ("Tango's score test at the effective sample size", "基于有效样本量的 Tango 得分检验"),
}


def methods_used(
    intervals: Mapping[str, Mapping[str, Interval]],
    test: str | None,
    title: Callable[[str], str],
    resampling: Mapping[str, object],
    lang: str,
) -> list[str]:
    """`intervals` is by score and then by metric. `test` is the method of the comparison, if there is one."""
    comma = say(lang, "comma")
    served: dict[str, list[str]] = {}
    for metric in next(iter(intervals.values())):
        names = INTERVALS | OWN_NAMES.get(read_metric(metric).name, {})
        scores_by_method = _scores_by_method(intervals, metric)
        for method, scores in scores_by_method.items():
            subject = title(metric)
            if len(scores_by_method) > 1:
                subject = say(lang, "of_scores", metric=subject, scores=comma.join(scores))
            served.setdefault(_in_words(method, names, lang), []).append(subject)

    sentences = [say(lang, "intervals_by", metrics=comma.join(each), method=method) for method, each in served.items()]
    if test is not None:
        sentences += [say(lang, "compared_by", method=_in_words(test, TESTS, lang)), say(lang, "holm")]
    used = {found.method for of_score in intervals.values() for found in of_score.values()} | {test or ""}
    if any(method == "bca" or method.endswith("bootstrap") for method in used):
        sentences.append(say(lang, "resamples", **resampling))
    return sentences


def _scores_by_method(intervals: Mapping[str, Mapping[str, Interval]], metric: str) -> dict[str, list[str]]:
    scores: dict[str, list[str]] = {}
    for score, of_score in intervals.items():
        scores.setdefault(of_score[metric].method, []).append(score)
    return scores


def _in_words(method: str, names: Mapping[str, tuple[str, str]], lang: str) -> str:
    """A method without words of its own goes by the name that results give it."""
    return names[method][lang == "zh"] if method in names else method
