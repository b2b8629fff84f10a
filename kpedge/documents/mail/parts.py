"""Documents as the parts of one larger document."""

import dataclasses

from kpedge.documents.document import Document, Section
from kpedge.documents.draft import require_room
from kpedge.documents.source import SourceFile

_BETWEEN = "\n\n"


def placed(document: Document, part: str, date: str) -> Document:
    sections = tuple(dataclasses.replace(section, part=part, date=date) for section in document.sections)
    return dataclasses.replace(document, sections=sections)


def attached(document: Document, name: str, part: str, date: str) -> Document:
    """Under a line that names it. It keeps its own headings, pages and rows."""
    if not document.text.strip():
        return document
    line = f"# Attachment: {name}"
    sections = _moved(document.sections or (Section(0, 0),), len(line + _BETWEEN))
    opening = Section(0, len(line), page=sections[0].page, ocr=sections[0].ocr)
    named = dataclasses.replace(document, text=line + _BETWEEN + document.text, sections=(opening, *sections))
    return placed(named, part, date)


def joined(source: SourceFile, kind: str, documents: list[Document]) -> Document:
    texts: list[str] = []
    sections: list[Section] = []
    length = 0
    for document in documents:
        if document.text.strip():
            texts.append(document.text)
            sections += _moved(document.sections, length)
            require_room(source, length := length + len(document.text) + len(_BETWEEN))
    unread = sum(document.unread for document in documents)
    tables = tuple(table for document in documents for table in document.tables)
    return Document(source.name, _BETWEEN.join(texts), kind, tuple(sections), unread=unread, tables=tables)


def _moved(sections: tuple[Section, ...], distance: int) -> list[Section]:
    return [dataclasses.replace(each, start=each.start + distance, body=each.body + distance) for each in sections]
