"""Writes tables between the markers of a page of the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def percent(share):
    return f"{100 * share:.1f}"


def between(marker):
    return re.compile(f"(?s)(<!-- {marker} -->\n)(.*?)(<!-- end -->)")


def with_earlier_rows(name, marker, rows):
    """The page's table, in which `rows` replace those of the same title."""
    lines = between(marker).search((DOCS / name).read_text(encoding="utf-8"))[2].strip().splitlines()[2:]
    earlier = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return list({row[0]: row for row in (*earlier, *rows)}.values())


def write_into(name, parts):
    path = DOCS / name
    page = path.read_text(encoding="utf-8")
    for marker, text in parts.items():
        page = between(marker).sub(f"\\g<1>\n{text}\n\n\\g<3>", page)
    path.write_text(page, encoding="utf-8")
