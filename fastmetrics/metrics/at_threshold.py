"""The metrics at one threshold. To add one, write its formula and name it in `ThresholdMetrics` below."""

from collections.abc import Callable
from math import inf
from typing import Any, Generic, TypeVar

import numpy as np

from fastmetrics.metrics.definition import (
    BOTH_CLASSES,
    CALLED_NEGATIVE,
    CALLED_POSITIVE,
    NEGATIVES,
    POSITIVES,
    Formula,
    Margin,
    Metric,
    Words,
)

Value = TypeVar("Value")
AT_THRESHOLD: dict[str, Metric] = {}


def share(part: Any, whole: Any) -> Any:
    """`part / whole`, and 0 where `whole` is 0 (as `part` then is)."""
    return part / (whole + (whole == 0))


def _metric(equation: str, **facts: Any) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        AT_THRESHOLD[formula.__name__] = Metric(formula.__name__, equation, formula=formula, **facts)
        return formula

    return register


def _proportion(equation: str, **facts: Any) -> Callable[[Formula], Formula]:
    """For a function that gives the hits and the misses, which intervals need too."""

    def register(parts: Formula) -> Formula:
        def formula(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
            hits, misses = parts(tp, fp, tn, fn)
            return share(hits, hits + misses)

        formula.__name__ = parts.__name__
        return _metric(equation, proportion=parts, **facts)(formula)

    return register


@_proportion(
    "TP / (TP + FN)",
    aliases=("recall", "tpr"),
    needs=(POSITIVES,),
    en=Words(
        "Sensitivity",
        "Of the people who have the condition, the share that the test finds.",
        "Recall = sensitivity = TPR. Those it misses are false negatives: missed diagnoses (漏诊).",
    ),
    zh=Words(
        "敏感性",
        "在真正患病的人中，被检测出来的比例。",
        "召回率 = 敏感性（灵敏度）= 真阳性率（TPR）。没有检出的患者是假阴性，即漏诊。",
    ),
)
def sensitivity(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp, fn


@_proportion(
    "TN / (TN + FP)",
    aliases=("tnr",),
    needs=(NEGATIVES,),
    en=Words(
        "Specificity",
        "Of the people who do not have the condition, the share that the test clears.",
        "Specificity = TNR, and FPR = 1 - specificity. Those it flags are false positives: false diagnoses (误诊).",
    ),
    zh=Words(
        "特异性",
        "在没有患病的人中，被正确排除的比例。",
        "特异性（特异度）= 真阴性率（TNR），假阳性率（FPR）= 1 - 特异性。被误判为患病的人是假阳性，即误诊。",
    ),
)
def specificity(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tn, fp


@_proportion(
    "TP / (TP + FP)",
    aliases=("precision",),
    needs=(CALLED_POSITIVE,),
    en=Words(
        "Positive predictive value",
        "Of the people who test positive, the share who have the condition.",
        "Precision = PPV. PPV and NPV move with prevalence and AUC does not: the rarer the condition, the lower PPV.",
    ),
    zh=Words(
        "阳性预测值",
        "在检测为阳性的人中，真正患病的比例。",
        "精确率 = 阳性预测值（PPV）。阳性预测值和阴性预测值随患病率变化，AUC 则不会：患病率越低，阳性预测值越低。",
    ),
)
def ppv(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp, fp


@_proportion(
    "TN / (TN + FN)",
    needs=(CALLED_NEGATIVE,),
    en=Words(
        "Negative predictive value",
        "Of the people who test negative, the share who are free of the condition.",
        "PPV and NPV move with prevalence and AUC does not: the commoner the condition, the lower NPV.",
    ),
    zh=Words(
        "阴性预测值",
        "在检测为阴性的人中，确实没有患病的比例。",
        "阳性预测值和阴性预测值随患病率变化，AUC 则不会：患病率越高，阴性预测值越低。",
    ),
)
def npv(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tn, fn


@_proportion(
    "(TP + TN) / (TP + FP + TN + FN)",
    en=Words(
        "Accuracy",
        "Of everyone tested, the share whose result is right.",
        "Accuracy is not precision. If the condition is rare, calling everyone negative gives a high accuracy.",
    ),
    zh=Words(
        "准确率",
        "在所有受检者中，结果正确的比例。",
        "准确率不同于精确率。患病率很低时，把所有人判为阴性也能得到很高的准确率。",
    ),
)
def accuracy(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp + tn, fp + fn


@_metric(
    "(sensitivity + specificity) / 2",
    needs=BOTH_CLASSES,
    en=Words(
        "Balanced accuracy",
        "The accuracy that the test would have if half of the people had the condition.",
        "Balanced accuracy = (Youden + 1) / 2.",
    ),
    zh=Words(
        "平衡准确率",
        "假如患者与非患者各占一半，检测会有的准确率。",
        "平衡准确率 = (约登指数 + 1) / 2。",
        "(敏感性 + 特异性) / 2",
    ),
)
def balanced_accuracy(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return (sensitivity(tp, fp, tn, fn) + specificity(tp, fp, tn, fn)) / 2


@_proportion(
    "FP / (FP + TN)",
    better="lower",
    needs=(NEGATIVES,),
    en=Words(
        "False positive rate",
        "Of the people who do not have the condition, the share that the test wrongly flags.",
        "FPR = 1 - specificity. A false positive is a false diagnosis (误诊).",
    ),
    zh=Words("假阳性率", "在没有患病的人中，被误判为阳性的比例。", "假阳性率（误诊率）= 1 - 特异性。假阳性即误诊。"),
)
def fpr(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return fp, tn


@_proportion(
    "FN / (FN + TP)",
    better="lower",
    needs=(POSITIVES,),
    en=Words(
        "False negative rate",
        "Of the people who have the condition, the share that the test misses.",
        "FNR = 1 - sensitivity. A false negative is a missed diagnosis (漏诊).",
    ),
    zh=Words("假阴性率", "在真正患病的人中，没有被检出的比例。", "假阴性率（漏诊率）= 1 - 敏感性。假阴性即漏诊。"),
)
def fnr(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return fn, tp


@_metric(
    "2 TP / (2 TP + FP + FN)",
    needs=(Margin(lambda tp, fp, tn, fn: tp + fp + fn, "no row is positive or predicted positive"),),
    en=Words(
        "F1 score",
        "One number that is high only if the test finds most cases and most of its alarms are true.",
        "F1 is the harmonic mean of precision and recall. It ignores true negatives and moves with prevalence.",
    ),
    zh=Words(
        "F1 分数",
        "只有多数患者被检出、且多数阳性结果属实时，这个数才会高。",
        "F1 是精确率与召回率的调和平均数。它不考虑真阴性，并随患病率变化。",
    ),
)
def f1(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return share(2 * tp, 2 * tp + fp + fn)


@_metric(
    "sensitivity + specificity - 1",
    bounds=(-1.0, 1.0),
    needs=BOTH_CLASSES,
    en=Words(
        "Youden's index",
        "How far the test is above guessing: 0 is a coin toss and 1 is no mistakes.",
        "Youden = sensitivity + specificity - 1 = TPR - FPR. Its maximum is a common choice of cut-point.",
    ),
    zh=Words(
        "约登指数",
        "检测比随机猜测好多少：0 相当于抛硬币，1 表示没有错误。",
        "约登指数 = 敏感性 + 特异性 - 1。常取它最大时的阈值作为截断值。",
        "敏感性 + 特异性 - 1",
    ),
)
def youden(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return sensitivity(tp, fp, tn, fn) + specificity(tp, fp, tn, fn) - 1


@_metric(
    "(TP TN - FP FN) / sqrt((TP + FP) (TP + FN) (TN + FP) (TN + FN))",
    bounds=(-1.0, 1.0),
    needs=(*BOTH_CLASSES, CALLED_POSITIVE, CALLED_NEGATIVE),
    en=Words(
        "Matthews correlation",
        "The correlation between the test's result and the truth: 0 is none and 1 is perfect.",
        "MCC is the phi coefficient of the 2x2 table.",
    ),
    zh=Words("马修斯相关系数", "检测结果与真实情况的相关程度：0 为无关，1 为完全一致。", "MCC 就是四格表的 phi 系数。"),
)
def mcc(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return np.clip(share(tp * tn - fp * fn, np.sqrt((tp + fp) * (tn + fn) * ((tp + fn) * (tn + fp)))), -1, 1)


@_metric(
    "2 (TP TN - FP FN) / ((TP + FP) (FP + TN) + (TP + FN) (FN + TN))",
    bounds=(-1.0, 1.0),
    needs=(Margin(lambda tp, fp, tn, fn: fp + fn + np.minimum(tp, tn), "all labels and predictions are one class"),),
    en=Words(
        "Cohen's kappa",
        "How well the test agrees with the truth, beyond the agreement that chance would give.",
        "Kappa = (accuracy - chance accuracy) / (1 - chance accuracy).",
    ),
    zh=Words(
        "Kappa 系数",
        "扣除偶然一致之后，检测结果与真实情况的一致程度。",
        "Kappa = (准确率 - 偶然一致率) / (1 - 偶然一致率)。",
    ),
)
def kappa(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return share(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


@_metric(
    "sensitivity / (1 - specificity)",
    bounds=(0.0, inf),
    ratio=lambda tp, fp, tn, fn: 1 / tp - 1 / (tp + fn) + 1 / fp - 1 / (fp + tn),
    en=Words(
        "Positive likelihood ratio",
        "How many times likelier a positive result is in someone with the condition than in someone without.",
        "Odds of the condition after a positive result = odds before x LR+.",
    ),
    zh=Words(
        "阳性似然比",
        "患者出现阳性结果的可能性是非患者的多少倍。",
        "阳性结果后的患病比数 = 验前比数 x 阳性似然比。",
        "敏感性 / (1 - 特异性)",
    ),
)
def lr_pos(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp * (fp + tn) / (fp * (tp + fn))


@_metric(
    "(1 - sensitivity) / specificity",
    bounds=(0.0, inf),
    better="lower",
    ratio=lambda tp, fp, tn, fn: 1 / fn - 1 / (tp + fn) + 1 / tn - 1 / (fp + tn),
    en=Words(
        "Negative likelihood ratio",
        "How likely a negative result is in someone with the condition, relative to someone without.",
        "Odds of the condition after a negative result = odds before x LR-.",
    ),
    zh=Words(
        "阴性似然比",
        "患者出现阴性结果的可能性与非患者之比。",
        "阴性结果后的患病比数 = 验前比数 x 阴性似然比。",
        "(1 - 敏感性) / 特异性",
    ),
)
def lr_neg(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return fn * (fp + tn) / (tn * (tp + fn))


@_metric(
    "TP TN / (FP FN)",
    bounds=(0.0, inf),
    ratio=lambda tp, fp, tn, fn: 1 / tp + 1 / fp + 1 / tn + 1 / fn,
    en=Words(
        "Diagnostic odds ratio",
        "The odds of a positive result with the condition, over the odds without it.",
        "DOR = LR+ / LR-.",
    ),
    zh=Words("诊断比值比", "患者出现阳性结果的比数与非患者之比。", "诊断比值比 = 阳性似然比 / 阴性似然比。"),
)
def dor(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp * tn / (fp * fn)


@_metric(
    "PPV / prevalence",
    bounds=(0.0, inf),
    needs=(POSITIVES, CALLED_POSITIVE),
    en=Words(
        "Lift",
        "How many times commoner the condition is among those who test positive than among everyone.",
        "A lift of 1 is no better than picking people at random.",
    ),
    zh=Words(
        "提升度", "阳性者中的患病比例是全体受检者的多少倍。", "提升度为 1 时与随机挑选无异。", "阳性预测值 / 患病率"
    ),
)
def lift(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return share(tp * (tp + fp + tn + fn), (tp + fp) * (tp + fn))


@_metric(
    "sqrt((1 - sensitivity)^2 + (1 - specificity)^2)",
    bounds=(0.0, 2**0.5),
    better="lower",
    needs=BOTH_CLASSES,
    en=Words(
        "Distance to the corner",
        "How far the test is from a perfect one, which sits at the top left of the ROC plot.",
        "Its minimum is a choice of cut-point, often close to Youden's.",
    ),
    zh=Words(
        "到左上角的距离",
        "检测与完美检测（ROC 图的左上角）相距多远。",
        "可取它最小时的阈值作为截断值，通常接近约登截断值。",
        "sqrt((1 - 敏感性)^2 + (1 - 特异性)^2)",
    ),
)
def corner_distance(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return np.hypot(1 - sensitivity(tp, fp, tn, fn), 1 - specificity(tp, fp, tn, fn))


class ThresholdMetrics(Generic[Value]):
    """Gives a result every threshold metric as an attribute. The annotations are for editors and type checkers."""

    sensitivity: Value
    recall: Value
    tpr: Value
    specificity: Value
    tnr: Value
    ppv: Value
    precision: Value
    npv: Value
    accuracy: Value
    balanced_accuracy: Value
    fpr: Value
    fnr: Value
    f1: Value
    youden: Value
    mcc: Value
    kappa: Value
    lr_pos: Value
    lr_neg: Value
    dor: Value
    lift: Value
    corner_distance: Value

    def _metric(self, metric: Metric, name: str) -> Value:
        raise NotImplementedError


def _attribute(metric: Metric, name: str) -> property:
    return property(lambda result: result._metric(metric, name), doc=f"{metric.en.meaning} {metric.equation}.")


for _each in AT_THRESHOLD.values():
    for _name in (_each.name, *_each.aliases):
        setattr(ThresholdMetrics, _name, _attribute(_each, _name))
