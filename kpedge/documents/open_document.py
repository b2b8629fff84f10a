"""What OpenDocument's texts, spreadsheets and slides have in common."""

from xml.etree.ElementTree import Element

OFFICE, TABLE, TEXT, STYLE, FORMAT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "xsl-fo-compatible")
)


def count(element: Element, what: str, most: int | None = None) -> int:
    """Such as a cell's "rows-spanned", whether or not its attributes still have their namespace."""
    number = max(int(element.get(f"{TABLE}number-{what}", element.get(f"number-{what}", 1))), 1)
    return min(number, most or number)
