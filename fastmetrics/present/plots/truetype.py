"""TrueType copies of fonts with PostScript outlines, such as Noto Sans CJK.

Matplotlib would embed such a font under a TrueType heading, which the checks of journals reject.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.figure import Figure

from fastmetrics.present.plots.fonts import chinese_family, chinese_texts


@contextmanager
def truetype_outlines(figure: Figure) -> Iterator[None]:
    """Inside, the figure's Chinese text is set in a TrueType font."""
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


def _converted(font: TTFont, family: str, letters: set[str]) -> FontBuilder:
    """Only the glyphs of these letters."""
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
