"""A temporary folder that exists only once something needs it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from fourfold.errors import InputError
from fourfold.output import PathName


class Spill:
    """Temporary files under `parent`, removed when `cleanup` closes."""

    def __init__(self, parent: PathName | None, cleanup: ExitStack) -> None:
        if parent is not None and not os.path.isdir(parent):
            raise InputError(f"The folder for temporary files, {parent}, does not exist. Create it first.")
        self._parent = parent
        self._cleanup = cleanup

    @cached_property
    def _folder(self) -> str:
        from tempfile import TemporaryDirectory

        return self._cleanup.enter_context(TemporaryDirectory(prefix="fourfold-", dir=self._parent))

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to write, such as a full disk, into a message."""
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write temporary files in {self._parent or 'the temporary folder'}: "
                f"{error.strerror or error}. Free some space, or name another folder with --spill-dir."
            ) from error

    def new_path(self) -> str:
        with self.explained():
            return os.path.join(self._folder, os.urandom(8).hex())
