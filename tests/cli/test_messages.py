"""A command's messages name flags, those of `evaluate_file` name its arguments, and neither alters the user's words."""

import re

import pandas as pd
import pytest
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app

ARGUMENT = re.compile(
    r"y_true|y_score|pos_label|sample_weight|nan_policy|on_undefined|from_logits|max_bins|memory_limit|ignore_index"
    r"|test_positive|test_negative|no_header|evaluate_file|fm\.|(?<![-\w])(?:[a-z]+=(?!\d)|method ['i])"
)
STUDY = pd.DataFrame(
    {
        "y": [1, 0] * 6,
        "p": [0.9, 0.1, 0.8, 0.3, 0.4, 0.6, 0.7, 0.2, 0.55, 0.45, 0.35, 0.05],
        "big": [9, 1, 8, 3, 4, 6, 7, 2, 5, 5, 3, 0],
        "gappy": [0.9, None, 0.8, 0.3] * 3,
        "words": ["ill", "well"] * 6,
        "three": [1, 0, -1] * 4,
        "ones": [1] * 12,
        "flags": [1.0, 0.0, 0.0] * 4,
        "grade": ["low", "mid", "high"] * 4,
        "limit": ["<1", "2", "3"] * 4,
        "count": [10, 25, 40] * 4,
        "huge": [1e305] * 12,
        "crowd": [2**52] * 12,
        "task": [*"aaaabbbbccdd"],
        "model": [*"mmnnmmnnmmnn"],
    }
)
BAD_CALLS = """
evaluate --label words --score p
evaluate --label words --score p --positive sick
evaluate --label words --score p --rest
evaluate --label three --score p
evaluate --label grade --score p --positive low
evaluate --label ones --score p
evaluate --label ones --score p --ci
evaluate --label y --score 1
evaluate --label y --score gappy
evaluate --label y --score gappy --drop-missing
evaluate --label y --score grade
evaluate --label y --score grade --levels low,mid
evaluate --label y --score grade --levels low,low
evaluate --label y --score grade --levels low,mid,high --metric f2
evaluate --label y --score grade --test-positive high
evaluate --label y --score grade --test-positive high --test-negative low
evaluate --label y --score grade --test-positive high --test-negative high
evaluate --label y --score p --levels a,b
evaluate --label y --score p --ignore 1
evaluate --label y --score p --ignore 7 --rest --positive 1
evaluate --label y --score p --sheet 2
evaluate --label y --score p --encoding nope
evaluate --label y --score p --no-header
evaluate --label y --score p --max-bins 1
evaluate --label y --score p --memory-limit much
evaluate --label y --score p --from-logits --threshold 3
evaluate --label y --score p --metric brier --direction lower
evaluate --label y --score p --weight huge
evaluate --label y --score p --weight count --ci
evaluate --label y --score p --frequency crowd
evaluate --label y --score p --ci --method mcnemar
evaluate --label y --score p --ci --method nope
evaluate --label y --score p --ci --method classic --threshold 0.65
evaluate --label y --score big --metric f2
evaluate --label y --score big --metric brier
evaluate --label y --score big --require f1>0.5
evaluate --label y --score limit --from-logits
evaluate --label y --score limit --max-bins 8
evaluate --label y --score flags --positive 0
evaluate --label y --score p --labels copy.csv --on task
evaluate --label y --score p --labels copy.csv --max-bins 8
compare --label y --score p --score big --method wilson
compare --label y --score p --score big --metric f1
compare --label ones --score p --score big
compare --label ones --score p --score big --metric average_precision
summary --label ones --score p --score big
summary --label y --score p --score big --weight count
report --label ones --score p --score big -o report.html
report --label y --score gappy -o report.html
table --label ones --score p
benchmark --dataset task --model model --label y --score p
benchmark --dataset task --model ones --label y --score p
benchmark --dataset task --model model --run big --value p
benchmark --dataset task --model model --run p --value gappy --better lower
""".strip().splitlines()


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STUDY.to_csv("study.csv", index=False)
    STUDY.to_csv("copy.csv", index=False)


def messages(*arguments):
    return CliRunner().invoke(app, [*arguments, "study.csv"], catch_exceptions=False).stderr


@pytest.mark.parametrize("call", BAD_CALLS)
def test_a_command_names_no_argument(call):
    said = messages(*call.split())
    assert said.startswith(("Error: ", "Note: "))
    assert not ARGUMENT.search(said), said


@pytest.mark.parametrize(
    ("label", "score", "options", "advice"),
    [
        ("three", "p", {}, "with ignore_index=-1."),
        ("y", "gappy", {}, "with nan_policy='omit'."),
        ("y", "flags", {"pos_label": 0}, "pass test_positive=0; for flags, test_positive=1."),
        ("y", "p", {"weight": "huge"}, "^weight reaches"),
        ("y", "limit", {"max_bins": 8}, "leave out memory_limit and max_bins."),
    ],
)
def test_evaluate_file_names_its_own_arguments(label, score, options, advice):
    with pytest.raises(fm.InputError, match=advice):
        fm.evaluate_file("study.csv", label, score, **options)


@pytest.mark.parametrize("word", ["pos_label", "--weight", "{levels}", "it's y_true"])
def test_the_users_words_stay(word):
    pd.DataFrame({word: [word, "other"], "p": [0.9, 0.1]}).to_csv("study.csv", index=False)
    start = f"Column {word!r} holds {word!r}, 'other'; say which is positive with"
    assert messages("evaluate", f"--label={word}", "--score", "p") == f"Error: {start} --positive.\n"
    with pytest.raises(fm.InputError) as raised:
        fm.evaluate_file("study.csv", word, "p")
    assert str(raised.value) == f"{start} pos_label."
