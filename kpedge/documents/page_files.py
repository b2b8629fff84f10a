"""The files that belong to a web page on disk: its style sheets, and the folder that a browser saves beside it."""

import contextlib
import os
import re
from collections.abc import Container
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kpedge.documents import formats, limits

# As browsers and Office name it, in their users' languages.
_FOLDER = re.compile(
    r"(.+)[_.-](?:files?|Dateien|fichiers|archivos|arquivos|ficheiros|bestanden|filer|pliki|soubory|tiedostot|dosyalar)"
)
# Excel saves a workbook as an empty frame, with its sheets in the folder.
_WORKSHEET = re.compile(r"sheet\d+\.html?")


def is_folder_of_page(name: str, neighbours: Container[str]) -> bool:
    match = _FOLDER.fullmatch(name)
    return match is not None and any(f"{match[1]}.{suffix}" in neighbours for suffix in ("html", "htm", "xhtml"))


def is_part_of_page(file_name: str) -> bool:
    """Of a file in such a folder. A PDF or a note there is the user's own."""
    return formats.by_name(file_name) in ("code", "image", "html") and not _WORKSHEET.fullmatch(file_name)


def style_sheet(page: Path, address: str) -> Path | None:
    """The regular file inside the page's own folder that an address leads to, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        link = urlsplit(address.strip())
        relative = unquote(link.path).replace("\\", "/")
        # Before the disk is asked anything: Windows would look for //host/share on the network.
        if link.scheme or link.netloc or relative.startswith("/") or ":" in relative:
            return None
        folder = Path(os.path.realpath(page)).parent
        path = Path(os.path.realpath(folder / relative))
        if path.is_relative_to(folder) and path.is_file() and path.stat().st_size <= limits.TEXT_BYTES:
            return path
    return None
