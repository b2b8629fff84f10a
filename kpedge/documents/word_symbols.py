"""The characters of symbol fonts, which Word stores as a font and a place in it."""

import string
from xml.etree.ElementTree import Element

_SAME = string.digits + " !#%&()+,./:;<=>?[]_{|}"
_SIGNS = "-\xa2\xa3\xa5\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb7\xb8\xb9\xbb\xd6\xd7\xe5"
_FONTS = {
    "symbol": str.maketrans(
        _SAME + string.ascii_letters + _SIGNS,
        _SAME + "αβχδεφγηιϕκλµνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ−′≤∞↔←↑→↓°±″≥×•÷≠≈√⋅∑",
    ),
    "wingdings": str.maketrans(" JLlmnopqrx\xa1\xa4\xa8\xdf\xe0\xfb\xfc\xfd\xfe", " ☺☹●○■☐☐☐☐☒○◉☐←→✗✓☒☑"),
    "wingdings 2": str.maketrans(" *OPQRST\xa3", " ☐✗✓☒☑☒☒☐"),
}
# A symbol font's places are usually moved into this page of Unicode's private use area.
_PRIVATE = 0xF000
_UNKNOWN = "\ufffd"


def character(symbol: Element) -> str:
    try:
        code = int(symbol.get("char", ""), 16)
    except ValueError:
        return _UNKNOWN
    if places := _FONTS.get(symbol.get("font", "").lower()):
        return chr(places.get(code & ~_PRIVATE, ord(_UNKNOWN)))
    return chr(code) if 0 < code < _PRIVATE and chr(code).isprintable() else _UNKNOWN


def typed(text: str, font: str) -> str:
    """Text that was typed in a font: in Symbol, the m of "5 mg" is a µ."""
    if (places := _FONTS.get(font.lower())) is None:
        return text
    codes = (ord(each) - _PRIVATE if 0 <= ord(each) - _PRIVATE < 0x100 else ord(each) for each in text)
    return "".join(chr(places.get(code, ord(_UNKNOWN) if code < 0x100 else code)) for code in codes)
