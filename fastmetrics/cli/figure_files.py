"""A figure's file: its format, size and resolution."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.errors import InputError, mention

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".svg": "SVG", ".pdf": "PDF"}
MM_PER_INCH = 25.4
PER_INCH = {"mm": MM_PER_INCH, "cm": 2.54, "in": 1.0, "pt": 72.0}
LENGTH = re.compile(r"\s*(?P<number>\d+\.?\d*|\.\d+)\s*(?P<unit>mm|cm|in|pt|px)\s*", re.IGNORECASE)
SHORTEST_MM = 40
LONGEST_MM = 1200
MOST_PIXELS = 100_000_000
NARROW_INCHES = 4
"""A narrower figure, such as one column of a journal, gets 8 pt text in place of 10 pt."""
SMALLEST_AXES_INCHES = 0.9


class Page(NamedTuple):
    """Lengths are in inches; one that is `None` follows from the plot."""

    format: str
    width: float | None
    height: float | None
    dpi: int

    @property
    def is_raster(self) -> bool:
        return self.format in ("PNG", "TIFF")


def read_page(destination: Path, width: str | None, height: str | None, dpi: int) -> Page:
    if destination.suffix.lower() not in FORMATS:
        raise InputError(
            mention(
                "The output is {destination}; end its name with .png, .tiff, .svg or .pdf.", destination=destination
            )
        )
    page = Page(
        format=FORMATS[destination.suffix.lower()],
        width=_inches(width, "--width", dpi),
        height=_inches(height, "--height", dpi),
        dpi=dpi,
    )
    if page.width is not None:
        _check_pixels(page, page.width, page.height or 0.5 * page.width)
    return page


@contextmanager
def drawing_on(page: Page) -> Iterator[None]:
    """Settings under which the user's matplotlibrc cannot change the file's size or the type of its fonts."""
    from fastmetrics.present.plots import fonts  # first, since it says how to install Matplotlib

    # isort: split
    import matplotlib
    from matplotlib import pyplot

    settings: Any = {"pdf.fonttype": 42, "svg.fonttype": "path", "savefig.bbox": "standard", "text.usetex": False}
    if page.width is not None and page.width < NARROW_INCHES:
        settings["font.size"] = 8
    pyplot.switch_backend("agg")
    earlier = set(pyplot.get_fignums())
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("error", re.escape(fonts.NO_FONT))
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            yield
        except UserWarning as warning:
            if str(warning) == fonts.NO_FONT:
                raise InputError(fonts.NO_FONT) from None
            if "constrained_layout" in str(warning):
                raise _too_small() from None
            raise
        finally:
            for number in set(pyplot.get_fignums()) - earlier:
                pyplot.close(number)


def encoded(ax: "Axes", page: Page) -> tuple[bytes, str]:
    """The file's contents, and its size in words."""
    figure: Any = ax.figure
    _fit(ax, page)
    width, height = figure.get_size_inches()
    _check_pixels(page, width, height)
    size = f"{page.format}, {width * MM_PER_INCH:.1f} x {height * MM_PER_INCH:.1f} mm"
    if not page.is_raster:
        _check_fits(ax)
        return _vector(figure, page), f"{size}, vector graphics that print at any resolution."
    columns = round(width * page.dpi)
    rows = round(height * page.dpi)
    figure.set_size_inches((columns + 1e-4) / page.dpi, (rows + 1e-4) / page.dpi)  # Matplotlib rounds down
    _check_fits(ax)
    return _raster(figure, page), f"{size}, {columns} x {rows} pixels at {page.dpi} dpi."


def _inches(text: str | None, flag: str, dpi: int) -> float | None:
    if text is None:
        return None
    length = LENGTH.fullmatch(text)
    if length is None:
        raise InputError(
            mention(
                "{flag} is {text!r}; pass a length with its unit, such as 85mm, 8.5cm, 3.5in or 1200px.",
                flag=flag,
                text=text,
            )
        )
    inches = float(length["number"]) / (PER_INCH | {"px": dpi})[length["unit"].lower()]
    if not SHORTEST_MM <= round(inches * MM_PER_INCH, 6) <= LONGEST_MM:
        raise InputError(
            mention(
                "{flag} is {text!r}; pass a length from {shortest_mm}mm to {longest_mm}mm.",
                flag=flag,
                text=text,
                shortest_mm=SHORTEST_MM,
                longest_mm=LONGEST_MM,
            )
        )
    return inches


def _check_pixels(page: Page, width: float, height: float) -> None:
    if page.is_raster and width * height * page.dpi**2 > MOST_PIXELS:
        raise InputError(
            mention(
                "The picture would have over {most_pixels:,} pixels; lower --dpi, --width or --height, or write a PDF.",
                most_pixels=MOST_PIXELS,
            )
        )


def _fit(ax: "Axes", page: Page) -> None:
    from fastmetrics.present.plots.labels import plot_height, resize

    figure: Any = ax.figure
    width = page.width or figure.get_figwidth()
    height = plot_height(figure)
    has_legend_or_shape = ax.get_legend() is not None or ax.get_aspect() == 1
    if has_legend_or_shape:  # the height of other plots follows from their lines of text
        height *= width / figure.get_figwidth()
    resize(ax, width, page.height or height, grows=page.height is None)


def _check_fits(ax: "Axes") -> None:
    figure: Any = ax.figure
    figure.draw_without_rendering()
    figure.draw_without_rendering()  # the layout of square axes settles in two passes
    drawn = figure.get_tightbbox()
    page = figure.bbox_inches.padded(0.03)
    is_inside = page.contains(*drawn.min) and page.contains(*drawn.max)
    is_squeezed = ax.get_legend() is not None and min(ax.bbox.size) / figure.dpi < SMALLEST_AXES_INCHES
    if is_squeezed or not is_inside or _has_overlapping_text(ax):
        raise _too_small()


def _has_overlapping_text(ax: "Axes") -> bool:
    """Such as the cells of a 2x2 table, or the lines of a forest plot."""
    texts = [text for text in (*ax.texts, *ax.get_yticklabels()) if text.get_text() and text.get_in_layout()]
    boxes = [text.get_window_extent() for text in texts]
    return any(first.fully_overlaps(second) for first, second in combinations(boxes, 2))


def _too_small() -> InputError:
    return InputError("The plot and its text do not fit in this size; give a larger --width, or leave --height out.")


def _vector(figure: "Figure", page: Page) -> bytes:
    from fastmetrics.present.plots.fonts import truetype_outlines

    contents = io.BytesIO()
    with truetype_outlines(figure):
        figure.savefig(contents, format=page.format.lower(), dpi=page.dpi)
    return contents.getvalue()


def _raster(figure: "Figure", page: Page) -> bytes:
    """Without the channel of transparency, which journals refuse."""
    from PIL import Image

    figure.set(dpi=page.dpi, facecolor="white")
    canvas: Any = figure.canvas
    pixels, size = canvas.print_to_buffer()
    options = {"compression": "tiff_lzw"} if page.format == "TIFF" else {}
    contents = io.BytesIO()
    Image.frombuffer("RGBA", size, pixels).convert("RGB").save(
        contents, page.format, dpi=(page.dpi, page.dpi), **options
    )
    return contents.getvalue()
