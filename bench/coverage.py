"""Simulates the coverage of each 95% interval and the size of each 5% test, and writes docs/coverage.md.

Run as `python -m bench.coverage`. Scores are sigmoid(N(0, 1) + 1.2 y - 1), so the true values are known.
"""

import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import integrate, special
from scipy.stats import norm

import fastmetrics as fm
from bench.pages import markdown, write_into

SHIFT, SIMULATIONS, RESAMPLES, CLUSTER_SIZE = 1.2, 1000, 1000, 5
SETTINGS = [(1000, 0.3, False), (1000, 0.05, False), (100, 0.3, False), (100, 0.05, False)]
SETTINGS += [(1000, 0.3, True), (100, 0.3, True)]
RESAMPLED = ["roc_auc", "average_precision", "f1", "sensitivity", "ks"]


def truth(prevalence):
    def precision(at):
        found = prevalence * norm.sf(at - SHIFT)
        return found / (found + (1 - prevalence) * norm.sf(at))

    tpr, fpr = norm.sf(1 - SHIFT), norm.sf(1)
    table = fm.Confusion(*np.array([tpr, fpr, 1 - fpr, 1 - tpr]) * ([prevalence, *[1 - prevalence] * 2, prevalence]))
    return table.to_dict() | {
        "roc_auc": norm.cdf(SHIFT / 2**0.5),
        "average_precision": integrate.quad(lambda at: precision(at) * norm.pdf(at - SHIFT), -9, 12)[0],
        "ks": 2 * norm.cdf(SHIFT / 2) - 1,
        "cutpoint": special.expit(SHIFT / 2 - 1),
    }


def study(rng, rows, prevalence, clustered):
    """Three equally good models. A cluster shares its label and half of the variance of each model's noise."""
    size = CLUSTER_SIZE if clustered else 1
    while not 2 <= (labels := rng.random(rows // size) < prevalence).sum() <= rows // size - 2:
        pass
    noise = (rng.normal(size=(4, rows // size)).repeat(size, axis=1) + rng.normal(size=(4, rows))) / 2**0.5
    labels = labels.repeat(size)
    scores = special.expit((noise[0] + noise[1:]) / 2**0.5 + SHIFT * labels - 1)
    return labels, dict(zip("abc", scores)), np.arange(rows) // size if clustered else None


def intervals(labels, scores, prevalence, options):
    """(method, name of the true value, interval)"""
    clustered = options["cluster"] is not None
    closed = {"delong": ["roc_auc"], "wilson": ["sensitivity", "specificity", "ppv"], "exact": ["sensitivity"]}
    for method, names in (closed | {"log": ["lr_pos", "dor"]}).items():
        yield from ((method, *each) for each in fm.interval(labels, scores, names, method=method).items())
    yield "logit", "ppv", fm.confusion_matrix(labels, scores).interval("ppv", prevalence=prevalence)
    for method, names in (("bootstrap", RESAMPLED), ("bca", RESAMPLED[:2])):
        yield from ((method, *each) for each in fm.interval(labels, scores, names, method=method, **options).items())
    yield "stratified bootstrap", "roc_auc", fm.interval(labels, scores, method="bootstrap", stratified=True, **options)
    if not clustered:
        weights = options["rng"].uniform(0.5, 2, len(labels))
        yield "weighted bootstrap", "roc_auc", fm.interval(labels, scores, sample_weight=weights, **options)
    yield "bootstrap", "cutpoint", fm.cutpoint_interval(labels, scores, **options | {"n_resamples": 200})


def simulate(setting, seed):
    fm.set_num_threads(1)
    warnings.simplefilter("ignore")
    rng, true, found = np.random.default_rng(seed), truth(setting[1]), defaultdict(list)
    for _ in range(SIMULATIONS // 2):
        labels, models, cluster = study(rng, *setting)
        options, two = {"cluster": cluster, "n_resamples": RESAMPLES, "rng": rng}, {name: models[name] for name in "ab"}
        for method, name, result in intervals(labels, models["a"], setting[1], options):
            found["coverage", f"`{name}`, {method}"].append(result.low <= true[name] <= result.high)
        other_labels, others, _ = study(rng, *setting)
        delong, mcnemar = fm.compare(labels, models), fm.compare(labels, two, "accuracy").pair("a", "b")
        worse = two | {"a": special.expit(special.logit(models["a"]) - 0.3 * labels)}
        margin = true["sensitivity"] - norm.sf(1.3 - SHIFT)
        tests = {
            "`roc_auc`, paired delong": delong.pair("a", "b"),
            "`roc_auc`, joint delong of 3": delong.omnibus,
            "`roc_auc`, unpaired delong": fm.compare_independent((labels, models["a"]), (other_labels, others["a"])),
            "`accuracy`, mcnemar": mcnemar,
            "`sensitivity`, tango at its margin": fm.compare(
                labels, worse, "sensitivity", alternative="better", margin=margin
            ).pair("a", "b"),
        }
        for name, method in (*((name, "bootstrap") for name in RESAMPLED[:3]), ("f1", "bca")):
            tests[f"`{name}`, {method}"] = fm.compare(labels, two, name, method=method, **options).pair("a", "b")
        for title, test in tests.items():
            found["size", title].append(test.p_value <= 0.05)
        for title, test in (("`roc_auc`, delong", delong.pair("a", "b")), ("`accuracy`, tango", mcnemar)):
            found["coverage", f"difference in {title}"].append(test.low <= 0 <= test.high)
    return found


def main():
    with ProcessPoolExecutor() as pool:
        halves = list(pool.map(simulate, [each for each in SETTINGS for _ in range(2)], range(2 * len(SETTINGS))))
    header = ["", *(f"{rows:,} rows, {share:.0%}" + ", clustered" * flag for rows, share, flag in SETTINGS)]
    tables = defaultdict(list)
    for key in list(halves[0]):
        outcomes = [first[key] + second[key] for first, second in zip(halves[::2], halves[1::2])]
        tables[key[0]].append([key[1], *(f"{100 * np.mean(each):.1f}" if each else "" for each in outcomes)])
    write_into("coverage.md", {name: markdown(header, rows) for name, rows in tables.items()})


if __name__ == "__main__":
    main()
