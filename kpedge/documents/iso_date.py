"""The day in a date that a file's metadata states."""

import datetime
import re

# Calibre writes the year 101 for a date that it does not know.
_DAY = re.compile(r"\s*([12]\d{3})[-/](\d\d?)[-/](\d\d?)(?!\d)")


def iso_date(text: str) -> str:
    """YYYY-MM-DD, or empty if the text does not begin with a whole date in that order."""
    if not (match := _DAY.match(text)):
        return ""
    try:
        return datetime.date(*map(int, match.groups())).isoformat()
    except ValueError:
        return ""
