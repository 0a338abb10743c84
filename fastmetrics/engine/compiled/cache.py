"""The disk cache of kernels, which may be missing, shared, read-only or damaged.

A kernel is compiled to one *variant* per combination of types. Each has files of its own, since processes that add
variants to one index at once can mix them up. Their names hold two hashes. The first covers the code and the types, and
tells without Numba whether importing it could be worth while. The second covers what Numba compiles for.
"""

import functools
import hashlib
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

TREATMENT = "_in_kernels"
"""The attribute of a helper that says how it is compiled."""
INDEX = ".nbi"

in_use: Counter[Path] = Counter()
"""How many of this process's variants each folder holds."""


class Variant:
    def __init__(self, kernel: FunctionType, types: tuple[Any, ...]) -> None:
        self._kernel = kernel
        self._stem = f"{kernel.__name__}_{_hash(_definition(kernel), _compiler(), types)}"
        self.may_be_stored = holds(self._stem)

    def named_for(self, signature: tuple[Any, ...]) -> FunctionType:
        """A copy of the kernel, after whose name Numba calls the files."""
        copy = FunctionType(self._kernel.__code__, self._kernel.__globals__)
        copy.__qualname__ = f"{self._stem}_{_hash(signature, _target())}"
        return copy


_variant = functools.cache(Variant)


def variant_of(kernel: FunctionType, arguments: tuple[Any, ...]) -> Variant:
    annotations = kernel.__annotations__.values()
    return _variant(kernel, tuple(map(_type_of, annotations, arguments)))


def _type_of(annotation: Any, argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.dtype.str, argument.ndim
    if isinstance(argument, tuple):
        return tuple(_type_of(None, item) for item in argument)
    return (annotation if annotation in (int, float) else type(argument)).__name__


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@functools.cache
def _definition(function: FunctionType) -> str:
    """A hash of its code and of all that it names. Numba watches only a kernel's own file, and would go stale."""
    codes = list(_with_inner(function.__code__))
    named = [function.__globals__[name] for code in codes for name in code.co_names if name in function.__globals__]
    constants = [each for code in codes for each in code.co_consts if not isinstance(each, CodeType)]
    treatment = [each for each in getattr(function, TREATMENT, ()) if each is not function]
    others = [_described(each) for each in (*named, *treatment) if each is not function]
    return _hash([(code.co_code, code.co_names) for code in codes], constants, function.__defaults__, others)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _described(value: Any) -> Any:
    if isinstance(value, FunctionType) and value.__module__.startswith("fastmetrics."):
        return _definition(value)
    if isinstance(value, np.ndarray | np.generic):  # whose repr follows the user's print options
        return value.dtype.str, value.tobytes()
    return getattr(value, "__name__", value)


@functools.cache
def _compiler() -> str:
    """A hash of what shapes every kernel."""
    sources = [Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "emitting.py")]
    return _hash(sources, sys.implementation.cache_tag)


def _target() -> tuple[Any, ...]:
    """Hosts with one CPU name can differ in features, as virtual machines often do."""
    import numba
    from llvmlite import binding
    from numba.core import codegen, config

    name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return binding.get_process_triple(), name, features, numba.__version__, config.BOUNDSCHECK


def holds(name: str) -> bool:
    """Whether a variant whose name starts so was stored when the cache was first read."""
    return _folder_with(name) is not None


def _folder_with(name: str) -> Path | None:
    return next((folder for folder, files in _listings().items() if f".{name}" in files), None)


@functools.cache
def _listings() -> dict[Path, str]:
    """The names of the indexes in each folder, up to the first that can be written."""
    listings = {}
    for folder in _folders():
        with suppress(OSError):
            listings[folder] = " ".join(name for name in os.listdir(folder) if name.endswith(INDEX))
        if folder == writable_folder():
            break
    return listings


def _folders() -> list[Path]:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    of_user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba", "fastmetrics")
    usual = [Path(__file__).with_name("__pycache__"), *([of_user] if of_user.is_absolute() else [])]
    return [Path(chosen, "fastmetrics").absolute(), *usual] if chosen else usual


@functools.cache
def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def for_numba(function: FunctionType) -> Any:
    """Numba's cache of one variant, in the folder that holds it. Its own would pass over a read-only one."""
    from numba.core import caching

    class InOurFolders(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = InOurFolders

    return Cache(function)


class _Locator:
    """What Numba asks of a folder. The file's name already says all that a stamp or a line number would."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def from_function(cls, function: FunctionType, path: str) -> "_Locator | None":
        folder = _folder_with(function.__qualname__) or writable_folder()
        if folder is None:
            return None
        in_use[folder] += 1
        return cls(folder)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "0"
