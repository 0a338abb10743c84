"""The size of a study."""

from fastmetrics.analysis.planning import planned, read_aim
from fastmetrics.results.sample_sizes import SampleSize


def sample_size(
    metric: str,
    *,
    expected: float,
    width: float | None = None,
    above: float | None = None,
    versus: float | None = None,
    correlation: float | None = None,
    prevalence: float = 0.5,
    power: float | None = None,
    confidence_level: float = 0.95,
) -> SampleSize:
    """How many people a diagnostic study needs, for the default interval or test and a cut-off that is fixed before.

    Pass one aim: `width`, `above` or `versus`. For an AUC, the scores are taken to be normal in each class with equal
    variances, after any rising transformation.

    Parameters
    ----------
    metric : {"sensitivity", "specificity", "roc_auc"}
        Or another name of one of them.
    expected : float
        Its true value, as far as you know it.
    width : float, optional
        The whole width of its interval at that value: 0.1 for about 0.05 on either side.
    above : float, optional
        A limit that the two-sided interval is to clear.
    versus : float, optional
        The value of a second test that the same people take, from which a two-sided test is to tell it.
    correlation : float, default 0
        With `versus`: that of the two tests' scores within each class or, for a rate, of their results within its
        class. A higher one needs fewer people.
    prevalence : float, default 0.5
        The share of the participants who have the condition.
    power : float, default 0.8
        With `above` or `versus`: the chance of success. For a rate above a limit, any larger size has it too.
    confidence_level : float, default 0.95
        Of the interval. A test is at 1 minus this.

    Returns
    -------
    SampleSize
        `n_pos`, `n_neg`, `n`, and a `sentence` for a protocol. It allows for no loss, and for no clusters.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> size = fm.sample_size("sensitivity", expected=0.92, above=0.85, prevalence=0.3, power=0.8)
    >>> size.n_pos, size.n
    (184, 614)
    """
    aims = {"width": width, "above": above, "versus": versus}
    return planned(read_aim(metric, expected, aims, correlation, prevalence, power, confidence_level))
