"""`fastmetrics sample-size`."""

from typing import Annotated

from typer import Argument, Option

from fastmetrics.cli import options, output
from fastmetrics.cli.paper_output import Destination, check_table_destination, deliver_parts
from fastmetrics.inference.plans import LEVEL

EXAMPLE = "sample-size sensitivity --expected 0.92 --above 0.85 --prevalence 0.3"


def sample_size(
    metric: Annotated[str, Argument(help="sensitivity, specificity or roc_auc.")],
    expected: Annotated[float, Option(metavar="X", help="Its true value, such as 0.92.")],
    width: Annotated[float | None, Option(metavar="W", help="Plan for an interval of this whole width.")] = None,
    above: Annotated[float | None, Option(metavar="X", help="Plan for an interval that clears this limit.")] = None,
    versus: Annotated[
        float | None, Option(metavar="X", help="Plan to tell it from a second test of this value.")
    ] = None,
    correlation: Annotated[
        float | None, Option(metavar="R", help="That of the two tests within a class. [default: 0]")
    ] = None,
    prevalence: Annotated[float, Option(metavar="P", help="The share of participants with the condition.")] = 0.5,
    power: Annotated[float | None, Option(metavar="P", help="For --above and --versus. [default: 0.8]")] = None,
    confidence_level: Annotated[float, Option(metavar="P", help="Of the two-sided interval or test.")] = LEVEL,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
) -> None:
    """Say how many people a study needs, with a sentence for its protocol."""
    from fastmetrics.analysis.planning import planned, read_aim  # the list of commands need not wait for SciPy

    check_table_destination(destination)
    aims = {"width": width, "above": above, "versus": versus}
    size = planned(read_aim(metric, expected, aims, correlation, prevalence, power, confidence_level))
    deliver_parts([output.Part(size.to_dict(), size._sections())], as_json, lang, destination)
