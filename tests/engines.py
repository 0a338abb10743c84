"""Runs a test on either engine, or on a mix of both. Without this, tests run on the compiled one."""

import functools
import math
import random
import sys
from contextlib import contextmanager, nullcontext
from unittest import mock

from fastmetrics import changeover
from fastmetrics.engine.compiled import compiler

SHARE_REFUSED = 0.3
refusals = []


def refusing_on_request(function, kernel=compiler.kernel):
    compiled = kernel(function)

    @functools.wraps(function)
    def call(*arguments):
        if refusals and refusals[-1](function.__name__) < SHARE_REFUSED:
            raise changeover.NotCompiled
        return compiled(*arguments)

    return call


assert "fastmetrics.engine.compiled.hints" not in sys.modules, "import this before any kernel is defined"
compiler.kernel = refusing_on_request


def plain():
    return mock.patch.object(changeover, "LOAD_SECONDS", math.inf)


def mixed(seed=0):
    """Any call of a kernel may be refused, as while a process changes over, so that the engines alternate at random."""
    draws = random.Random(seed)
    return refusing(lambda _: draws.random())


def held_mix(seed):
    """The same kernels are refused throughout, so that two calls add their floats in the same order."""
    return refusing(lambda kernel: random.Random(f"{seed} {kernel}").random())


@contextmanager
def refusing(draw_for):
    refusals.append(draw_for)
    try:
        yield
    finally:
        refusals.pop()


ENGINES = {"compiled": nullcontext, "plain": plain, "mixed": mixed}
