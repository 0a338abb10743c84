"""Word: three-line tables, as journals print them."""

import io
import re
from collections.abc import Sequence
from typing import Any, BinaryIO

from fastmetrics.errors import InputError, needs
from fastmetrics.results.display import Section, Stacked, format_cell, screen_width

MOST_CELLS = 50_000
MOST_COLUMNS = 63  # Word's own limit
LATIN_FONT = "Times New Roman"
CHINESE_FONT = "SimSun"
FONT_SIZES = (10, 9, 8, 7)
LETTER_WIDTH = 0.6  # of the font's size; enough for bold, and for a wider font in its place
CELL_MARGINS = 12  # in points, as are the sizes below; half is padding, and half is room for a wide letter
A4 = (595, 842)
PAGE_MARGIN = 36
WIDEST_NAME = 28  # letters; longer text wraps
NAME_BESIDE_INTERVALS = (8, 16)  # the fewest and the most letters
UNBROKEN = re.compile("[!-~]+")
MOST_ROWS_KEPT_TOGETHER = 20
THICK, THIN = 12, 6  # eighths of a point


def write_word(sections: Sequence[Section], file: BinaryIO, digits: int) -> None:
    with needs("python-docx"):
        import docx

    cells = sum(len(section.rows) * section.width for section in sections)
    columns = max(section.width for section in sections)
    if cells > MOST_CELLS or columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {cells:,} cells in {columns:,} columns; for Word the most are {MOST_CELLS:,} and "
            f"{MOST_COLUMNS}. Save it as .xlsx or .csv."
        )
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    letters = [_letters_by_column(section, digits) for section in sections]
    room = _lay_out_page(document, needed=max(sum(_widths(each, FONT_SIZES[0])) for each in letters))
    for section, of_columns in zip(sections, letters):
        if section.title:
            _add_title(document, section.title)
        _add_table(document, section, digits, of_columns, room)
        for note in section.notes or [""]:  # without a paragraph, Word would join two tables
            _add_paragraph(document, note)
    archive = io.BytesIO()  # an archive that a full disk cut short would fail again when it is collected
    document.save(archive)
    file.write(archive.getvalue())


def _letters_by_column(section: Section, digits: int) -> list[int]:
    """A header may wrap between its words."""
    longest_words = [max(format_cell(name).split() or [""], key=screen_width) for name in section.header]
    rows = filter(None, [longest_words, *section.rows])
    columns = list(zip(*rows))
    letters = [max(_letters(cell, digits) for cell in column) for column in columns]
    if _has_intervals(section):  # names wrap sooner, though not inside a word
        narrowest, widest = NAME_BESIDE_INTERVALS
        for position in range(section.n_keys):
            words = [word for cell in columns[position] for word in UNBROKEN.findall(format_cell(cell))]
            letters[position] = max(min(letters[position], widest), narrowest, *map(len, words))
    return [min(count, WIDEST_NAME) for count in letters]


def _has_intervals(section: Section) -> bool:
    return bool(section.rows) and any(isinstance(cell, Stacked) for cell in section.rows[0])


def _letters(cell: Any, digits: int) -> int:
    if isinstance(cell, Stacked):
        return max(screen_width(cell.above), len(cell.below))
    return screen_width(format_cell(cell, digits))


def _text(cell: Any, digits: int) -> str:
    return f"{cell.above}\n{cell.below}".rstrip() if isinstance(cell, Stacked) else format_cell(cell, digits)


def _heading(name: str, section: Section) -> str:
    """Like the intervals below it, their level has a line of its own."""
    text = format_cell(name)
    return text.replace(" (", "\n(") if _has_intervals(section) else text


def _widths(letters: list[int], font_size: int) -> list[float]:
    return [count * font_size * LETTER_WIDTH + CELL_MARGINS for count in letters]


def _lay_out_page(document: Any, needed: float) -> float:
    """Turns the page if a table needs it, and returns the width between the margins."""
    from docx.enum.section import WD_ORIENT
    from docx.oxml.ns import qn
    from docx.shared import Pt

    page = document.sections[0]
    width, height = A4
    if needed > width - 2 * PAGE_MARGIN:
        page.orientation = WD_ORIENT.LANDSCAPE
        width, height = height, width
    page.page_width, page.page_height = Pt(width), Pt(height)
    page.left_margin = page.right_margin = Pt(PAGE_MARGIN)

    style = document.styles["Normal"]
    style.font.name = LATIN_FONT
    style.font.size = Pt(FONT_SIZES[0])
    style.element.rPr.rFonts.set(qn("w:eastAsia"), CHINESE_FONT)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(2)
    style.paragraph_format.line_spacing = 1
    return width - 2 * PAGE_MARGIN


def _add_paragraph(document: Any, text: str, bold: bool = False) -> Any:
    paragraph = document.add_paragraph()
    paragraph.add_run(format_cell(text)).bold = bold
    return paragraph


def _add_title(document: Any, title: str) -> None:
    from docx.shared import Pt

    layout = _add_paragraph(document, title, bold=True).paragraph_format
    layout.keep_with_next = True
    layout.space_before = Pt(10)


def _add_table(document: Any, section: Section, digits: int, letters: list[int], room: float) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Pt

    font_size = next((size for size in FONT_SIZES[:-1] if sum(_widths(letters, size)) <= room), FONT_SIZES[-1])
    wanted = _widths(letters, font_size)
    shrinking = min(room / sum(wanted), 1.15)
    header = [[_heading(name, section) for name in section.header]] if section.header else []
    lines = header + [[_text(cell, digits) for cell in row] for row in section.rows]
    table = document.add_table(rows=0, cols=section.width)
    table.autofit = False
    _pad_cells(table)
    for column, width in zip(table.columns, wanted):
        column.width = Pt(width * shrinking)
    for line, texts in enumerate(lines):
        row = table.add_row()
        is_header = line < len(header)
        if is_header:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page
        rules = {"top": THICK} if line == 0 else {}
        if is_header or line == len(lines) - 1:
            rules["bottom"] = THICK if line == len(lines) - 1 else THIN
        for column, (cell, text) in enumerate(zip(row.cells, texts)):
            paragraph = cell.paragraphs[0]
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if column < section.n_keys else WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.paragraph_format.keep_with_next = len(lines) <= MOST_ROWS_KEPT_TOGETHER
            run = paragraph.add_run(text)
            run.font.size = Pt(font_size)
            run.bold = is_header or (line - len(header), column) in section.best
            if rules:
                _draw_rules(cell, rules)


def _pad_cells(table: Any) -> None:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    margins = OxmlElement("w:tblCellMar")
    twips = str(20 * CELL_MARGINS // 4)
    for side in ("left", "right"):
        margins.append(OxmlElement(f"w:{side}", {qn("w:w"): twips, qn("w:type"): "dxa"}))
    table._tbl.tblPr.insert_element_before(margins, "w:tblLook")


def _draw_rules(cell: Any, rules: dict[str, int]) -> None:
    """python-docx has no call for borders."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    borders = OxmlElement("w:tcBorders")
    for side, size in rules.items():
        borders.append(
            OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(size), qn("w:color"): "000000"})
        )
    cell._tc.get_or_add_tcPr().append(borders)
