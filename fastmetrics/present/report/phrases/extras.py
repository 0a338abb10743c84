"""The sentences on risks and subgroups."""

PHRASES = {
    "calibration": ("Calibration", "校准度"),
    "calibration_note": (
        "Risks that can be taken at their word have a ratio of observed to expected of 1, an intercept of 0 and a "
        "slope of 1. These figures are for this sample, and do not hold if cases and controls were recruited "
        "separately.",
        "预测风险准确时，实际与预期之比为 1，截距为 0，斜率为 1。这些结果针对本样本，不适用于病例对照样本。",
    ),
    "certain_rows": (
        "Risks of exactly 0 or 1 have no logit, so the logistic fits cannot use those rows.",
        "恰为 0 或 1 的风险没有 logit 值，logistic 拟合无法使用这些行。",
    ),
    "calibration_method": (
        "Calibration is by logistic regression on the logit of the risk.",
        "校准度由对风险的 logit 值作 logistic 回归得到。",
    ),
    "decision": ("Decision curve", "决策曲线"),
    "decision_note": (
        "A model helps at the threshold probabilities where its net benefit is above those of treating all and "
        "treating none.",
        "在某一阈概率下，若模型的净获益高于全部干预和均不干预，则使用该模型有益。",
    ),
    "decision_prevalence": ("Net benefit is at the prevalence given.", "净获益按指定的患病率计算。"),
    "risk_pictures": ("Calibration curve and distributions of risk", "校准曲线与风险分布"),
    "risk_pictures_note": (
        "Accurate risks follow the diagonal. The less the two distributions overlap, the better the risks tell "
        "people apart.",
        "预测风险准确时，曲线贴近对角线。两个分布重叠越少，区分能力越好。",
    ),
    "subgroups": ("Subgroups", "亚组分析"),
    "no_value": ("(missing)", "（缺失）"),
    "subgroups_note": (
        "All subgroups use the cut-off above. The 95% intervals are not adjusted for their number, and differences "
        "between subgroups are not tested.",
        "各亚组均采用上述截断值。95% 置信区间未按亚组个数校正，亚组之间的差异未作检验。",
    ),
    "small_groups": (
        "Fewer than {few} with or without the condition, so these figures say little: {groups}.",
        "以下亚组的患病或未患病者不足 {few} 例，结果参考价值有限：{groups}。",
    ),
}
