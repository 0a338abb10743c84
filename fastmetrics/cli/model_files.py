"""Several files as one model each."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from fastmetrics.errors import InputError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")


def model_names(files: Sequence[Path], taken: Collection[str | None]) -> list[str]:
    """Each file's stem, or as much more of its path as tells it from the other files and the `taken` column names."""
    choices = [_names_of(file, files, taken) for file in files]
    while True:
        names = [options[0] for options in choices]
        uses = Counter([*names, *taken])
        clashing = [options for options in choices if uses[options[0]] > 1]
        if not clashing:
            return names
        if all(len(options) == 1 for options in clashing):
            raise InputError(f"The file {clashing[0][0]} is given twice; give each model's file once.")
        for options in clashing:
            if len(options) > 1:
                del options[0]


def _names_of(file: Path, files: Sequence[Path], taken: Collection[str | None]) -> list[str]:
    """From the shortest to the whole path."""
    if str(file) == "-":
        return ["stdin", "-"]
    path = Path(os.path.abspath(file))
    unpacked = path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    stem = path.name if path.is_dir() else unpacked.stem
    has_namesake_beside = sum(each.absolute().with_suffix("") == path.with_suffix("") for each in files) > 1
    last = path.name if has_namesake_beside or stem in taken else stem
    folders = path.parent.parts[1:]
    longer = ["/".join([*folders[start:], last]) for start in reversed(range(len(folders)))]
    return [last, *longer, str(path)]


def is_named(file: Path, name: str) -> bool:
    """Whether this is the file's own name, with or without its suffix, or a path to it."""
    return name in (file.name, file.stem) or Path(name).resolve() == file.resolve()
