"""Web pages and text that a Word file embeds in its body, as programs that fill in templates often do."""

import email
import email.policy
from pathlib import PurePosixPath

from kpedge.documents import reading
from kpedge.documents.draft import Block
from kpedge.documents.source import SourceFile
from kpedge.errors import DocumentError


def blocks(chunk: SourceFile, name: str) -> list[Block]:
    data = chunk.file.read()
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in (".mht", ".mhtml") or data.lstrip().lower().startswith(b"mime-version"):
        archived = email.message_from_bytes(data, policy=email.policy.default).get_body(("html",))
        if archived is not None and isinstance(page := archived.get_payload(decode=True), bytes):
            return _page(page, chunk, archived.get_content_charset())
    elif b"<" in data and suffix != ".txt" and not data.startswith((b"{\\rtf", b"\xd0\xcf")) and b"<w:" not in data:
        return _page(data, chunk, None)
    elif suffix != ".xml":
        try:
            return [Block(reading.read(chunk, name, None).text)]
        except DocumentError:
            if not data.strip():
                return []
    chunk.notice("has an embedded part that cannot be read, and was left out. Open it in Word and save it again.")
    return []


def _page(data: bytes, source: SourceFile, charset: str | None) -> list[Block]:
    from kpedge.documents import html

    return html.blocks(html.parse(data, source, charset=charset).body, source)
