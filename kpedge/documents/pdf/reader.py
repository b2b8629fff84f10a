"""Reads a PDF page by page, under the headings of its outline, and names the pages that have no text."""

import contextlib
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from kpedge.documents import limits
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, require_room
from kpedge.documents.pdf import paragraphs
from kpedge.documents.pdf.pages import Bookmark, Page, Pages
from kpedge.documents.pdf.spelling import Vocabulary
from kpedge.documents.source import Source

_OCR = "Run OCR on it first, for example with ocrmypdf."
# Shares of a page: a logo covers less than the first, and a scan with a stamp on it more than the second.
_PICTURE, _WHOLE_PAGE = 0.1, 0.8
# What comes out of a font that does not say which letters its shapes are.
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_MAX_RANGES = 20
_MAX_LABEL = 12


def read(source: Source) -> Document:
    with contextlib.closing(Pages(source)) as pages:
        if pages.count > limits.PDF_PAGES:
            raise source.refusal(f"has more than {limits.PDF_PAGES:,} pages, the limit for one file. Split it.")
        outline = pages.outline()
        texts = _read_pages(pages, source)

    bookmarks: defaultdict[int, list[Bookmark]] = defaultdict(list)
    for bookmark in outline:
        bookmarks[bookmark.page].append(bookmark)
    draft, vocabulary = Draft(source), Vocabulary(itertools.chain.from_iterable(texts))
    for number, page in enumerate(texts, 1):
        draft.turn_to(number)
        _write_page(draft, [vocabulary.mend(text) for text in page], bookmarks[number])
    return draft.finish("pdf")


def _read_pages(pages: Pages, source: Source) -> list[list[str]]:
    """The paragraphs of each page."""
    advance = source.progress(pages.count, "steps")
    texts: list[list[str]] = []
    scanned, damaged, size = [], [], 0
    for number in range(1, pages.count + 1):
        page = pages.read(number)
        found = _paragraphs(page, source) if page else []
        whole = "".join(found)
        if page is None:
            damaged.append(number)
        elif len(_UNMAPPED.findall(whole)) * 3 > len(whole):
            scanned.append(number)
            found = []
        elif page.pictured > (_WHOLE_PAGE if any(map(str.isalpha, whole)) else _PICTURE):
            scanned.append(number)
        texts.append(found)
        require_room(source, size := size + len(whole))
        advance(1)
    _report(source, texts, scanned, damaged)
    return texts


def _paragraphs(page: Page, source: Source) -> list[str]:
    found = [text for direction in page.directions for text in paragraphs.of_page(direction, source)]
    return [text for index, text in enumerate(found) if text != page.label or 0 < index < len(found) - 1]


def _report(source: Source, texts: list[list[str]], scanned: list[int], damaged: list[int]) -> None:
    with_text = {number for number, page in enumerate(texts, 1) if page}
    # A scanner's stamp is the same on every page, but for its numbers. The titles of slides are not.
    stamps = {"".join(filter(str.isalpha, "".join(texts[number - 1]))) for number in scanned} - {""}
    if scanned and with_text.issubset(scanned) and len(stamps) <= 1:
        raise source.refusal(f"has no text layer: it is scanned ({len(scanned):,} page(s) of images). {_OCR}")
    if damaged and not with_text:
        raise source.refusal("is damaged: its pages cannot be read. Get a new copy.")
    if scanned:
        source.notice(
            f"has no text layer on {_pages(scanned)} (scanned, or only pictures), so what is shown there was left out. "
            "To add it, run OCR on the file, for example with ocrmypdf --redo-ocr."
        )
    if damaged:
        source.notice(f"is damaged on {_pages(damaged)}, which could not be read. Get a new copy to add the rest.")


def _pages(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MAX_RANGES])
    more = sum(map(len, runs[_MAX_RANGES:]))
    return f"page{'s' * (len(numbers) > 1)} {ranges}" + (f" and {more:,} more" if more else "")


def _write_page(draft: Draft, page: list[str], bookmarks: list[Bookmark]) -> None:
    """A bookmark makes a heading of the line that bears its title. Failing that, it holds from where the last ended."""
    keys = [_key(text.partition("\n")[0]) for text in page] if bookmarks else []
    position = 0
    for bookmark in bookmarks:
        title = _key(bookmark.title)
        index = next((n for n in range(position, len(page)) if _bears(keys[n], title)), None)
        if index is None:
            draft.enter(bookmark.level, bookmark.title)
            continue
        heading, _, rest = page[index].partition("\n")
        draft.add([*map(Block, page[position:index]), Block(heading, level=bookmark.level), Block(rest)])
        position = index + 1
    draft.add(map(Block, page[position:]))


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _bears(line: str, title: str) -> bool:
    """On the page, a title may follow a number or a word such as "Chapter"."""
    return bool(title) and line.endswith(title) and len(line) - len(title) <= _MAX_LABEL
