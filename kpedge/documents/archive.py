"""The ZIP archives that DOCX, XLSX and EPUB files are, opened within the limit of expansion."""

import posixpath
import zipfile
from xml.etree import ElementTree

from kpedge.documents import limits
from kpedge.documents.source import SourceFile
from kpedge.units import format_size

_MEDIA = (
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".emf", ".wmf"),
    *(".mp3", ".m4a", ".wav", ".mp4", ".mov"),
)
# Markup shrinks some 30 times, and identical rows 300. Only a run of one byte or tag nears deflate's 1,030.
_MAX_RATIO = 400
_HARMLESS_BYTES = 20_000_000


class Archive:
    """`zipfile` never unpacks more than a member declares, so the declared sizes can be trusted as bounds."""

    def __init__(self, source: SourceFile, outer: "Archive | None" = None) -> None:
        """An archive inside an `outer` one counts against that one's limit."""
        self.zip = zipfile.ZipFile(source.file)
        self._source = source
        self._outermost: Archive = outer._outermost if outer else self
        self._unpacked = 0
        members = self.zip.infolist()
        self._by_name = {member.filename.replace("\\", "/").casefold(): member for member in members}
        if any(member.flag_bits & 1 for member in members):
            raise source.refusal("is an archive locked with a password. Save a copy without one.")
        self._require_room(sum(each.file_size for each in members if not each.filename.lower().endswith(_MEDIA)))
        if any(each.file_size > max(_HARMLESS_BYTES, each.compress_size * _MAX_RATIO) for each in members):
            raise source.refusal(
                f"expands to more than {_MAX_RATIO} times its size, the limit for one file. "
                "If it is a real document, open it and save it again."
            )

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._by_name

    def member(self, name: str) -> zipfile.ZipInfo:
        """Counts it as unpacked, since a file can refer to one member many times."""
        member = self._by_name[name.casefold()]
        self._outermost._unpacked += member.file_size
        self._require_room(self._outermost._unpacked)
        return member

    def read(self, name: str) -> bytes:
        member = self.member(name)
        if member.file_size > limits.TEXT_BYTES:
            size = format_size(limits.TEXT_BYTES)
            raise self._source.refusal(f"has a part that expands to more than {size}, the limit for one. Split it.")
        with self.zip.open(member) as file:
            return file.read(member.file_size)

    def xml(self, name: str) -> ElementTree.Element:
        """An empty element stands in for a member that is not there."""
        return ElementTree.fromstring(self.read(name)) if name in self else ElementTree.Element("missing")

    def related(self, part: str = "") -> dict[str, str]:
        """The parts of an Office file that `part` refers to, by the last word of their type, such as "styles"."""
        return dict(self.links(part).values())

    def targets(self, part: str) -> dict[str, str]:
        """The same, by the id under which `part` refers to each."""
        return {id: target for id, (_, target) in self.links(part).items()}

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The same, by id, each with the last word of its type."""
        folder, name = posixpath.split(part)
        return {
            link.get("Id", ""): (link.get("Type", "").rpartition("/")[2], resolve(part, link.get("Target", "")))
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
        }

    def _require_room(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            limit = format_size(limits.UNPACKED_BYTES)
            raise self._source.refusal(f"expands to more than {limit}, the limit for one file. Split it.")


def resolve(member: str, reference: str) -> str:
    """The name of the member that another one refers to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), reference)).lstrip("/")
