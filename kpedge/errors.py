"""Failures that a caller can act on. A message names the thing, the cause and the way out."""

import enum
from typing import Self


class Remedy(enum.StrEnum):
    """A code for the way out, where front ends differ in what they offer.

    A message that has one ends with its `advice`, in the command line's words. Other front ends put in their own.
    """

    advice: str

    def __new__(cls, code: str, advice: str) -> Self:
        remedy = str.__new__(cls, code)
        remedy._value_, remedy.advice = code, advice
        return remedy

    ADD_FILE = "add_file", "Name a file, or `kpedge add` one."
    CHOOSE_MODEL = "choose_model", "Choose a model from `kpedge model list`."
    CHOOSE_PACK = "choose_pack", "`kpedge list` shows them, and `kpedge add PATH` makes one."
    COMPACT = "compact", "Use --method compact."
    GIVE_PASSWORD = "give_password", "Give it with --password, or save a copy without one."
    LOCAL_MODEL = "local_model", "Offline, give --model the path of a GGUF file."
    MORE_TOKENS = "more_tokens", "--max-tokens raises it."
    NAME_DOCUMENT = "name_document", "Give its name, its pack with --pack, or its PATH."
    OTHER_NAME = "other_name", "Give another name with --pack, or remove that pack."
    OTHER_WORDS = "other_words", "Try other words, name a file, or use --no-packs."
    QUANTIZE = "quantize", "Use --method quantize, after --undo if the pack is compacted."
    RAISE_BUDGET = "raise_budget", "Raise the budget with `kpedge config disk_budget SIZE`."
    READ_PACK = "read_pack", "To include them, `kpedge add` their files without --lazy, and export again."
    SHRINK_AGAIN = "shrink_again", "`kpedge shrink` makes it again from the text that is left."
    SHRINK_LESS = "shrink_less", "Try a smaller --ratio, or bring the full states back with --undo."
    SYNC = "sync", "`kpedge sync` catches up."
    UNDO = "undo", "Run --undo first."
    USE_MODEL = "use_model", "Choose with `kpedge model use NAME`."
    WAIT = "wait", ""  # kpedge goes on by itself, and its progress shows that.


def with_advice(cause: str, remedy: Remedy | None) -> str:
    return f"{cause} {remedy.advice}" if remedy and remedy.advice else cause


def without_advice(message: str, remedy: Remedy | None) -> str:
    return message.removesuffix(with_advice("", remedy))


class KpedgeError(Exception):
    """The base of every error that kpedge raises on purpose. Its message, for the user, is `cause` and the advice."""

    def __init__(self, cause: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(with_advice(cause, remedy))
        self.cause = cause
        self.remedy = remedy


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

    def __init__(self, path: str, reason: str, remedy: Remedy | None = None) -> None:
        super().__init__(f"{path} {reason}", remedy)
        self.path = path
        self.reason = with_advice(reason, remedy)


class DocumentError(FileError):
    """One of the user's files cannot be read. The others still can."""


class DamagedError(FileError):
    """Stored text is not as it was written."""


class RefusedError(KpedgeError):
    """The hub answered, and will not give this model."""
