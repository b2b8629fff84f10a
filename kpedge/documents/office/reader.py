"""ODT, RTF and Word 97-2003 documents, from the tree that anydoc makes of them."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

import anydoc

from kpedge.documents import formats, tables
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed, superscript
from kpedge.documents.numerals import numeral
from kpedge.documents.office import doc, odt, rtf
from kpedge.documents.source import SourceFile

_NUMERALS = {
    "lower_alpha": "lowerLetter",
    "upper_alpha": "upperLetter",
    "lower_roman": "lowerRoman",
    "upper_roman": "upperRoman",
}
_LONGEST_TITLE = 80
_MAX_NUMERAL = 4000


def read(source: SourceFile) -> Document:
    kind = formats.identify(source, "")
    draft = Draft(source)
    draft.add(blocks(source, kind))
    return draft.finish(kind)


def blocks(source: SourceFile, kind: str) -> Iterator[Block]:
    if kind != "doc":
        yield from _body(_parse((odt if kind == "odt" else rtf).prepared(source), kind, source), source)
        return
    file = doc.Doc(source)
    yield from _body(_parse(file.up_to(file.body_end), kind, source), source)
    for span in file.asides:
        before, through = (_parse(file.up_to(end), kind, source) for end in span)
        aside = _Writer(source, through).blocks(through.blocks[len(before.blocks) :])
        yield from dict.fromkeys(Block(block.text) for block in aside if not block.text.isdecimal())


def _parse(data: bytes, kind: str, source: SourceFile) -> anydoc.Document:
    try:
        # Unlike `to_markdown`, this has no option to send the file anywhere.
        return anydoc.to_document(data, kind)  # type: ignore[arg-type]
    except anydoc.ResourceLimitError as error:
        raise source.refusal(f"is past the limit for one file ({error}). Split it, or save it as DOCX.") from error


def _body(tree: anydoc.Document, source: SourceFile) -> Iterator[Block]:
    writer, body = _Writer(source, tree), tree.blocks
    has_headings = any(block.kind == "heading" for block in body)
    advance = source.progress(len(body), "steps")
    for index, (block, following) in enumerate(itertools.zip_longest(body, body[1:])):
        # Many programs write no styles, and a title is only a short line in bold.
        is_title = not has_headings and following is not None and _is_bold_line(block)
        for each in writer.blocks([block]):
            yield dataclasses.replace(each, level=2 if index else 1) if is_title else each
        yield from writer.take_notes()
        advance(1)


def _is_bold_line(block: anydoc.Block) -> bool:
    runs = [run for run in block.content or () if run.text and run.text.strip()]
    text = "".join(run.text or "" for run in runs).strip()
    is_short = 0 < len(text) < _LONGEST_TITLE and text[-1] not in ".,;!。"
    return is_short and all(run.style and run.style.bold for run in runs)


class _Writer:
    def __init__(self, source: SourceFile, tree: anydoc.Document) -> None:
        self._source = source
        self._notes: dict[str | None, anydoc.Note] = {note.id: note for note in tree.notes}
        self._cited: list[anydoc.Note] = []
        self._note_count = 0

    def blocks(self, found: Iterable[anydoc.Block], depth: int = 0) -> Iterator[Block]:
        for block in found:
            if block.list is not None:
                yield from self._list(block.list, depth)
            elif block.table is not None:
                yield from self._table(block.table)
            elif block.blocks is not None:
                yield from self.blocks(block.blocks, depth)
            elif block.content is not None:
                lines = "".join(self._inline(block.content)).split("\n")
                if text := "\n".join(filter(None, map(squeezed, lines))):
                    yield Block(text, level=block.level or 0)
            elif block.text:
                yield Block(block.text)

    def take_notes(self) -> Iterator[Block]:
        """Footnotes and endnotes follow the paragraph that cites them, so that they are found with it."""
        while self._cited:
            note = self._cited.pop(0)
            self._note_count += 1
            yield Block(f"[{self._note_count}] {self._flat(note.blocks)}")

    def _flat(self, found: list[anydoc.Block]) -> str:
        return squeezed(" ".join(block.text for block in self.blocks(found)))

    def _inline(self, runs: list[anydoc.Inline]) -> Iterator[str]:
        before = ""
        for run in runs:
            if run.kind == "line_break":
                yield "\n"
            elif run.kind == "checkbox":
                yield "☒ " if run.checked else "☐ "
            elif run.content is not None:
                yield from self._inline(run.content)
            elif (note := self._notes.pop(run.note_id, None)) is not None:
                self._cited.append(note)
                yield f"[{self._note_count + len(self._cited)}]"
            elif run.text and not (run.style and run.style.strike):
                # Raised text comes as italics. Digits that really are in italics do not start within a word.
                is_raised = run.style and run.style.italic and (before[-1:].isalnum() or before.endswith(")"))
                yield superscript(run.text) if is_raised else run.text
                before = run.text

    def _list(self, items: anydoc.List, depth: int) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            counted = numeral(number, _NUMERALS.get(items.marker, "decimal")) if number < _MAX_NUMERAL else number
            mark = "-" if items.marker == "bullet" else item.marker_label or f"{counted}."
            for block in self.blocks(item.blocks, depth + 1):
                if block.level or block.item:
                    yield block
                else:
                    yield dataclasses.replace(block, text=f"{'  ' * depth}{mark} {block.text}", item=True)
                    mark = " "

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        grid = table.grid
        if table.kind == "layout" or len(grid) == 1 or all(len(row) == 1 for row in grid):  # It only frames paragraphs.
            for slot in itertools.chain(*grid):
                yield from self.blocks(slot.cell.blocks if slot.cell else ())
        else:
            yield tables.block(tables.with_forms(self._rows(grid)), self._source)

    def _rows(self, grid: list[list[anydoc.CellSlot]]) -> Iterator[tables.Row]:
        # anydoc guesses `header_rows` where the file marks none, so it is not trusted.
        origins: dict[tuple[int | None, int | None], str] = {}
        bold = [[bool(slot.cell and any(map(_is_bold_line, slot.cell.blocks))) for slot in row] for row in grid[:2]]
        has_header = all(bold[0]) and not any(bold[1])
        is_form = bold == [[True, False]] * 2
        for number, row in enumerate(grid):
            self._source.reporter.check()
            texts, merged = {}, set()
            for column, slot in enumerate(row):
                if slot.cell is not None:
                    text = origins[number, column] = self._flat(slot.cell.blocks)
                elif (text := origins[slot.origin_row, slot.origin_col]) and slot.origin_col != column:
                    merged.add(column)
                if text:
                    texts[column] = text
            header = True if has_header and number == 0 else False if is_form else None
            yield tables.Row(number + 1, texts, frozenset(merged), header)
