"""The public surface: all of it is documented, typed and pickled by public names, and its examples run."""

import doctest
import importlib
import inspect
import io
import pickle
import pkgutil
import re
import subprocess
import sys
import types
import typing

import pytest

import fastmetrics as fm
import fastmetrics.integrations
from tests.strategies import sample

POINT_METRICS = ("accuracy", "precision", "recall", "f1", "sensitivity", "specificity", "ppv", "npv")
HOSTS = ("sklearn", "torch", "xgboost", "lightgbm", "dask", "transformers", "keras")
"""Each has a public module of its name in `fastmetrics.integrations`."""
MADE_BY_THE_PACKAGE = (
    *(fm.Benchmark, fm.SampleSize, fm.Calibration, fm.Comparison, fm.Curve, fm.Cutpoint, fm.CutpointInterval),
    *(fm.Difference, fm.Evaluation, fm.Interval, fm.Omnibus),
)
"""Users read their attributes, and never call their constructors."""


def is_ours(thing):
    return getattr(thing, "__module__", "").split(".")[0] == "fastmetrics"


def public_modules():
    yield fm
    for name in ("plots", *(f"integrations.{host}" for host in HOSTS)):
        try:
            yield importlib.import_module(f"fastmetrics.{name}")
        except ModuleNotFoundError as error:
            if (error.name or "").startswith("fastmetrics"):
                raise


def public_names(module):
    defined = [name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == module.__name__]
    return getattr(module, "__all__", [name for name in defined if not name.startswith("_")])


def members_of(kind):
    """The public methods and properties that the package defines, and not those inherited from a host."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name, None)
        function = getattr(member, "__func__", None) or getattr(member, "fget", None) or getattr(member, "func", member)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, member


def public_surface():
    callables = {"threshold_metric().at": type(fm.threshold_metric(lambda *cells: sum(cells), name="rows")).at}
    properties = {}
    for module in public_modules():
        for name in public_names(module):
            thing = getattr(module, name)
            path = f"{module.__name__}.{name}"
            if inspect.isclass(thing) or inspect.isfunction(thing):
                callables[path] = thing
            for member_name, member in members_of(thing) if inspect.isclass(thing) else ():
                if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                    callables[f"{path}.{member_name}"] = getattr(thing, member_name)
                else:
                    properties[f"{path}.{member_name}"] = member
    return callables, properties


CALLABLES, PROPERTIES = public_surface()


def sections_of(thing):
    _, *titles_and_texts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""))
    return dict(zip(titles_and_texts[::2], titles_and_texts[1::2]))


def names_in(section):
    headings = [line.partition(":")[0] for line in section.splitlines() if not line.startswith(" ")]
    return {name for heading in headings for name in re.findall(r"\w+", heading)}


def parameters_of(thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return []
    parameters = inspect.signature(thing).parameters.values()
    return [each for each in parameters if each.name != "self" and not each.name.startswith("_")]


def is_bare_any(annotation):
    if isinstance(annotation, str):
        return "Any" in annotation.split(" | ")
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    alternatives = typing.get_args(annotation) if is_union else [annotation]
    return any(each is typing.Any or each is inspect.Parameter.empty for each in alternatives)


def test_the_search_finds_functions_classes_and_methods():
    assert {"fastmetrics.f1", "fastmetrics.Accumulator.load", "fastmetrics.Comparison.pair"} <= set(CALLABLES)
    assert "fastmetrics.Comparison.models" in PROPERTIES
    assert set(HOSTS) <= {module.name for module in pkgutil.iter_modules(fastmetrics.integrations.__path__)}


@pytest.mark.parametrize("path", CALLABLES)
def test_parameters_and_result_are_documented(path):
    thing = CALLABLES[path]
    sections = sections_of(thing)
    documented = names_in(sections.get("Attributes" if thing in MADE_BY_THE_PACKAGE else "Parameters", ""))
    assert [each.name for each in parameters_of(thing) if each.name not in documented] == []
    assert not re.search(r"(?m)^ *\{\w+\}$", thing.__doc__ or ""), "a shared text was not filled in"
    if not inspect.isclass(thing) and inspect.signature(thing).return_annotation not in (None, "None"):
        assert "Returns" in sections


def test_properties_are_documented():
    assert [path for path, member in PROPERTIES.items() if not member.__doc__] == []


WARMUP = pytest.param("fastmetrics.warmup", marks=[pytest.mark.compiled, pytest.mark.long])


@pytest.mark.parametrize("path", [*(path for path in CALLABLES if path != "fastmetrics.warmup"), WARMUP])
def test_the_example_runs(path, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    request.addfinalizer(close_figures)
    text = sections_of(CALLABLES[path]).get("Examples", "")
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, path, path, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted, "there is no example"
    assert not outcome.failed


def close_figures():
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.parametrize("path", CALLABLES)
def test_no_signature_has_a_bare_any(path):
    thing = CALLABLES[path]
    annotations = {each.name: each.annotation for each in parameters_of(thing)}
    if not inspect.isclass(thing):
        annotations["return"] = inspect.signature(thing).return_annotation
    assert [name for name, annotation in annotations.items() if is_bare_any(annotation)] == []


def test_dir_shows_the_public_names_only():
    assert set(dir(fm)) == {*fm.__all__, "plots", "__version__"}


def test_plots_load_on_first_use():
    pytest.importorskip("matplotlib")
    program = """
import sys
import fastmetrics as fm
assert not {"fastmetrics.plots", "matplotlib"} & set(sys.modules)
assert fm.plots is sys.modules["fastmetrics.plots"]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.split(".")[0] == "fastmetrics":
            assert module == "fastmetrics" and name in fm.__all__, f"the pickle names {module}.{name}"
        return super().find_class(module, name)


def unpickled(thing):
    return PublicUnpickler(io.BytesIO(pickle.dumps(thing))).load()


def profit(tp, fp, tn, fn):
    return 4 * tp - 3 * fp


def test_pickles_of_results_name_no_private_module():
    labels, scores = sample(100)
    own = fm.threshold_metric(profit, name="profit").at("best")
    curve = fm.curve(labels, scores)
    cutpoint = curve.best(own)
    comparison = fm.compare(labels, {"a": scores, "b": scores.round(1)})
    runs = {"m": ["a", "b"] * 6, "d": sorted([*range(6)] * 2)}
    results = [
        fm.benchmark(runs, model="m", dataset="d", value=[2, 1] * 6, better="higher"),
        curve,
        cutpoint,
        comparison,
        comparison.omnibus,
        comparison.pair("a", "b"),
        fm.calibration(labels, scores),
        fm.confusion_matrix(labels, scores),
        fm.evaluate(labels, scores, cutpoint, metrics=["eer", own]),
        fm.interval(labels, scores, own, n_resamples=20, rng=0),
        fm.cutpoint_interval(labels, scores, n_resamples=20, rng=0),
        fm.sample_size("sensitivity", expected=0.9, width=0.1),
    ]
    assert {type(result) for result in results} == {*MADE_BY_THE_PACKAGE, fm.Confusion}
    for result in results:
        assert repr(unpickled(result)) == repr(result)


@pytest.mark.parametrize("max_bins", [None, 8])
@pytest.mark.parametrize("weighted", [False, True])
def test_pickles_of_accumulators_name_no_private_module(max_bins, weighted):
    labels, scores = sample(100)
    accumulator = fm.Accumulator(max_bins)
    for _ in range(2):  # the second round holds bins and new rows together
        accumulator.update(labels, scores, scores if weighted else None)
        assert repr(unpickled(accumulator).compute()) == repr(accumulator.compute())


@pytest.mark.parametrize("name", POINT_METRICS)
def test_point_metrics_pickle_by_their_public_name(name):
    assert unpickled(getattr(fm, name)) is getattr(fm, name)
