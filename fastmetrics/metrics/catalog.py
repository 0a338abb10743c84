"""Every metric by name. Those over all thresholds are declared here, those at a threshold in `at_threshold.py`."""

import difflib
from collections.abc import Iterable
from math import inf

from fastmetrics.errors import InputError
from fastmetrics.metrics.at_threshold import AT_THRESHOLD
from fastmetrics.metrics.definition import BOTH_CLASSES, POSITIVES, Metric, Words

ROC_AUC = Metric(
    "roc_auc",
    "(pairs in the right order + tied pairs / 2) / (positives x negatives)",
    Words(
        "Area under the ROC curve",
        "The chance that someone with the condition scores as more suspect than someone without: 0.5 is guessing.",
        "AUC is the Mann-Whitney U over all pairs, or C statistic. PPV and NPV move with prevalence and AUC does not.",
    ),
    Words(
        "ROC 曲线下面积",
        "随机取一名患者和一名非患者，患者的得分更可疑的概率：0.5 相当于随机猜测。",
        "AUC 即 C 统计量，等于 Mann-Whitney U 除以配对总数。阳性预测值和阴性预测值随患病率变化，AUC 则不会。",
        "(顺序正确的配对数 + 得分相同的配对数 / 2) / (阳性数 x 阴性数)",
    ),
    needs=BOTH_CLASSES,
)
AVERAGE_PRECISION = Metric(
    "average_precision",
    "sum over thresholds of (rise in recall x precision)",
    Words(
        "Average precision",
        "The typical share of true alarms, as the threshold is loosened until every case is found.",
        "It is the area under the stepped precision-recall curve. Guessing gives the prevalence.",
    ),
    Words(
        "平均精确率",
        "逐步放宽阈值直到检出全部患者，这一过程中阳性结果属实的平均比例。",
        "它是阶梯状精确率-召回率曲线下的面积。随机猜测时等于患病率。",
        "各阈值处 (召回率的增量 x 精确率) 之和",
    ),
    aliases=("auprc",),
    needs=(POSITIVES,),
)
KS = Metric(
    "ks",
    "largest |TPR - FPR| over thresholds",
    Words(
        "Kolmogorov-Smirnov statistic",
        "The widest gap that any threshold opens between people with and without the condition.",
        "KS is the largest Youden's index, unless the scores do better when read backwards.",
    ),
    Words(
        "KS 统计量",
        "任一阈值能在患者与非患者之间拉开的最大差距。",
        "除非得分反过来解读效果更好，KS 就等于最大约登指数。",
        "各阈值处 |TPR - FPR| 的最大值",
    ),
    needs=BOTH_CLASSES,
)
GINI = Metric(
    "gini",
    "2 AUC - 1",
    Words("Gini coefficient", "AUC rescaled so that 0 is guessing and 1 is perfect.", "Gini = Somers' D = 2 AUC - 1."),
    Words("基尼系数", "把 AUC 换算成 0 为随机猜测、1 为完美的尺度。", "基尼系数 = Somers' D = 2 AUC - 1。"),
    bounds=(-1.0, 1.0),
    needs=BOTH_CLASSES,
)
BRIER = Metric(
    "brier",
    "mean of (probability - outcome)^2",
    Words(
        "Brier score",
        "How far the predicted probabilities are from what happened, on average: 0 is perfect.",
        "It judges calibration as well as ranking. Always answering 0.5 gives 0.25.",
    ),
    Words(
        "Brier 分数",
        "预测概率与实际结局平均相差多少：0 为完美。",
        "它同时评价校准度和区分度。一律预测 0.5 时为 0.25。",
        "(概率 - 结局)^2 的平均值",
    ),
    better="lower",
)
LOG_LOSS = Metric(
    "log_loss",
    "mean of -ln(probability given to the outcome)",
    Words(
        "Log loss",
        "How surprised the model is by what happened; confident mistakes cost the most.",
        "Log loss = binary cross-entropy. Always answering 0.5 gives 0.693.",
    ),
    Words(
        "对数损失",
        "实际结局让模型有多意外；越自信的错误代价越大。",
        "对数损失即二元交叉熵。一律预测 0.5 时为 0.693。",
        "-ln(赋予实际结局的概率) 的平均值",
    ),
    bounds=(0.0, inf),
    better="lower",
)

LOSSES = (BRIER, LOG_LOSS)
METRICS = (ROC_AUC, AVERAGE_PRECISION, KS, GINI, *LOSSES, *AT_THRESHOLD.values())
BY_NAME = {name: metric for metric in METRICS for name in (metric.name, *metric.aliases)}


def find(name: object) -> Metric:
    if isinstance(name, str) and name in BY_NAME:
        return BY_NAME[name]
    nearest = difflib.get_close_matches(str(name).lower(), BY_NAME, n=1, cutoff=0.5)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"There is no metric {name!r}.{suggestion} The metrics are {', '.join(BY_NAME)}.")


def find_at_threshold(name: object) -> Metric:
    metric = find(name)
    if metric.formula is None:
        raise InputError(f"{name!r} is taken over all thresholds; name one of {', '.join(AT_THRESHOLD)}.")
    return metric


def names_in(metrics: str | Iterable[str]) -> list[str]:
    """One name or several, each known and given once."""
    names = list(metrics) if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    for name in names:
        find(name)
    return list(dict.fromkeys(names))
