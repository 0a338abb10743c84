"""Comparisons and subgroups for Word, laid out as the table of `summary` is."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fastmetrics.analysis.subgroups import SIZES, Subgroups
from fastmetrics.data.tables import is_instance
from fastmetrics.errors import Worded
from fastmetrics.inference.plans import LEVEL
from fastmetrics.present.leaderboards import UNRANKED, Leaderboard
from fastmetrics.present.paper_figures import Paper, name_and_title
from fastmetrics.present.phrases import test_in_words
from fastmetrics.present.translating import in_language
from fastmetrics.results.comparisons import Comparison, PairTest
from fastmetrics.results.display import Section, Stacked, Verbatim
from fastmetrics.results.rounding import as_given, count, fixed

METHODS_OF_MODELS = {"delong_t": "logit", "mcnemar": "wilson", "effective_tango": "effective_wilson"}
"""By the method of a comparison, that of each one's own interval, where it has another name."""

Verdict = tuple[dict[str, Any], PairTest]


def comparison_sections(
    results: Mapping[Any, Comparison], lang: str, digits: int, by: Sequence[str] = ()
) -> list[Section]:
    """The estimates, and then each metric's tests. `by` are the user's words for the slices."""
    first = next(iter(results.values()))
    paper = Paper(lang, first.confidence_level, digits)
    board = Leaderboard(results)
    keys = list(by) or [in_language(name, lang) for name in board.keys.header[:-1]]
    sections = [_estimates(board, keys, paper)]
    at_points: list[Verdict] = []
    for result in results.values():
        verdicts = result._verdicts()
        of_pairs = verdicts[: len(verdicts) - len(result._point_tests)]
        at_points = at_points or verdicts[len(of_pairs) :]  # every area has the same tests there
        if of_pairs:
            title = paper.say("differences_title", metric=name_and_title(result.metric, lang)[1])
            sections.append(_tests(title, of_pairs, result, keys, paper._replace(level=result.confidence_level)))
    if at_points:
        sections.append(_tests(paper.say("at_point_title"), at_points, first, keys, paper))
    return sections


def _estimates(board: Leaderboard, keys: list[str], paper: Paper) -> Section:
    say, results = paper.say, board.results
    first = next(iter(results.values()))
    columns, header = [], []
    for key, result in results.items():
        figures = [paper.figure(result.metric, *found[:3]) for found in board.estimates(result)]
        marks = [UNRANKED if name in result._unranked else "" for _, name in board.places]
        columns.append([Stacked(mark + each.above, each.below) for mark, each in zip(marks, figures)])
        own_title = "" if key == result.metric else str(key)
        header.append(paper._replace(level=result.confidence_level).with_level(result.metric, own_title))
    section = board.with_columns(say("subgroups_title" if first._of_groups else "estimates_title"), header, columns)
    methods = {result.metric: {"": _method_of_estimates(result)} for result in results.values()}
    sentences = [in_language(Worded("Bold: the best estimate."), paper.lang), paper.on_methods(methods)]
    if any(result._unranked for result in results.values()):
        sentences.append(UNRANKED + say("one_point"))
    if first.n_omitted:
        sentences.append(say("omitted", omitted=count(first.n_omitted)))
    names = [*keys, say("group" if first._of_groups else "model")]
    return section._replace(header=[*names, *header], notes=[paper.note(sentences)])


def _method_of_estimates(result: Comparison) -> str:
    if result.method == "miettinen_nurminen":
        return "wilson"
    return ", ".join(METHODS_OF_MODELS.get(each, each.removesuffix("_mover")) for each in result.method.split(", "))


def _tests(title: str, verdicts: Sequence[Verdict], result: Comparison, keys: list[str], paper: Paper) -> Section:
    say = paper.say
    tests = [test for _, test in verdicts]
    has_df = any(test.found.df is not None and math.isfinite(test.found.df) for test in tests)
    columns: dict[str, list[Any]] = {say("pair"): [f"{test.first} \N{MINUS SIGN} {test.second}" for test in tests]}
    if tests[0].metric != result.metric or tests[0].at_specificity is not None:
        columns[say("metric")] = [name_and_title(test.metric, paper.lang)[1] for test in tests]
    if any(test.at_specificity is not None for test in tests):
        matched = [test.at_specificity for test in tests]
        columns[say("at_specificity")] = ["" if each is None else paper.number("specificity", each) for each in matched]
    found = [test.found for test in tests]
    columns[paper.with_level(tests[0].metric, say("difference"))] = [
        paper.figure(tests[0].metric, each.difference, each.low, each.high) for each in found
    ]
    if found[0].only_first is not None:
        columns[say("only_first")] = [each.only_first for each in found]
        columns[say("only_second")] = [each.only_second for each in found]
    columns["t" if has_df else "z"] = [paper.statistic(each.statistic) for each in found]
    if has_df:
        columns[say("df")] = [_degrees(each.df) for each in found]
    columns[say("p_value")] = [paper.p_value(each.p_value, each.p_is_upper_bound) for each in found]
    is_adjusted = result.adjust is not None and (len(result._pairs) > 1 or len(tests) > 1)
    if is_adjusted:
        columns[say("p_holm")] = [paper.p_value(each.p_adjusted, each.p_is_upper_bound) for each in found]
    rows = [[*map(Verbatim, own.values()), *cells] for (own, _), cells in zip(verdicts, zip(*columns.values()))]
    note = _on_tests(tests, result, is_adjusted, paper)
    return Section(title, [*keys, *columns], rows, len(keys) + 1, notes=[note])


def _degrees(df: float | None) -> str:
    return "" if df is None or math.isnan(df) else fixed(df, 1).removesuffix(".0").replace("inf", "∞")


def _on_tests(tests: Sequence[PairTest], result: Comparison, is_adjusted: bool, paper: Paper) -> str:
    say = paper.say
    methods = ", ".join(dict.fromkeys(test.found.method for test in tests))
    sentences = [say("tested_by", method=test_in_words(methods, paper.lang, result._of_groups))]
    if result.alternative != "two-sided":
        sentences.append(say("one_sided", way=in_language(Worded(result.alternative), paper.lang)))
    if result.margin:
        sentences.append(say("with_margin", margin=as_given(result.margin)))
    if is_adjusted:
        sentences.append(say("holm" if result.adjust == "holm" else "bh"))
    joint = result.omnibus
    if joint is not None and not math.isnan(joint.p_value) and len(result._leaderboard) > 2 and not result._unranked:
        sentences.append(say("all_equal", test=paper.test_statement(joint)))
    return paper.note(sentences)


def subgroups_in(table: Any) -> Subgroups | None:
    """A table of `by_group` or its kin that has intervals, as long as its metadata still describes it."""
    metadata = (table.schema.metadata or {}) if is_instance(table, "pyarrow", "Table") else {}
    described = {name.decode(): value.decode() for name, value in metadata.items() if name.endswith(b"_method")}
    methods = {name.removesuffix("_method"): method for name, method in described.items()}
    if not methods or not table.num_rows or set(SIZES).isdisjoint(table.column_names):
        return None
    found = Subgroups(table, methods, float(metadata.get(b"confidence_level", LEVEL)), {})
    expected = {key + end for key in methods for end in ("", "_low", "_high")}
    figures = {name for name in table.column_names[len(found.key_names) :] if not name.endswith("_threshold")}
    return found if figures - set(SIZES) == expected else None


def subgroup_section(found: Subgroups, by: Sequence[str], lang: str, digits: int, more: Sequence[str] = ()) -> Section:
    """A row for each group and, if they were tested, one for the tests. `more` are the first sentences of its note."""
    paper = Paper(lang, found.level, digits)
    say, names = paper.say, found.table.column_names
    keys = found.key_names
    groups = found.table.to_pylist()
    sizes = [name for name in SIZES if name in names]
    header = [*(by or [say("group") if key == "group" else key for key in keys])]
    header.append(say("sizes" if len(sizes) > 1 else "row_count"))
    rows = [
        [*(Verbatim(group[key]) for key in keys), "/".join(count(group[size]) for size in sizes)] for group in groups
    ]
    last: list[Any] = [say("between_groups"), *[""] * len(keys)]
    for key in found.methods:
        header.append(paper.with_level(key))
        last.append(paper.between_groups(found.tests.get(key)))
        for row, group in zip(rows, groups):
            row.append(
                paper.figure(
                    key, *(math.nan if group[key + end] is None else group[key + end] for end in ("", "_low", "_high"))
                )
            )
        if f"{key}_threshold" in names:
            header.append(say("cutoff"))
            last.append("")
            for row, group in zip(rows, groups):
                row.append(Verbatim(group[f"{key}_threshold"]))
    tests = {name_and_title(key, lang)[1]: test for key, test in found.tests.items()}
    sentences = [*more, paper.on_methods({key: {"": method} for key, method in found.methods.items()})]
    note = paper.note([*sentences, paper.on_group_tests(tests)])
    return Section(say("subgroups_title"), header, [*rows, last] if tests else rows, len(keys), notes=[note])
