"""Sections in another language. Only what is `Worded` is looked up, so users' text stays as it is."""

import functools
from typing import Any

from fastmetrics.errors import InputError
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import catalog, label_of
from fastmetrics.results.display import Section, Worded


def translated(section: Section, lang: str) -> Section:
    if lang == "en":
        return section

    def each_of(cells: Any) -> list[Any]:
        return [in_language(cell, lang) for cell in cells]

    return section._replace(
        title=in_language(section.title, lang),
        header=each_of(section.header),
        rows=list(map(each_of, section.rows)),
        notes=each_of(section.notes),
    )


def in_language(cell: Any, lang: str) -> Any:
    """A phrase of the catalog, or else a metric's label. Anything else, such as a method's name, is kept."""
    if not isinstance(cell, Worded):
        return cell
    if phrase := _by_english().get(cell.template.lower()):
        return phrase[lang].format(**{name: in_language(value, lang) for name, value in cell.fields.items()})
    if cell.fields:
        return cell
    try:
        # Its aliases may follow a metric's name.
        return label_of(read_metric(cell.partition(" = ")[0]), lang)
    except InputError:
        return cell


@functools.cache
def _by_english() -> dict[str, Any]:
    """Where two phrases read alike in English, the later one holds; which is that under [plain]."""
    return {
        entry["en"].lower(): entry for key, entry in catalog().items() if "." not in key or key.startswith("plain.")
    }
