"""Writes tables between the markers of a page of the manual."""

import re
from pathlib import Path


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def write_into(name, parts):
    path = Path(__file__).parents[1] / "docs" / name
    page = path.read_text(encoding="utf-8")
    for marker, text in parts.items():
        page = re.sub(f"(?s)(<!-- {marker} -->\n).*?(<!-- end -->)", f"\\g<1>\n{text}\n\n\\g<2>", page)
    path.write_text(page, encoding="utf-8")
