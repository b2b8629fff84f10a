"""Failures that a caller can act on. A message names the thing, the cause and the way out."""


class KpedgeError(Exception):
    """The base of every error that kpedge raises on purpose. Its message is written for the user."""


class Cancelled(KpedgeError):
    """The work was stopped by `Workspace.cancel`. What it had stored stays."""


class MissingError(KpedgeError):
    """There is no pack of that name."""


class StorageError(KpedgeError):
    """Something could not be written: the disk is full, or the folder is read-only."""


class StateError(KpedgeError):
    """A state cannot be used. The message is a clause, such as "it ends too early"."""


class FileError(KpedgeError):
    """`reason` is a sentence whose subject is `path`."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path} {reason}")
        self.path = path
        self.reason = reason


class DocumentError(FileError):
    """One of the user's files cannot be read. The others still can."""


class DamagedError(FileError):
    """Stored text is not as it was written."""


class RefusedError(KpedgeError):
    """The hub answered, and will not give this model."""
