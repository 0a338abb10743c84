"""The sentences on each score's accuracy, and the page's frame."""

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
    "sensitivity": (
        "Of {people} people with the condition, the test finds {hit} and misses {miss}.",
        "每 {people} 名患者中，检测能发现 {hit} 人，漏诊 {miss} 人。",
    ),
    "specificity": (
        "Of {people} people without it, the test clears {hit} and wrongly flags {miss}.",
        "每 {people} 名未患病者中，检测能正确排除 {hit} 人，误诊 {miss} 人。",
    ),
    "ppv": (
        "Of {people} people who test positive, {hit} have the condition.",
        "每 {people} 名检测阳性者中，{hit} 人确实患病。",
    ),
    "npv": (
        "Of {people} people who test negative, {hit} are free of it.",
        "每 {people} 名检测阴性者中，{hit} 人确实没有患病。",
    ),
    "prevalence": (
        "What a result means depends on how common the condition is: {share} here.",
        "结果的含义取决于患病率（本样本为 {share}）。",
    ),
    "backwards": (
        "The AUC is well under 0.5: check which label is positive, and whether low scores point to the condition.",
        "AUC 明显低于 0.5：请核对哪个标签代表阳性，以及是否数值越低越提示患病。",
    ),
    "table": ("The 2×2 table", "四格表"),
    "test_pos": ("Test positive", "检测阳性"),
    "test_neg": ("Test negative", "检测阴性"),
    "with": ("With the condition", "患病"),
    "without": ("Without the condition", "未患病"),
    "total": ("Total", "合计"),
    "tp": ("True positives", "真阳性"),
    "fn": ("False negatives", "假阴性（漏诊）"),
    "fp": ("False positives", "假阳性（误诊）"),
    "tn": ("True negatives", "真阴性"),
    "metrics": ("Metrics", "诊断效能"),
    "metric": ("Metric", "评价指标"),
    "estimate": ("Estimate", "估计值"),
    "interval": ("95% interval", "95% 置信区间"),
    "to": ("{low} to {high}", "{low} ～ {high}"),
    "no_interval": ("not available", "无法估计"),
    "meaning": ("Meaning", "含义"),
    "curves": ("ROC and precision-recall curves", "ROC 曲线与精确率-召回率曲线"),
    "curves_note": (
        "Each point is one cut-off, and a dot marks the one reported. The dashed grey lines show guessing.",
        "曲线上的每个点对应一个截断值，圆点是本报告采用的截断值。灰色虚线表示随机猜测。",
    ),
    "slider": ("Try another cut-off", "试试其他截断值"),
    "threshold": ("Cut-off", "截断值"),
    "thresholds": ("Cut-off table", "截断值表"),
    "marks": ("Shaded: the cut-off reported. ★ Best Youden's index.", "底色行：本报告采用的截断值。★ 约登指数最大。"),
    "flatters": (
        "A cut-off chosen on the same data flatters the test: expect it to do less well in new people, and confirm "
        "it on new data.",
        "在同一份数据上选出的截断值会高估检测的表现：用于新的人群时效果通常会差一些，应当用新数据加以验证。",
    ),
    "methods": ("Methods", "方法"),
    "omitted": ("Rows left out for a missing value: {omitted}.", "因有缺失值而排除的行数：{omitted}。"),
    "areas": (
        "Tied scores enter together and count half in the AUC. Average precision is not interpolated.",
        "数值相同者同时计入，在 AUC 中各算一半。平均精确率不作插值。",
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
    "in_population": ("{metric} (prevalence {percent}%)", "{metric}（患病率 {percent}%）"),
    "in_sample": ("{metric} (this sample)", "{metric}（本样本）"),
    "comma": (", ", "、"),
    "resamples": (
        "The bootstrap draws {resamples} resamples, with seed {seed}.",
        "Bootstrap 法重抽样 {resamples} 次，随机种子 {seed}。",
    ),
    "software": ("Computed with fastmetrics {version}.", "由 fastmetrics {version} 计算。"),
    "score": ("Score", "指标"),
    "results": ("Main results", "主要结果"),
    "intro_own_rows": (
        "{file}: the condition is {label} = {positive}. Each score uses its own complete rows, which the table counts.",
        "{file}：患病指 {label} = {positive}。各指标分别使用其无缺失的行，例数见下表。",
    ),
    "own_rows": (
        "Each score uses its own complete rows, and each pair the rows that have both.",
        "各指标分别使用其无缺失的行，两两比较使用两者均无缺失的行。",
    ),
    "rule_equal": ("The test is positive when {score} is {threshold}.", "{score} 为 {threshold} 时判为阳性。"),
    "default": (
        "The cut-off of 0.5 is only a default. Youden's best in these data is {best}, with sensitivity "
        "{sensitivity} and specificity {specificity}; chosen here, it will do less well in new people.",
        "截断值 0.5 只是默认值。本数据中约登指数最大的截断值为 {best}，灵敏度 {sensitivity}，特异度 {specificity}；"
        "它由本数据选出，用于新的人群时效果会差一些。",
    ),
    "default_mark": ("(default)", "（默认值）"),
    "chosen_mark": ("The cut-off with the best Youden's index.", "约登指数最大的截断值。"),
    "best_youden": ("the best Youden's index", "最大约登指数"),
    "brackets": ("In brackets: 95% confidence intervals.", "括号内为 95% 置信区间。"),
    "about": ("{subject}: {note}", "{subject}：{note}"),
    "semicolon": ("; ", "；"),
    "sample_share": (
        "The predictive values rest on this sample's share of cases, and do not hold for a case-control sample; give "
        "the population's with --prevalence.",
        "预测值依据本样本的患病比例，不适用于病例对照样本；请用 --prevalence 指定目标人群的患病率。",
    ),
    "given_prevalence": (
        "What a result means is given for a population with a prevalence of {given}. In this sample, {share} have "
        "the condition.",
        "以上预测值按患病率为 {given} 的人群计算。本样本的患病比例为 {share}。",
    ),
    "limit": ("Results recorded as {limit}: {results}.", "记录为 {limit} 的结果有 {results} 例。"),
    "limits_tie": (
        "Results beyond a limit rank beyond all measured values, and tie among themselves.",
        "超出检测限的结果排在所有实测值之外，彼此并列。",
    ),
    "small_sample": (
        "These data have too few cases, errors or clusters for some intervals and tests, which may be too confident.",
        "本数据的例数、误判数或群数过少，部分置信区间和检验可能过于乐观。",
    ),
    "same_result": ("At this cut-off everyone gets the same result.", "在此截断值下，所有人的检测结果都相同。"),
    "zero_width": (
        "{metric}: the interval has zero width and is not informative, since these rows show no variation in it.",
        "{metric}：置信区间宽度为零，没有参考价值，因为它在本数据中没有变异。",
    ),
    "save": ("Save {format}", "保存 {format}"),
    "explorer_note": (
        "Type a cut-off or move its slider, and the dots above follow. In brackets: Wilson's 95% intervals, for "
        "shares of the people in this sample.",
        "输入截断值或拖动滑块，上图的圆点会随之移动。括号内为本样本中各比例的 Wilson 法 95% 置信区间。",
    ),
    "explorer_weighted": (
        "Type a cut-off or move its slider, and the dots above follow. With weights or clusters, intervals need "
        "the rows: make the report again with --threshold.",
        "输入截断值或拖动滑块，上图的圆点会随之移动。加权或整群数据的置信区间需要原始数据，请用 --threshold "
        "重新生成报告。",
    ),
    "type_number": (
        "Type a number. The figures are still those of the last cut-off.",
        "请输入数字。以下仍是上一个截断值的结果。",
    ),
    "beyond_limit": (
        "Results recorded as {limits} could lie on either side of a cut-off beyond that limit. The figures are still "
        "those of the last cut-off.",
        "截断值超出检测限时，无法判断记录为 {limits} 的结果在它的哪一侧。以下仍是上一个截断值的结果。",
    ),
    "type_grade": (
        "Type a grade that occurs in the data. The figures are still those of the last cut-off.",
        "请输入数据中出现过的等级。以下仍是上一个截断值的结果。",
    ),
    "nearest": (
        "This score has too many values for the page to hold them all. The figures are for the next cut-off that "
        "it holds:",
        "该指标的取值太多，本页未能全部保存。以下是邻近截断值的结果：",
    ),
}
