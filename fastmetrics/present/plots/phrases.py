"""The plots' own words in Chinese. The titles of metrics are with the metrics."""

from fastmetrics.results.display import visible

CHINESE = {
    "1 − Specificity": "1 − 特异度",
    "Sensitivity": "灵敏度",
    "Recall (sensitivity)": "召回率（灵敏度）",
    "Precision (PPV)": "精确率（阳性预测值）",
    "False positive rate": "假阳性率",
    "False negative rate": "假阴性率",
    "Share of rows called positive": "判为阳性的比例",
    "Share of positives captured": "阳性捕获率",
    "Chance": "随机猜测",
    "Perfect model": "完美模型",
    "Threshold": "截断值",
    "Cut-off": "截断值",
    "TP": "真阳性",
    "FP": "假阳性",
    "FN": "假阴性",
    "TN": "真阴性",
    "AP": "平均精确率",
    "EER": "等错误率",
    "Value": "数值",
    "Difference": "差值",
    "Positive / negative": "阳性 / 阴性",
    "CI": "置信区间",
    "Predicted probability": "预测概率",
    "Observed rate": "实际发生率",
    "Score": "指标值",
    "Share of the outcome's rows": "占该结局的比例",
    "Threshold probability": "阈值概率",
    "Net benefit": "净获益",
    "Treat all": "全部干预",
    "Treat none": "均不干预",
    "Model": "模型",
    "score": "指标",
    "Predicted": "预测",
    "Actual": "实际",
    "Positive": "阳性",
    "Negative": "阴性",
    "Mean rank": "平均秩次",
    "baseline": "基线",
    "A bar joins models of which no pair differs at {alpha}.": "横线连接的模型两两之间均无显著差异（α = {alpha}）。",
    "A filled dot differs from the baseline at {alpha}. No other pair was tested.": (
        "实心点表示与基线有显著差异（α = {alpha}）。其余模型之间未作检验。"
    ),
    "Wilcoxon's test over {datasets:,} data set(s), with Holm's adjustment.": (
        "基于 {datasets:,} 个数据集的 Wilcoxon 检验，经 Holm 校正。"
    ),
    "Too few data sets: no adjusted p can reach {alpha}, whatever the results.": (
        "数据集太少：无论结果如何，校正后的 p 值都达不到 {alpha}。"
    ),
}


def say(text: str, lang: str) -> str:
    return CHINESE.get(text, text) if lang == "zh" else text


def drawable(text: str) -> str:
    """Text that holds a user's names. It may break its lines, but must not turn round the numbers beside it."""
    return visible(text, keep="\n")


def series_label(name: str, detail: str) -> str:
    """Either part may be empty."""
    return ": ".join(part for part in (name, detail) if part)
