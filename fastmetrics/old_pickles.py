"""Keeps the pickles of version 0.1.0 loading. They name the private modules that held each class then.

Most of those modules still hold their classes, and must keep them. Those that have moved are listed here. Newer
pickles name public classes only, and hold plain data.
"""

import sys

from fastmetrics.engine import counts

MOVED_MODULES = {"fastmetrics.counts": counts}


def register_moved_modules() -> None:
    for old_name, module in MOVED_MODULES.items():
        sys.modules.setdefault(old_name, module)
