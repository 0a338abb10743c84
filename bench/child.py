"""Measurements that need a process of their own. Memory is read from Linux's /proc."""

import os
import subprocess
import sys
from pathlib import Path

COMPILED = "from fastmetrics.changeover import change_now; change_now()\n"


def in_child(code, **variables):
    """What the code prints. It runs on the compiled engine, and loads each kernel at its first call."""
    return python("-c", COMPILED + code, **variables)


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    root = Path(__file__).parents[1]
    return subprocess.run(command, env=os.environ | variables, cwd=root, check=True, stdout=subprocess.PIPE).stdout


def peak_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def extra_bytes(call):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    before = peak_bytes()
    call()
    return peak_bytes() - before
