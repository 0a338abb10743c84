"""The sections of an `Evaluation`, marked so that they can be put into another language."""

from fastmetrics.errors import Worded
from fastmetrics.results.display import Section, worded
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.results.two_by_two import Cutpoint


def worded_evaluation(result: Evaluation) -> list[Section]:
    *sections, cutpoints = result._sections()
    sections = list(map(_all_worded, sections))
    if result.threshold is not None and result.confusion is not None:
        sign = ">=" if result.direction == "higher" else "<="
        threshold = result.best_youden._spelled(result.threshold)
        rule = Worded("Predicted positive when score {sign} {threshold}", sign=sign, threshold=threshold)
        sections[-2] = sections[-2]._replace(title=rule)  # the 2x2 table, which its metrics follow
    # A cut-point's threshold may be a grade, which is the user's word.
    rows = [(_name_of(cut), *row[1:]) for cut, row in zip((result.best_youden, result.best_f1), cutpoints.rows)]
    return [*sections, _all_worded(cutpoints)._replace(rows=rows)]


def _all_worded(section: Section) -> Section:
    rows = [[Worded(cell) if isinstance(cell, str) else cell for cell in row] for row in section.rows]
    return section._replace(title=Worded(section.title), header=worded(*section.header), rows=rows)


def _name_of(cut: Cutpoint) -> Worded:
    name = Worded(cut.metric)
    return Worded("{metric} (first of {count:,} ties)", metric=name, count=len(cut.ties)) if len(cut.ties) > 1 else name
