import fastmetrics as fm
from tests.reference import blocks


def ends(result):
    return {"ci_low": result.low, "ci_high": result.high}


@blocks("auc", "group_auc")
def test_delong_interval(block):
    result = fm.interval(*block.rows, method="classic")
    block.check(auc=result.estimate, variance=result.standard_error**2, **ends(result))


@blocks("auc_bootstrap")
def test_bootstrap_interval(block):
    options = {"n_resamples": block.params["replicates"], "stratified": block.params["stratified"], "rng": 0}
    block.check(**ends(fm.interval(*block.rows, method="bootstrap", **options)))


@blocks("proportions", "ratios")
def test_table_intervals(block):
    method = block.params["method"] if block.params["method"] in ("wilson", "log") else "exact"
    for name, result in fm.interval(
        *block.rows, list(block.values), method=method, threshold=block.params["threshold"]
    ).items():
        block.check(block.values[name], estimate=result.estimate, **ends(result))


@blocks("delong_paired")
def test_paired_delong(block):
    comparison = fm.compare("y", block.scores, method="classic", data=block.data)
    pair = comparison.pair(*block.scores)
    block.check(z=pair.statistic, p=pair.p_value, **ends(pair))
    block.check(p=comparison.omnibus.p_value)
    block.check(covariance=(block.values["variance_1"] + block.values["variance_2"] - pair.standard_error**2) / 2)


@blocks("delong_unpaired")
def test_unpaired_delong(block):
    parts = [block.data[block.data[block.params["by"]] == group] for group in block.params["groups"]]
    result = fm.compare_independent(*((part["y"], part[block.scores[0]]) for part in parts), method="classic")
    block.check(statistic=result.statistic, df=result.df, p=result.p_value)


@blocks("mcnemar")
def test_mcnemar(block):
    metric = {"all": "accuracy", "positives": "sensitivity", "negatives": "specificity"}[block.params["rows"]]
    thresholds = dict(zip(block.scores, block.params["thresholds"]))
    block.check(
        p=fm.compare("y", block.scores, metric, data=block.data, threshold=thresholds).pair(*block.scores).p_value
    )


@blocks("fold_t_test")
def test_folds(block):
    folds = [fold for _, fold in block.data.groupby(block.params["by"])]
    result = fm.compare_folds(
        *([fm.roc_auc("y", name, data=fold) for fold in folds] for name in block.scores), test_fraction=0
    )
    block.check(mean_difference=result.difference, se=result.standard_error, t=result.statistic, df=result.df)
    block.check(p=result.p_value, **ends(result))
