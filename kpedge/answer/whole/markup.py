"""Markdown in which a document's words stay words."""

from collections.abc import Sequence

from kpedge.display import as_markdown
from kpedge.store.packs import Excerpt


def escaped(text: str) -> str:
    return as_markdown(" ".join(text.split()), starts_line=False)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in rows]
    return "\n".join([lines[0], f"|{' --- |' * len(rows[0])}", *lines[1:]])


def listed(parts: Sequence[str]) -> str:
    """Such as "A, B and C", on one line."""
    parts = [" ".join(part.split()) for part in parts]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def cited(place: object, excerpt: Excerpt | None) -> str:
    page = excerpt and excerpt.passage.page
    return f"{place}, {'slide' if excerpt.passage.unit == 'slide' else 'p.'} {page}" if excerpt and page else str(place)
