"""XLS, XLSB and ODS workbooks, told apart by their content."""

from kpedge.documents import ods, xls, xlsb
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.source import SourceFile


def read(source: SourceFile) -> Document:
    source.file.seek(0)
    if source.file.read(2) != b"PK":
        return xls.read(source)
    archive = Archive(source)
    return xlsb.read(source, archive) if xlsb.WORKBOOK in archive else ods.read(source, archive)
