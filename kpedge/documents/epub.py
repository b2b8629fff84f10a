"""EPUB books: the chapters in reading order, under their headings."""

import contextlib
import functools
from dataclasses import replace
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from kpedge.documents import html
from kpedge.documents.archive import Archive, resolve
from kpedge.documents.dates import in_metadata
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed
from kpedge.documents.source import SourceFile

_OPENING_BLOCKS = 3


def read(source: SourceFile) -> Document:
    archive, draft = Archive(source), Draft(source)
    package_name = archive.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].attrib["full-path"]
    package = archive.xml(package_name)
    items = {_target(package_name, item.get("href")): item for item in package.iterfind(".//{*}item")}
    names = {item.get("id"): name for name, item in items.items() if "html" in item.get("media-type", "html")}
    spine = (reference.get("idref") for reference in package.iterfind(".//{*}itemref"))
    chapters = list(dict.fromkeys(names[item_id] for item_id in spine if item_id in names))
    _refuse_drm(source, archive, chapters)

    titles = _titles(source, archive, items)
    title = squeezed(package.findtext(".//{*}title", ""))
    draft.enter(6, title)  # At the deepest level, so that any heading replaces it.
    present = [name for name in chapters if name in archive]
    if chapters and not present:
        raise source.refusal("is damaged: its chapters are missing. Get a new copy.")
    advance = source.progress(len(present), "steps")

    @functools.cache
    def sheet(name: str) -> str:
        return archive.read(name).decode("utf-8-sig", "replace") if name in archive else ""

    def chapter(name: str) -> list[Block]:
        page = html.parse(archive.read(name), source, xhtml=True)
        return html.blocks(page.body, source, lambda address: sheet(_target(name, address)))

    for name in present:
        blocks = chapter(name)
        # A file that the contents do not list continues the chapter before it.
        if blocks and name in titles:
            draft.leave_headings()
            if not any(block.level for block in blocks[:_OPENING_BLOCKS]):
                repeats_title = blocks[0].text.casefold() == titles[name].casefold()
                blocks = [Block(titles[name], level=1), *blocks[repeats_title:]]
        draft.add(blocks)
        advance(1)
    if missing := len(chapters) - len(present):
        source.notice(f"lacks {missing:,} of its {len(chapters):,} chapters. Get a new copy to add them.")
    return replace(draft.finish("epub"), title=title, date=_published(package))


def _published(package: Element) -> str:
    for date in package.iterfind(".//{*}date"):
        events = [value for name, value in date.attrib.items() if name.endswith("event")]
        if all("publication" in event for event in events):
            return in_metadata(date.text or "")
    return ""


def _target(member: str, reference: str | None) -> str:
    return resolve(member, unquote((reference or "").partition("#")[0]))


def _refuse_drm(source: SourceFile, archive: Archive, chapters: list[str]) -> None:
    # Books without DRM list their scrambled fonts here too.
    references = archive.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
    if {_target("", reference.get("URI")) for reference in references}.intersection(chapters):
        raise source.refusal("is locked with DRM, and only its seller's app can open it. Get a copy without DRM.")


def _titles(source: SourceFile, archive: Archive, items: dict[str, Element]) -> dict[str, str]:
    """What the table of contents calls each file."""
    titles: dict[str, str] = {}
    for name, item in items.items():
        if "nav" in item.get("properties", "").split() and name in archive:
            contents = html.parse(archive.read(name), source, xhtml=True).css_first("nav")
            for link in contents.css("a[href]") if contents else ():
                titles.setdefault(_target(name, link.attributes["href"]), link.text().strip())
        elif item.get("media-type") == "application/x-dtbncx+xml":
            with contextlib.suppress(ParseError):  # The book can be read without it.
                for point in archive.xml(name).iterfind(".//{*}navPoint"):
                    for content in point.iterfind("{*}content"):
                        label = point.findtext("{*}navLabel/{*}text", "").strip()
                        titles.setdefault(_target(name, content.get("src")), label)
    return titles
