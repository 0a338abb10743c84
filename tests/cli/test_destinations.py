"""What is written: who may read it, and what a signal, a full disk or a narrow encoding does to it."""

import errno
import gc
import os
import signal
import stat
import struct
import subprocess
import sys

import pytest

import fastmetrics as fm
from fastmetrics.present.showing import SUFFIXES, write_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's ACLs, signals and /dev/full")

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
OWNER, USER, GROUP, MASK, OTHERS = 0x01, 0x02, 0x04, 0x10, 0x20
NO_ID = 2**32 - 1
ENTRIES = [(OWNER, 6, NO_ID), (USER, 6, 1234), (GROUP, 0, NO_ID), (MASK, 6, NO_ID), (OTHERS, 0, NO_ID)]
ONE_COLLEAGUE = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)
"""The ACL that `setfacl -m u:1234:rw` gives a private file, as Linux stores it. The mode then reads 660."""
COUNTS = ("counts", "--tp", "45", "--fp", "10", "--fn", "5", "--tn", "90")


def save(path):
    fm.show({"roc_auc": 0.75}).save(path)


def set_acl(path, attribute):
    try:
        os.setxattr(path, attribute, ONE_COLLEAGUE)
    except OSError:
        pytest.skip("needs a file system with ACLs")


def access_to(path):
    return stat.S_IMODE(path.stat().st_mode), os.getxattr(path, ACCESS) if ACCESS in os.listxattr(path) else None


def command(*arguments, prelude="", stdout=subprocess.PIPE, **variables):
    code = f"{prelude}\nfrom fastmetrics.cli.app import main\nmain()"
    environment = os.environ | {"PYTHONUNBUFFERED": ""} | variables
    words = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, env=environment, timeout=300, check=False)


@pytest.fixture(params=["nameless drafts", "named drafts"])
def saved(request, tmp_path, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # fails as it does on a kernel that lacks them
    path = tmp_path / "table.csv"
    save(path)
    yield path
    assert list(tmp_path.iterdir()) == [path] and b"0.75" in path.read_bytes()


def test_a_new_file_has_the_usual_mode(saved, tmp_path_factory):
    usual = tmp_path_factory.mktemp("usual") / "file"
    usual.touch()
    assert access_to(saved) == access_to(usual)


def test_saving_over_a_file_keeps_its_acl(saved):
    set_acl(saved, ACCESS)
    save(saved)
    assert access_to(saved) == (0o660, ONE_COLLEAGUE)


def test_saving_over_a_file_does_not_add_the_folders_default_acl(saved):
    saved.chmod(0o640)
    set_acl(saved.parent, DEFAULT)
    save(saved)
    assert access_to(saved) == (0o640, None)


@pytest.mark.parametrize(("before", "after"), [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600), ("acl", 0o600)])
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(saved, monkeypatch, before, after):
    def refuse(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    other_groups = {4321} if os.geteuid() == 0 else set(os.getgroups()) - {saved.stat().st_gid}
    if not other_groups:
        pytest.skip("needs a second group")
    os.chown(saved, -1, other_groups.pop())
    set_acl(saved, ACCESS) if before == "acl" else saved.chmod(before)
    monkeypatch.setattr(os, "chown", refuse)
    save(saved)
    assert access_to(saved) == (after, None)


def test_a_program_that_is_killed_while_it_saves_leaves_no_draft(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("needs a file system with nameless files")
    code = """
import os, signal, sys, fastmetrics as fm
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
fm.Accumulator().save(sys.argv[1])
"""
    ended = subprocess.run([sys.executable, "-c", code, tmp_path / "state"], timeout=300, check=False)
    assert ended.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "handler", "status", "left"),
    [("SIGHUP", "SIG_DFL", 130, []), ("SIGXCPU", "SIG_DFL", 130, []), ("SIGHUP", "SIG_IGN", 0, ["table.csv"])],
)
def test_a_signal_ends_a_command_cleanly_unless_it_is_ignored(tmp_path, name, handler, status, left):
    prelude = f"""
import os, signal
signal.signal(signal.{name}, signal.{handler})
replace = os.replace
os.replace = lambda *paths: signal.raise_signal(signal.{name}) or replace(*paths)
"""
    ended = command(*COUNTS, "-o", tmp_path / "table.csv", prelude=prelude)
    assert (ended.returncode, [path.name for path in tmp_path.iterdir()]) == (status, left)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_is_one_plain_error_in_every_format(suffix):
    with open("/dev/full", "wb", buffering=0) as full, pytest.raises(OSError, match="No space left"):
        write_table({"roc_auc": 0.75}, full, suffix)
    gc.collect()


@pytest.mark.parametrize("suffix", [".docx", ".xlsx"])
def test_a_command_tells_of_a_full_disk_once(tmp_path, suffix):
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    ended = command(*COUNTS, "-o", tmp_path / f"table{suffix}", prelude=prelude, PYTHONDONTWRITEBYTECODE="1")
    (message,) = ended.stderr.decode().splitlines()
    assert ended.returncode == 2 and f"table{suffix} cannot be written" in message
    assert not list(tmp_path.iterdir())


def test_a_full_disk_behind_standard_output_is_told_once():
    with open("/dev/full", "wb") as full:
        ended = command(*COUNTS, stdout=full)
    (message,) = ended.stderr.decode().splitlines()
    assert ended.returncode == 2 and "No space left" in message


def test_a_pipe_in_a_narrow_encoding_is_readable(tmp_path):
    (tmp_path / "study.csv").write_text("y,Größe\n" + "1,9\n1,7\n1,3\n0,6\n0,2\n0,1\n" * 10, encoding="utf-8")
    summary = ("summary", tmp_path / "study.csv", "--label", "y", "--score", "Größe", "--threshold", 7)
    english = command(*summary, PYTHONIOENCODING="cp1252").stdout.decode("cp1252")
    assert " >=7 " in english and "Größe" in english and "\\u" not in english
    assert "灵敏度" in command(*COUNTS, "--lang", "zh", PYTHONIOENCODING="cp1252").stdout.decode("utf-8")
    assert "灵敏度" in command(*COUNTS, "--lang", "zh", PYTHONIOENCODING="gbk").stdout.decode("gbk")
