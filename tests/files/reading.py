"""Short ways to read a file, with the usual options and those of the file side by side."""

from fastmetrics.files.formats import open_requested
from fastmetrics.files.reader import Reader
from fastmetrics.files.request import Request
from fastmetrics.options import Options


def reader_of(path, label, scores, **given):
    usual = {name: given.pop(name) for name in Options._fields if name in given}
    return Reader(Request(path, label, scores, Options(**usual), **given))


def read_rows(path, label, score, **given):
    return reader_of(path, label, [score], **given).read().rows


def source_of(path, wanted, sheet=None):
    return open_requested(Request(path, "", [], Options(), sheet=sheet), wanted)
