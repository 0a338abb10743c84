"""The catalog of phrases: both languages, and the terms of Chinese clinical papers."""

import re
import subprocess
import sys
from pathlib import Path
from string import Formatter

import pytest

import fastmetrics as fm
from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import LANGUAGES, catalog, label_of, say

PACKAGE = Path(fm.__file__).parent
PHRASES = {key: entry for key, entry in catalog().items() if not key.endswith(".other_names")}
# A decision curve's threshold probability, 阈值概率, is no cut-off of a marker.
AVOIDED = re.compile("敏感性|敏感度|灵敏性|特异性|阈值(?!概率)|临界值|界值|截点|切点|自助|自举")


def sources(*suffixes):
    return {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*") if path.suffix in suffixes}


def fields_of(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_every_phrase_has_both_languages_with_the_same_fields():
    for key, entry in PHRASES.items():
        assert tuple(entry) == LANGUAGES, key
        english, chinese = (fields_of(entry[lang]) for lang in LANGUAGES)
        if key == "places.limit.label":  # the limit as it was typed, or by its title
            english = english - {"name"} | {"title"}
        assert english == chinese and "" not in english, key


def test_no_phrase_is_written_twice():
    keys_by_text = {}
    for key, entry in PHRASES.items():
        if ".options." not in key and not key.startswith("tests."):  # one option or test may have several owners
            keys_by_text.setdefault(tuple(entry.values()), []).append(key)
    assert [keys for keys in keys_by_text.values() if len(keys) > 1] == []


def test_every_phrase_is_said_and_every_key_has_a_phrase():
    code = "".join(sources(".py", ".html").values())
    quoted = set(re.findall(r"""["']([\w.]+)["']""", code))
    assert [key for key in PHRASES if "." not in key and key not in quoted] == []
    assert set(re.findall(r"""\bsay\(["']([\w.]*\w)["']""", code)) <= set(PHRASES)


def test_a_call_that_shows_no_words_leaves_the_catalog_unread():
    code = (
        "import fastmetrics as fm; print(fm.show(fm.evaluate([1, 0], [0.9, 0.1])));"
        "from fastmetrics.present.phrases import catalog; assert not catalog.cache_info().currsize"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_no_text_uses_another_term():
    texts = sources(".py", ".toml", ".html", ".js", ".css")
    found = [
        f"{path.relative_to(PACKAGE)}: {line.strip()}"
        for path, text in texts.items()
        for line in text.splitlines()
        if AVOIDED.search(line) and not line.startswith("other_names = ")
    ]
    assert texts and found == []


def test_the_chinese_is_the_clinicians():
    """得分 is only the score of a score method, and the cells are abbreviated only where they are explained."""
    for key, entry in PHRASES.items():
        if not key.startswith(("metrics.", "explain.")):
            assert not re.search("得分(?!法|检验)|[TF][PN]", entry["zh"]), key


def test_chinese_formulas_spell_out_the_cells():
    abbreviated = [kind.name for kind in CLASSES if re.search("[TF][PN]", say(f"metrics.{kind.name}.equation", "zh"))]
    assert abbreviated == []


@pytest.mark.parametrize(
    ("lang", "label"), [("en", "Positive predictive value (prevalence 7%)"), ("zh", "阳性预测值（患病率 7%）")]
)
def test_a_label_gives_the_prevalence_as_a_percentage(lang, label):
    assert label_of(read_metric("ppv:prevalence=0.07"), lang) == label
