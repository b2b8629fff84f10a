"""An open file, with what every reader needs in order to read it or to refuse it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Literal

from kpedge.documents import encoding, limits
from kpedge.documents.document import normalize
from kpedge.documents.scans import Scans
from kpedge.errors import DocumentError, Remedy
from kpedge.events import Reporter

# Less work than this is over before a progress bar could be seen.
_WORTH_SHOWING = {"bytes": 1_000_000, "steps": 30}


def no_style_sheet(address: str) -> bytes:
    return b""


@dataclass(frozen=True)
class SourceFile:
    """A file that is being read. `style_sheet` gives the one that it links to by an address, or nothing."""

    name: str
    file: IO[bytes]
    size: int
    reporter: Reporter
    password: str | None = None
    scans: Scans = field(default_factory=Scans)
    style_sheet: Callable[[str], bytes] = no_style_sheet

    @property
    def file_name(self) -> str:
        return self.name.replace("\\", "/").rpartition("/")[2]

    def refusal(self, reason: str, remedy: Remedy | None = None) -> DocumentError:
        return DocumentError(self.name, reason, remedy)

    def check_pages(self, count: int) -> None:
        if count > limits.PDF_PAGES:
            raise self.refusal(f"has more than {limits.PDF_PAGES:,} pages, the limit for one file. Split it.")

    def notice(self, remark: str) -> None:
        self.reporter.notice(f"{self.name} {remark}")

    def progress(self, total: int, unit: Literal["bytes", "steps"]) -> Callable[[int], None]:
        """A function that counts work as done, and raises once the work is cancelled."""
        if total < _WORTH_SHOWING[unit]:
            return lambda _: self.reporter.check()
        return self.reporter.task(f"Opening {self.file_name}", total, unit)

    def text(self) -> str:
        self.file.seek(0)
        return self.decode(self.file.read(self.size))

    def decode(self, data: bytes, declared_encoding: str | None = None) -> str:
        text, doubt = encoding.decode(data, declared_encoding)
        if text is None:
            raise self.refusal("is not text: it is binary, or in an unknown encoding. Save it as UTF-8 text.")
        if doubt:
            self.notice(f"{doubt}. If its letters come out wrong, save it as UTF-8.")
        return normalize(text.removeprefix("\ufeff"))
