"""Reads a PDF page by page, under the headings of its outline, and gives its scanned pages to OCR."""

import contextlib
import dataclasses
import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from kpedge.documents import scans
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, require_room
from kpedge.documents.ocr.results import SCRIPTS, ScannedPages
from kpedge.documents.pdf.pages import Bookmark, Page, Pages
from kpedge.documents.pdf.paragraphs import Layout, block
from kpedge.documents.pdf.spelling import Vocabulary
from kpedge.documents.source import SourceFile

# Shares of a page: a logo covers less than the first, and a scan with a stamp on it more than the last.
_PICTURE, _LARGE_PICTURE, _WHOLE_PAGE = 0.1, 0.25, 0.8
# In letters: a scanner's stamp, and a heading or a caption beside a picture.
_STAMP, _CAPTION = 60, 400
# What programs call a document that has no title, or the name of the file that it was made from.
_NO_TITLE = re.compile(r"^microsoft \w+ - |\.\w{2,4}$|[\\_]|^\W*(?:untitled|anonymous|unspecified)", re.IGNORECASE)
# What comes out of a font that does not say which letters its shapes are.
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_MAX_RANGES = 20
_MAX_LABEL = 12
_OPENING = 1500  # In letters.


@dataclasses.dataclass
class _Contents:
    """The paragraphs of each page's text layer, and the numbers of the pages that have more to them.

    `scanned` pages have next to no text but in pictures. `pictured` ones may have some there. `unmapped` ones have
    text whose font does not tell its letters. `drawn` ones have no text, and only a small picture or a few shapes.
    """

    texts: list[list[str]] = dataclasses.field(default_factory=list)
    scanned: list[int] = dataclasses.field(default_factory=list)
    pictured: list[int] = dataclasses.field(default_factory=list)
    unmapped: set[int] = dataclasses.field(default_factory=set)
    drawn: list[int] = dataclasses.field(default_factory=list)
    damaged: list[int] = dataclasses.field(default_factory=list)


def read(source: SourceFile) -> Document:
    with contextlib.closing(Pages(source)) as pages:
        source.check_pages(pages.count)
        if pages.is_dynamic_form and pages.count == 1:
            # Its one page only asks for Adobe's reader.
            raise source.refusal("is an XFA form, which only Adobe's programs can show. Print it to a PDF from there.")
        outline, title = pages.outline(), pages.title()
        contents = _read_pages(pages, source)
        wanted = sorted(contents.scanned + (contents.pictured if contents.pictured and scans.has_ocr() else []))
        recognized = ScannedPages(
            source, wanted, lambda n: functools.partial(pages.picture, n, with_text=n in contents.unmapped)
        )
    shown = _recognized_paragraphs(contents.texts, recognized)
    _report(source, contents, recognized)

    bookmarks: defaultdict[int, list[Bookmark]] = defaultdict(list)
    for bookmark in outline:
        bookmarks[bookmark.page].append(bookmark)
    draft, vocabulary = Draft(source), Vocabulary(itertools.chain(*contents.texts, *shown))
    for number, (typed, scanned) in enumerate(zip(contents.texts, shown, strict=True), 1):
        draft.turn_to(number, ocr=not typed)
        _write_page(draft, [block(text, vocabulary, source) for text in typed or scanned], bookmarks[number])
        if typed and scanned:
            draft.turn_to(number, ocr=True)
            draft.add(block(text, vocabulary, source) for text in scanned)
    document = draft.finish("pdf")
    unread = len(recognized.waiting) + len(set(contents.pictured) - set(wanted))
    return dataclasses.replace(document, title=_trusted(title, document.text), unread=unread)


def _read_pages(pages: Pages, source: SourceFile) -> _Contents:
    advance = source.progress(pages.count, "steps")
    contents, layout, size = _Contents(), Layout(), 0
    for number in range(1, pages.count + 1):
        page = pages.read(number)
        found = _without_label(layout.paragraphs(page.directions, page.rules), page.label) if page else []
        whole = "".join(found)
        if page is None:
            contents.damaged.append(number)
        elif len(_UNMAPPED.findall(whole)) * 3 > len(whole):
            contents.scanned.append(number)
            contents.unmapped.add(number)
            found = []
        else:
            _note_pictures(contents, number, page, whole)
        contents.texts.append(found)
        require_room(source, size := size + len(whole))
        advance(1)
    if not any(contents.texts):
        contents.scanned = sorted(contents.scanned + contents.drawn)
    return contents


def _note_pictures(contents: _Contents, number: int, page: Page, text: str) -> None:
    length = len(text)
    if length > _CAPTION or (length and page.was_recognized):
        return
    if length < _STAMP and page.pictured > (_WHOLE_PAGE if any(map(str.isalpha, text)) else _PICTURE):
        contents.scanned.append(number)
    elif page.pictured > _LARGE_PICTURE:
        contents.pictured.append(number)
    elif not length and not page.is_blank:
        contents.drawn.append(number)


def _without_label(found: list[str], label: str) -> list[str]:
    return [text for index, text in enumerate(found) if text != label or 0 < index < len(found) - 1]


def _recognized_paragraphs(texts: list[list[str]], recognized: ScannedPages) -> list[list[str]]:
    """What OCR adds to each page. Some programs hide the text that they recognized under the picture."""
    layout, shown = Layout(), []
    for number, typed in enumerate(texts, 1):
        directions = recognized.text.get(number, [])
        found = _without_label(layout.paragraphs(directions), str(number))
        known = _key("".join(typed)) if found else ""
        shown.append([text for text in found if len(text) < _MAX_LABEL or _key(text) not in known])
    return shown


def _report(source: SourceFile, contents: _Contents, recognized: ScannedPages) -> None:
    with_text = {number for number, page in enumerate(contents.texts, 1) if page}
    has_text = bool(with_text) or any(recognized.text.values())
    if recognized.waiting and not scans.has_ocr():
        # A scanner's stamp is the same on every page, but for its numbers. The titles of slides are not.
        stamps = {"".join(filter(str.isalpha, "".join(contents.texts[n - 1]))) for n in recognized.waiting} - {""}
        if with_text.issubset(recognized.waiting) and len(stamps) <= 1 and not any(recognized.text.values()):
            reason = f"has no text layer: it is scanned ({len(recognized.waiting):,} page(s) of images), and needs OCR."
            raise scans.NoOcrError(source.name, f"{reason} {scans.INSTALL}")
        source.notice(
            f"has no text layer on {_pages(recognized.waiting)} (scanned, or only pictures), "
            f"so what is shown there was left out. It needs OCR. {scans.INSTALL}"
        )
    if not has_text and not recognized.waiting:
        if contents.damaged:
            raise source.refusal("is damaged: its pages cannot be read. Get a new copy.")
        if recognized.illegible:
            raise source.refusal(f"is scanned, and its writing could not be read. {SCRIPTS}")
        if contents.scanned:
            raise scans.NoTextError(source.name, "holds only pictures, with no text to read. Leave it out.")
    if recognized.illegible:
        source.notice(f"shows writing on {_pages(recognized.illegible)} that could not be read. {SCRIPTS}")
    if contents.damaged:
        pages = _pages(contents.damaged)
        source.notice(f"is damaged on {pages}, which could not be read. Get a new copy to add the rest.")


def _trusted(title: str, text: str) -> str:
    """The title in a file's properties is often a template's or a program's. It counts if the text opens with it."""
    words = re.findall(r"\w+", title)
    opening = _key(text[:_OPENING])
    is_shown = sum(_key(word) in opening for word in words) >= 0.75 * len(words)
    is_title = len(_key(title)) > 3 and title.isprintable() and not _NO_TITLE.search(title)
    return " ".join(title.split()) if is_shown and is_title else ""


def _pages(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MAX_RANGES])
    more = sum(map(len, runs[_MAX_RANGES:]))
    return f"page{'s' * (len(numbers) > 1)} {ranges}" + (f" and {more:,} more" if more else "")


def _write_page(draft: Draft, page: list[Block], bookmarks: list[Bookmark]) -> None:
    """A bookmark makes a heading of the line that bears its title. Failing that, it holds from where the last ended."""
    keys = [_key(each.text.partition("\n")[0]) for each in page] if bookmarks else []
    position = 0
    for bookmark in bookmarks:
        title = _key(bookmark.title)
        index = next((n for n in range(position, len(page)) if _bears(keys[n], title)), None)
        if index is None:
            draft.enter(bookmark.level, bookmark.title)
            continue
        heading, _, rest = page[index].text.partition("\n")
        draft.add([*page[position:index], Block(heading, level=bookmark.level), Block(rest)])
        position = index + 1
    draft.add(page[position:])


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _bears(line: str, title: str) -> bool:
    """On the page, a title may follow a number or a word such as "Chapter"."""
    return bool(title) and line.endswith(title) and len(line) - len(title) <= _MAX_LABEL
