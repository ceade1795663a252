"""The one careful writer. Modes are set through descriptors, as the sandbox may refuse to set them by path."""

import errno
import io
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from skillsyncd import ToolError

from .wording import shown


def write(path: Path, content: BinaryIO) -> None:
    """After a crash the file is the old one or the new one, unless it has several hard links."""
    exists = path.exists()
    if exists and path.stat().st_nlink > 1:
        _overwrite(path, content)
        return
    with _draft_beside(path) as draft:
        _create(draft, content, like=path if exists else None)
        if exists:
            os.replace(draft, path)
        else:
            _rename_to_new_name(draft, path)
    _sync_folder(path.parent)


def move(source: Path, destination: Path) -> None:
    """Never overwrites. Between disks, the source goes only once the whole copy is in place."""
    try:
        _rename_to_new_name(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _require_removable(source)
        with _draft_beside(destination) as draft:
            copy(source, draft)
            _rename_to_new_name(draft, destination)
        _sync_folder(destination.parent)
        remove(source)
    else:
        _sync_folder(destination.parent)


def copy(source: Path, destination: Path) -> None:
    """With modes and modification times, and with links as links."""
    status = source.lstat()
    if stat.S_ISLNK(status.st_mode):
        destination.symlink_to(os.readlink(source))
    elif stat.S_ISDIR(status.st_mode):
        destination.mkdir(0o700)
        for name in os.listdir(source):
            copy(source / name, destination / name)
        if sys.platform == "win32":  # a folder cannot be opened there
            shutil.copystat(source, destination)
        else:
            with _descriptor(destination) as folder:
                _inherit(folder, source, keep_times=True)
        _sync_folder(destination)
    elif stat.S_ISREG(status.st_mode):
        with open(source, "rb") as content:
            _create(destination, content, like=source, keep_times=True)
    else:
        raise ToolError(f"{shown(source)} is a device, pipe or socket, which cannot be copied. Nothing was changed.")


def remove(path: Path) -> None:
    if stat.S_ISDIR(path.lstat().st_mode):
        shutil.rmtree(path)
    else:
        path.unlink()


@contextmanager
def folders_for(path: Path) -> Iterator[list[str]]:
    """Make the missing folders above `path` and name them, innermost first. A failure takes them away again."""
    missing = [str(folder) for folder in path.parents if not os.path.lexists(folder)]
    try:
        for folder in reversed(missing):
            os.mkdir(folder)
        yield missing
    except BaseException:
        remove_if_empty(missing)
        raise


def remove_if_empty(folders: list[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def _require_removable(source: Path) -> None:
    """Found out first, so that a move cannot stop with half of its source removed."""
    inner = [] if source.is_symlink() else [folder for folder, _, _ in os.walk(source)]
    for folder in (str(source.parent), *inner):
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), folder)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".skillsyncd-{os.urandom(6).hex()}.tmp")
    try:
        yield draft
    finally:
        with suppress(FileNotFoundError):
            remove(draft)


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _create(path: Path, content: BinaryIO, like: Path | None, keep_times: bool = False) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if like else 0o666), "wb") as file:
        shutil.copyfileobj(content, file)
        file.flush()
        if like:
            _inherit(file.fileno(), like, keep_times)
        os.fsync(file.fileno())
    if sys.platform == "win32" and like and keep_times:
        shutil.copystat(like, path)


def _inherit(descriptor: int, original: Path, keep_times: bool) -> None:
    if sys.platform == "win32":  # a file takes its access list from its folder
        return
    status = original.stat()
    # Only root may give a file away, and some disks have no owners or attributes.
    for owner, group in (-1, status.st_gid), (status.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(original):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(original, name))
    try:
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
    except OSError:
        # A move to a disk that has no modes goes ahead.
        copy = os.fstat(descriptor)
        if copy.st_dev == status.st_dev and copy.st_mode != status.st_mode:
            raise
    if keep_times:
        os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))


def _overwrite(path: Path, content: BinaryIO) -> None:
    """In place, as a new file would part this name from the file's other names."""
    size = content.seek(0, io.SEEK_END)
    with open(path, "r+b") as file:
        # The part that needs new space goes first, so that a full disk leaves the old content whole.
        old_size = file.seek(0, io.SEEK_END)
        content.seek(old_size)
        try:
            shutil.copyfileobj(content, file)
            file.flush()
        except OSError:
            os.ftruncate(file.fileno(), old_size)
            raise
        content.seek(0)
        file.seek(0)
        shutil.copyfileobj(content, file)
        file.truncate(size)
        os.fsync(file.fileno())


def _rename_to_new_name(source: Path, destination: Path) -> None:
    """rename() would overwrite; link() and mkdir() fail if the name is taken."""
    if sys.platform == "win32":  # there it never does
        os.rename(source, destination)
        return
    if stat.S_ISDIR(source.lstat().st_mode):
        destination.mkdir()
        release = destination.rmdir
    else:
        release = destination.unlink
        try:
            os.link(source, destination, follow_symlinks=False)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.EXDEV):
                raise
            # FAT and some network disks have no hard links.
            destination.touch(exist_ok=False)
        else:
            try:
                source.unlink()
            except OSError:
                release()
                raise
            return
    try:
        os.rename(source, destination)
    except OSError:
        release()
        raise


def _sync_folder(folder: Path) -> None:
    # Some disks cannot sync a folder, and the change itself is made by now.
    with suppress(OSError), _descriptor(folder) as descriptor:
        os.fsync(descriptor)
