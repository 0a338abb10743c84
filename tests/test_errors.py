"""A message keeps the options that it names, through context, warnings and pickles."""

import pickle

import pytest

import fastmetrics as fm
from fastmetrics.errors import Message, Option, for_each_score, mention, message_of, naming, warn
from fastmetrics.streams.spill import SpillError


def test_options_read_as_arguments():
    message = mention("Pass {threshold:a threshold}, {pos_label}, {sheet=} or {nan_policy='omit'}.")
    error = fm.InputError("The column '{rest}' is odd. ", message)
    assert error.args == ("The column '{rest}' is odd. Pass a threshold, pos_label, sheet= or nan_policy='omit'.",)
    assert error.options == ["threshold", "pos_label", "sheet", "nan_policy"]


@pytest.mark.parametrize("kind", [fm.InputError, SpillError])
def test_context_and_pickling_keep_the_options(kind):
    with pytest.raises(kind) as raised, naming("crp"), naming("crp"):
        raise kind("Pass ", Option("rest", True), ".")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), str(error), error.options) == (kind, "For 'crp': Pass rest=True.", ["rest"])


def test_a_warning_about_one_score_keeps_its_options():
    def work(name):
        if name == "crp":
            warn(Message("Check ", Option("pos_label"), "."))

    with pytest.warns(UserWarning, match="For 'crp': Check pos_label.") as caught:
        for_each_score(["crp", "pct"], work)
    assert Option("pos_label") in message_of(caught[0].message).parts
