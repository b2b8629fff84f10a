"""What a web page says about itself: its title, and the day on which it was published."""

import re

from selectolax.lexbor import LexborHTMLParser

from kpedge.documents.dates import in_metadata
from kpedge.documents.draft import squeezed

_PUBLISHED = (
    "meta[property='article:published_time']",
    "[itemprop=datePublished]",
    *(f"meta[name='{name}' i]" for name in ("date", "dc.date", "dc.date.issued", "dcterms.issued", "citation_date")),
    "time[pubdate], time.published, time.dt-published",
)
_IN_LINKED_DATA = re.compile(r'"datePublished"\s*:\s*"([^"]*)"')


def title(tree: LexborHTMLParser) -> str:
    """The title for sharing comes first, since it lacks the site's name."""
    shared, own = tree.css_first("meta[property='og:title']"), tree.css_first("head > title")
    return squeezed((shared and shared.attributes.get("content")) or (own.text() if own else ""))


def date(tree: LexborHTMLParser) -> str:
    """Several dates of one kind are those of the articles or comments that the page lists."""
    stated = [
        [node.attributes.get("content") or node.attributes.get("datetime") or "" for node in tree.css(selector)]
        for selector in _PUBLISHED
    ]
    stated.append(_IN_LINKED_DATA.findall("".join(each.text() for each in tree.css("script[type*='ld+json']"))))
    for texts in stated:
        if len(days := set(map(in_metadata, texts)) - {""}) == 1:
            return days.pop()
    return ""
