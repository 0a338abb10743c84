"""The report's sentences, each in English and in Chinese. What a metric means comes from the catalog."""

PHRASES = {
    "title": ("Diagnostic accuracy report", "诊断准确性报告"),
    "intro": (
        "{file}: {rows} people, {pos} with the condition ({label} = {positive}) and {neg} without.",
        "{file}：共 {rows} 人，其中患病（{label} = {positive}）{pos} 人，未患病 {neg} 人。",
    ),
    "intro_weighted": (
        "{file}: {rows} rows. By weight, {pos} have the condition ({label} = {positive}) and {neg} do not.",
        "{file}：共 {rows} 行。加权后，患病（{label} = {positive}）{pos}，未患病 {neg}。",
    ),
    "summary": ("In plain words", "通俗解读"),
    "rule_higher": (
        "The test is positive when {score} is {threshold} or more.",
        "{score} 大于或等于 {threshold} 时判为阳性。",
    ),
    "rule_lower": (
        "The test is positive when {score} is {threshold} or less.",
        "{score} 小于或等于 {threshold} 时判为阳性。",
    ),
    "chosen": (
        "No threshold was given, so this is the one with the best Youden's index in these data.",
        "由于没有指定阈值，这里采用本数据中约登指数最大的阈值。",
    ),
    "sensitivity": (
        "Of 100 people with the condition, the test finds {hit} and misses {miss}.",
        "每 100 名患者中，检测能发现 {hit} 人，漏诊 {miss} 人。",
    ),
    "specificity": (
        "Of 100 people without it, the test clears {hit} and wrongly flags {miss}.",
        "每 100 名未患病者中，检测能正确排除 {hit} 人，误诊 {miss} 人。",
    ),
    "ppv": ("Of 100 people who test positive, {hit} have the condition.", "每 100 名检测阳性者中，{hit} 人确实患病。"),
    "npv": ("Of 100 people who test negative, {hit} are free of it.", "每 100 名检测阴性者中，{hit} 人确实没有患病。"),
    "prevalence": (
        "What a result means depends on how common the condition is: {prevalence} here. Where it is rarer, more of the "
        "positive results are false.",
        "结果的含义取决于患病率（本数据为 {prevalence}）。患病率越低，阳性结果中假阳性的比例越高。",
    ),
    "backwards": (
        "The AUC is well under 0.5: check which label is positive, and whether low scores point to the condition.",
        "AUC 明显低于 0.5：请核对哪个标签代表阳性，以及是否得分越低越提示患病。",
    ),
    "table": ("The 2×2 table", "四格表"),
    "test_pos": ("Test positive", "检测阳性"),
    "test_neg": ("Test negative", "检测阴性"),
    "with": ("With the condition", "患病"),
    "without": ("Without the condition", "未患病"),
    "total": ("Total", "合计"),
    "tp": ("found", "真阳性"),
    "fn": ("missed", "假阴性（漏诊）"),
    "fp": ("false alarms", "假阳性（误诊）"),
    "tn": ("cleared", "真阴性"),
    "metrics": ("Metrics", "评价指标"),
    "metric": ("Metric", "指标"),
    "estimate": ("Estimate", "估计值"),
    "interval": ("95% interval", "95% 置信区间"),
    "to": ("{low} to {high}", "{low} ～ {high}"),
    "no_interval": ("not available", "无法估计"),
    "no_test": ("not testable", "无法检验"),
    "no_test_note": (
        "A difference is not testable where these data show no variation in it, as when both scores are perfect. More "
        "people are needed.",
        "若某项差异在本数据中没有任何变异（例如两项得分都完全正确），则无法检验，需要更多样本。",
    ),
    "meaning": ("Meaning", "含义"),
    "curves": ("ROC and precision-recall curves", "ROC 曲线与精确率-召回率曲线"),
    "curves_note": (
        "Each point is one threshold, and a dot marks the one reported. The dashed grey lines show guessing.",
        "曲线上的每个点对应一个阈值，圆点是本报告采用的阈值。灰色虚线表示随机猜测。",
    ),
    "slider": ("Try another threshold", "试试其他阈值"),
    "threshold": ("Threshold", "阈值"),
    "thresholds": ("Threshold table", "阈值表"),
    "marks": ("Shaded: the threshold reported. ★ Best Youden's index.", "底色行：本报告采用的阈值。★ 约登指数最大。"),
    "flatters": (
        "A cut-point chosen on the same data flatters the test: expect it to do less well in new people, and confirm "
        "it on new data.",
        "在同一份数据上选出的截断值会高估检测的表现：用于新的人群时效果通常会差一些，应当用新数据加以验证。",
    ),
    "comparison": ("Comparison of the scores", "各项得分的比较"),
    "pair": ("Pair", "比较"),
    "difference": ("Difference in AUC", "AUC 之差"),
    "p": ("p, adjusted", "校正后的 p 值"),
    "comparison_note": (
        "A small p says that chance alone would rarely give such a difference. A large p does not show that two "
        "scores are equally good.",
        "p 值小，说明这样的差异很少会仅由偶然造成。p 值大，并不能说明两项得分同样好。",
    ),
    "methods": ("Methods", "方法"),
    "omitted": ("Rows left out for a missing value: {omitted}.", "因有缺失值而排除的行数：{omitted}。"),
    "areas": (
        "Tied scores enter together and count half in the AUC. Average precision is not interpolated.",
        "得分相同者同时计入，在 AUC 中各算一半。平均精确率不作插值。",
    ),
    "frequency": (
        "The column {frequency} says how many people each row stands for.",
        "每行代表的人数见 {frequency} 列。",
    ),
    "weighted": (
        "Rows are weighted by {weight}, and those of zero weight are ignored.",
        "各行按 {weight} 加权，权重为零的行不计。",
    ),
    "independent": ("People are taken to be independent.", "假定各个体相互独立。"),
    "clustered": (
        "Rows with the same {cluster} form a cluster. Intervals and tests take only the clusters to be independent.",
        "{cluster} 相同的行属于同一个群。置信区间和检验只假定各群之间相互独立。",
    ),
    "intervals_by": ("Intervals for {metrics}: {method}.", "{metrics}的置信区间：{method}。"),
    "of_scores": ("{metric} (of {scores})", "{metric}（{scores}）"),
    "comma": (", ", "、"),
    "compared_by": ("AUCs are compared by {method}.", "AUC 的比较采用{method}。"),
    "resamples": (
        "The bootstrap draws {resamples} resamples, with seed {seed}.",
        "自助法重抽样 {resamples} 次，随机种子 {seed}。",
    ),
    "holm": ("P-values have Holm's adjustment.", "p 值经 Holm 法校正。"),
    "software": ("Computed with fastmetrics {version}.", "由 fastmetrics {version} 计算。"),
}


def say(lang: str, phrase: str, **values: object) -> str:
    return PHRASES[phrase][lang == "zh"].format(**values)
