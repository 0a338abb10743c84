"""The sentences on differences between scores."""

PHRASES = {
    "comparison": ("Comparison of the scores", "各项指标的比较"),
    "pair": ("Pair", "比较"),
    "difference": ("Difference", "差值"),
    "auc_difference": ("Difference in AUC", "AUC 之差"),
    "p": ("p, adjusted", "校正后的 p 值"),
    "comparison_note": (
        "Intervals are not adjusted. A small p says that chance alone would rarely give such a difference. A large "
        "p does not show that two scores are equally good.",
        "置信区间未经校正。p 值小，说明这样的差异很少会仅由偶然造成。p 值大，并不能说明两项指标同样好。",
    ),
    "no_test": ("not testable", "无法检验"),
    "no_test_note": (
        "A difference is not testable where the two scores share too few rows, or these data show no variation in "
        "it, as when both are perfect. More people are needed.",
        "若两项指标共有的行太少，或差异在本数据中没有任何变异（例如两者都完全正确），则无法检验，需要更多样本。",
    ),
    "compared_by": ("Differences in {metric} are tested by {method}.", "差异的检验方法（{metric}）：{method}。"),
    "holm": ("Adjusted p-values have Holm's adjustment over all comparisons.", "p 值按全部比较经 Holm 法校正。"),
    "name_roc_auc": ("AUC", "AUC"),
    "name_sensitivity": ("sensitivity", "灵敏度"),
    "name_specificity": ("specificity", "特异度"),
    "none_tested": (
        "No difference between the scores can be tested in these data.",
        "本数据无法检验各指标之间的差异。",
    ),
    "none_holds": (
        "No difference between the scores holds at the 5% level, with Holm's adjustment. That does not show them "
        "to be equally good.",
        "经 Holm 法校正，各指标之间的差异均无统计学意义（检验水准 0.05），但这不能说明它们同样好。",
    ),
    "some_hold": (
        "Differences that hold at the 5% level, with Holm's adjustment: {held} of {tested}.",
        "经 Holm 法校正，{tested} 项比较中有 {held} 项差异有统计学意义（检验水准 0.05）。",
    ),
    "leads": ("{better} has a higher {metric} than {worse}.", "{metric}：{better} 高于 {worse}。"),
    "more_hold": (
        "The comparison below shades these and the {more} more that hold.",
        "另有 {more} 项差异有统计学意义，见下文比较表中的底色行。",
    ),
    "holds_mark": ("Shaded: the adjusted p is under 0.05.", "底色行：校正后的 p 值小于 0.05。"),
    "others_open": ("The rest could be chance.", "其余差异可能由偶然造成。"),
    "some_untested": ("Differences that cannot be tested: {untested}.", "另有 {untested} 项差异无法检验。"),
    "lost_to_holm": (
        "The interval excludes 0 for the difference in {pairs}, yet the adjusted p is not under 0.05: each "
        "interval is for one comparison alone, while the adjusted p allows for all {tests}. Go by the adjusted p.",
        "{pairs}之差的置信区间不含 0，校正后的 p 值却不小于 0.05：置信区间只针对单次比较，而校正后的 p "
        "值考虑了全部 {tests} 次比较。请以校正后的 p 值为准。",
    ),
    "borderline": (
        "The interval and the p disagree on the difference in {pairs}: they come from different approximations, "
        "and the result is borderline.",
        "{pairs}之差的置信区间与 p 值结论不一致：两者所用的近似方法不同，结果处于临界状态。",
    ),
    "p_raw": ("p", "p 值"),
    "common": ("People with both", "共有例数"),
    "only_first": ("Only the first right", "仅前者正确"),
    "only_second": ("Only the second right", "仅后者正确"),
    "discordant": (
        "The discordant counts are among those with the condition for sensitivity, and among those without for "
        "specificity.",
        "不一致的例数：灵敏度在患病者中计数，特异度在未患病者中计数。",
    ),
}
