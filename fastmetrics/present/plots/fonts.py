"""An installed font for Chinese text, which Matplotlib's own fonts lack, and its TrueType copy for a PDF."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from fastmetrics.errors import warn
from fastmetrics.results.display import screen_width

CHINESE_FAMILIES = (
    "Microsoft YaHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Source Han Sans CN",
    "Hiragino Sans GB",
    "SimHei",
    "Heiti SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Noto Sans CJK JP",  # older Matplotlibs see only the first font of a collection
    "Arial Unicode MS",
    "Droid Sans Fallback",
    "SimSun",
    "Songti SC",
    "Noto Serif CJK SC",
    "AR PL UMing CN",
)
NO_FONT = (
    "Chinese characters are missing from the installed fonts. Install Noto Sans CJK SC (on Debian or Ubuntu, "
    "apt install fonts-noto-cjk), Microsoft YaHei or SimHei."
)


def chinese_texts(artist: Artist) -> list[Text]:
    return [text for text in artist.findobj(Text) if screen_width(text.get_text()) > len(text.get_text())]


def with_chinese_font(ax: Axes) -> Axes:
    """The caller's own fonts come first, and Matplotlib's settings stay as they are."""
    lacking = [text for text in chinese_texts(ax) if not _has_its_letters(text)]
    if not lacking:
        return ax
    family = chinese_family()
    if family is None:
        warn(NO_FONT)
        return ax
    for text in lacking:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), family])))
    return ax


@functools.cache
def chinese_family() -> str | None:
    if _known_family() is None:
        _add_new_fonts()
    return _known_family()


def _has_its_letters(text: Text) -> bool:
    paths = [font_manager.findfont(font_manager.FontProperties(family=[name])) for name in text.get_fontfamily()]
    fonts = [font_manager.get_font(path) for path in paths]
    wide = [letter for letter in text.get_text() if screen_width(letter) == 2]
    return all(any(font.get_char_index(ord(letter)) for font in fonts) for letter in wide)


def _known_family() -> str | None:
    known = set(font_manager.fontManager.get_font_names())
    return next((family for family in CHINESE_FAMILIES if family in known), None)


def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once, and so misses those installed since."""
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for path in set(font_manager.findSystemFonts()) - listed:
        with contextlib.suppress(OSError, RuntimeError):  # such as a font of bitmaps
            font_manager.fontManager.addfont(path)


@contextmanager
def truetype_outlines(figure: Figure) -> Iterator[None]:
    """Inside, the figure's Chinese text is set in a TrueType font.

    Matplotlib would embed a font with PostScript outlines, such as Noto Sans CJK, under a TrueType heading, which the
    checks of journals reject.
    """
    from fontTools.ttLib import TTFont

    texts = chinese_texts(figure)
    family = chinese_family() if texts else None
    if family is None:
        yield
        return
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    with TTFont(path, fontNumber=getattr(path, "face_index", 0)) as font, tempfile.TemporaryDirectory() as folder:
        if "glyf" in font:
            yield
            return
        copy = Path(folder, "copy.ttf")
        name = f"{family} {copy.parent.name}"  # Matplotlib remembers the file of each name
        _converted(font, name, {letter for text in texts for letter in text.get_text()}).save(copy)
        manager = font_manager.fontManager
        manager.addfont(copy)
        entry = manager.ttflist[-1]
        families = [text.get_fontfamily() for text in texts]
        for text, own in zip(texts, families):
            text.set_fontfamily([name if each == family else each for each in own])
        try:
            yield
        finally:
            manager.ttflist.remove(entry)
            for text, own in zip(texts, families):
                text.set_fontfamily(own)


def _converted(font: Any, family: str, letters: set[str]) -> Any:
    """Only the glyphs of these letters."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    known = font.getBestCmap()
    names = {ord(letter): known[ord(letter)] for letter in sorted(letters) if ord(letter) in known}
    outlines = font.getGlyphSet()
    glyphs = {}
    for name in dict.fromkeys([".notdef", *names.values()]):
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    builder = FontBuilder(font["head"].unitsPerEm, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (outlines[name].width, glyph.xMin) for name, glyph in glyphs.items()})
    builder.setupHorizontalHeader(ascent=font["hhea"].ascent, descent=font["hhea"].descent)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": font["name"].getDebugName(6)})
    builder.setupOS2(sTypoAscender=font["OS/2"].sTypoAscender, sTypoDescender=font["OS/2"].sTypoDescender)
    builder.setupPost()
    return builder
