"""Files that appear whole or not at all, and to nobody who could not read the file that they replace."""

import errno
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NEW_FILE_MODE = 0o666  # less the umask, as for any new file
PRIVATE_MODE = 0o600
OPEN_FILES = "/proc/self/fd"
POSIX_ACL = "system.posix_acl_access"
ACL_ATTRIBUTES = (POSIX_ACL, "system.nfs4_acl")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft to write, which then takes the place and the permissions of `path`. Errors name `path`."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        # Whoever opens the draft while it is open to all could read it after its mode has changed.
        mode = PRIVATE_MODE if target.exists() else NEW_FILE_MODE
        with _drafting(draft, mode) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):  # it has been renamed, or was never made
            draft.unlink()


@contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[BinaryIO]:
    """Where it can, the draft gets its name only when it is whole, so that a process that is killed leaves none."""
    nameless = _open_nameless(draft.parent, mode)
    if nameless is None:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        return
    with open(nameless, "wb") as file:
        yield file
        # Only with a descriptor, which the absolute path overrides, does Python follow the link to the file itself.
        os.link(f"{OPEN_FILES}/{nameless}", draft, src_dir_fd=nameless)


def _open_nameless(folder: Path, mode: int) -> int | None:
    if sys.platform == "linux" and os.path.isdir(OPEN_FILES):
        with suppress(OSError):  # NFS has no such files; any other trouble will meet the named draft too
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _copy_permissions(target: Path, draft: Path) -> None:
    replaced = target.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # each succeeds only for a user who has the right
            os.chown(draft, -1, replaced.st_gid)
            os.chown(draft, replaced.st_uid, -1)
    mode = stat.S_IMODE(replaced.st_mode)
    acls = _acls_of(target)
    if draft.stat().st_gid != replaced.st_gid:
        mode = _mode_for_another_group(mode, has_posix_acl=POSIX_ACL in acls)
        acls = {}
    if POSIX_ACL in _acls_of(draft):  # the folder's default, whose entries the mode would switch on
        os.removexattr(draft, POSIX_ACL)
    for attribute, acl in acls.items():
        os.setxattr(draft, attribute, acl)
    if mode != stat.S_IMODE(draft.stat().st_mode):  # a file system without modes may refuse the call
        draft.chmod(mode)


def _mode_for_another_group(mode: int, has_posix_acl: bool) -> int:
    """People move between the group and the others, so both get only what both had. An ACL may bar any of them."""
    common = 0 if has_posix_acl else (mode >> 3) & mode & stat.S_IRWXO
    return (mode & stat.S_IRWXU) | (common << 3) | common


def _acls_of(file: Path) -> dict[str, bytes]:
    """The access control lists, by the extended attribute in which Linux keeps each."""
    if sys.platform != "linux":
        return {}
    acls = {}
    for attribute in ACL_ATTRIBUTES:
        try:
            acls[attribute] = os.getxattr(file, attribute)
        except OSError as error:
            if error.errno not in (errno.ENODATA, errno.ENOTSUP):
                raise
    return acls
