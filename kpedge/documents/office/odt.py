"""An ODT file, prepared for anydoc."""

import io
import re
import zipfile
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kpedge.documents.archive import Archive
from kpedge.documents.open_document import FORMAT, OFFICE, STYLE, TEXT
from kpedge.documents.source import SourceFile

_UNREAD = (f"{OFFICE}annotation", f"{TEXT}page-number", f"{TEXT}page-count", f"{TEXT}table-of-content")


def prepared(source: SourceFile) -> bytes:
    """Without the pictures, which anydoc would hold in memory. Tracked deletions stand outside the text already."""
    archive, copy = Archive(source), io.BytesIO()
    content, styles = archive.xml("content.xml"), archive.xml("styles.xml")
    for body in content.iterfind(f"{OFFICE}body/{OFFICE}text"):
        body.extend(_margins(styles))
    with zipfile.ZipFile(copy, "w") as target:
        for name, root in (("content.xml", content), ("styles.xml", styles)):
            _mark(root)
            target.writestr(name, ElementTree.tostring(root, "utf-8"))
        for name in archive.zip.namelist():
            if name.endswith("/content.xml"):  # Equations.
                target.writestr(name, archive.read(name))
    return copy.getvalue()


def _margins(styles: Element) -> list[Element]:
    """The paragraphs of the page headers and footers, each once. Their styles get names that the text does not use."""
    found: dict[str, Element] = {}
    for margin in styles.iterfind(f"{OFFICE}master-styles/{STYLE}master-page/*"):
        if margin.get(f"{STYLE}display") != "false":
            found |= {"".join(each.itertext()): each for each in margin}
    own = styles.findall(f"{OFFICE}automatic-styles/{STYLE}style")
    names = {style.get(f"{STYLE}name") for style in own}
    for element in (*own, *(each for block in found.values() for each in block.iter())):
        for key in (f"{STYLE}name", f"{TEXT}style-name"):
            if key in element.attrib and element.get(key) in names:
                element.set(key, f"margin {element.get(key)}")
    return list(found.values())


def _mark(root: Element) -> None:
    for element in root.iter():
        is_hidden = element.get(f"{TEXT}display") == "none"
        if element.tag == f"{STYLE}text-properties":
            if is_hidden:
                element.set(f"{STYLE}text-line-through-style", "solid")
            if re.match("super|[1-9]", element.get(f"{STYLE}text-position", "")):
                element.set(f"{FORMAT}font-style", "italic")
        elif element.tag in _UNREAD or (is_hidden and element.tag == f"{TEXT}section"):
            element.text = None
            del element[:]
