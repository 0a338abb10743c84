"""`fastmetrics counts`."""

from typing import Annotated, cast

from typer import Option

from fastmetrics.cli import options
from fastmetrics.cli.paper_output import Destination, Prevalence, check_table_destination, deliver
from fastmetrics.cli.prevalence import check_prevalence
from fastmetrics.results.confusion import Confusion
from fastmetrics.typing import IntervalMethod

EXAMPLE = "counts --tp 45 --fp 10 --fn 5 --tn 90 --prevalence 0.02"
MOST_PEOPLE = 10**12
METHOD_HELP = (
    "For the intervals: robust, classic (as R), wilson, exact, log, logit or score. A metric that it cannot serve gets "
    "robust. [default: robust]"
)


def counts(
    tp: Annotated[int, Option(min=0, max=MOST_PEOPLE, metavar="N", help="True positives: ill, and found.")],
    fp: Annotated[int, Option(min=0, max=MOST_PEOPLE, metavar="N", help="False positives: well, but flagged.")],
    fn: Annotated[int, Option(min=0, max=MOST_PEOPLE, metavar="N", help="False negatives: ill, but missed.")],
    tn: Annotated[int, Option(min=0, max=MOST_PEOPLE, metavar="N", help="True negatives: well, and cleared.")],
    prevalence: Prevalence = None,
    method: Annotated[str | None, Option(metavar="NAME", help=METHOD_HELP)] = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
) -> None:
    """Give every metric of a 2x2 table with its interval, from the four counts."""
    check_prevalence(prevalence)
    options.check_method(method)
    check_table_destination(destination)
    table = Confusion(tp=tp, fp=fp, tn=tn, fn=fn, on_undefined="nan").intervals(
        prevalence, method=cast(IntervalMethod | None, method)
    )
    deliver(table, table.to_pylist() if as_json else None, lang, destination)
