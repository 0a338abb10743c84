"""An installed font for Chinese text, which Matplotlib's own fonts lack."""

import contextlib
import functools

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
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
