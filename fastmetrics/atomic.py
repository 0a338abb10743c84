"""Files that appear whole or not at all."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NEW_FILE_MODE = 0o666  # less the umask, as for any new file
PRIVATE_MODE = 0o600


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft to write, which then takes the place and the permissions of `path`. Errors name `path`."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        replaced = target.stat() if target.exists() else None
        # Whoever opens the draft while it is open to all could read it after its mode has changed.
        mode = NEW_FILE_MODE if replaced is None else PRIVATE_MODE
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replaced is not None:
            _copy_permissions(replaced, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):  # it has been renamed, or was never made
            draft.unlink()


def _copy_permissions(replaced: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # each succeeds only for a user who has the right
            os.chown(draft, -1, replaced.st_gid)
            os.chown(draft, replaced.st_uid, -1)
    mode = stat.S_IMODE(replaced.st_mode)
    if mode != stat.S_IMODE(draft.stat().st_mode):  # a file system without modes may refuse the call
        draft.chmod(mode)
