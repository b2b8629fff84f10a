"""A place that the message names: a page, a slide, a sheet or a numbered part. The answer is its own words."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer.whole import addresses, quotation
from kpedge.answer.whole.addresses import LAST, PENULTIMATE, Address
from kpedge.answer.whole.outline import Outline, Part
from kpedge.answer.whole.shelf import Meant, Shelf, describing, statement, with_current
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.display import as_markdown, count
from kpedge.documents import formats
from kpedge.documents.passages import Passage
from kpedge.results import Calculation
from kpedge.store.packs import DocumentRow, Excerpt
from kpedge.text import terms
from kpedge.text.sentences import Span

# In words: the most that is quoted; and what is quoted whole in place of a summary.
_MOST, _BRIEF = 600, 200
# Up to this many documents are opened to see which has the place, and this many are named if several do.
_OPENED, _NAMED = 200, 6
_TO_COMPUTE = terms.stems("total sum add average mean compare cheapest difference")


@dataclass(frozen=True)
class _Place:
    """`parts` are those that were asked for, and empty if it has none. `every` has all of their unit.

    Their numbers are not the document's own if it `is_counted`, and stand in it again if it `is_repeated`.
    """

    document: DocumentRow
    outline: Outline
    parts: Sequence[Part]
    every: Sequence[Part]
    is_counted: bool = False
    is_repeated: bool = False


def work_out(asked: Asked) -> Worked | None:
    earlier = [turn.question for turn in asked.question.thread.history]
    address = addresses.named_in(asked.question.text, earlier)
    if not address or (asked.intent.is_task and not asked.intent.is_summary and address.rest):
        return None
    return with_current(asked, lambda shelf: _answer(address, shelf))


def _answer(address: Address, shelf: Shelf) -> Worked | None:
    address, meant = _documents(address, shelf)
    if not meant.documents or _is_for_others(address, shelf.asked):
        return None
    places = [_look(address, each, shelf) for each in meant.documents[:_OPENED]]
    having = _likeliest([each for each in places if each.parts], address, shelf)
    if not address.document and not address.follows and len(places) > 1:
        having = [each for each in having if not each.is_counted or each.document is shelf.cited]
    shelf.quoted += [each.document for each in (having or places)[:_NAMED]]
    if len(having) > 1 or (having and meant.documents[_OPENED:]):
        return None if address.rest or address.title else _which(address, having, shelf)
    if not (address.numbers or address.title):
        return _how_many(address, having[0], shelf) if having else None
    if having and having[0].is_counted and _is_cited_in(having[0], address):
        return None
    if having:
        return _quoted(address, having[0], shelf, is_guess=meant.is_guess)
    is_numbered = not (places[0].is_counted or address.rest) or address.unit in ("page", "slide")
    is_named = address.document or (len(places) == 1 and (address.follows or is_numbered))
    if not is_named or meant.is_guess or address.title or _is_figurative(address):
        return None
    return _missing(address, max(places, key=lambda each: len(each.every)), shelf)


def _documents(address: Address, shelf: Shelf) -> tuple[Address, Meant]:
    """Those that may be meant; and the address, with the words that turned out to name them as its `document`."""
    if address.document:
        meant = shelf.called(address.document)
        if _is_figurative(address):
            words = describing(address.document)
            meant = Meant([each for each in meant.documents if any(shelf.fit(each, word) for word in words)])
        if not meant.documents and address.unit == "step":  # "Step 2 of descaling" names a task, and not a file.
            found = shelf.mentioning(address.document, shelf.documents, in_a_row=False)
            meant = Meant([each for each in shelf.documents if each.id in found])
        return address, meant
    if address.rest and "about" not in terms.words(shelf.asked.question.text):  # As in "lease, section 7".
        named = [each for each in shelf.documents if all(shelf.fit(each, stem) for stem in _stems(address.rest))]
        if named:
            name = " ".join(address.rest)
            return dataclasses.replace(address, document=name, rest=()), shelf.called(name)
    if (cited := shelf.cited) and (address.follows or _look(address, cited, shelf).parts):
        return address, Meant([cited])
    if subject := shelf.asked.question.thread.subject:
        fits = {each.id: sum(shelf.fit(each, stem) for stem in _stems([subject])) for each in shelf.documents}
        if not cited and (best := max(fits.values(), default=0)):
            named = [each for each in shelf.documents if fits[each.id] == best]
            if any(_look(address, each, shelf).parts for each in named[:_OPENED]):
                return address, Meant(named)
    return address, Meant([each for each in shelf.documents if _may_have(each, address.unit, shelf)])


def _may_have(document: DocumentRow, unit: str, shelf: Shelf) -> bool:
    if unit == "slide":
        return document.record.kind in formats.SLIDES or (document.record.kind == "pdf" and len(shelf.documents) == 1)
    return bool(shelf.fit(document, "spreadsheet")) == (unit in ("sheet", "row"))


def _is_for_others(address: Address, asked: Asked) -> bool:
    """A quotation is no yes or no, and no sum. And "the first step to take" or "a section 21 notice" is no place."""
    if not address.rest:
        return False
    text = asked.question.text.lower()
    if not address.numbers or address.unit == "sheet" or not _TO_COMPUTE.isdisjoint(_stems(address.rest)):
        return True
    asks_for_words = re.search(r"\b(?:says?|mentions?|states?)\b", text)
    if asked.intent.is_yes_or_no and not asks_for_words:
        return True
    is_located = re.search(rf"\b(?:in|on|at|of|for|according to|under|from) (?:the \w+ )?(?:{addresses.UNIT})\b", text)
    return not (address.document or asks_for_words or is_located)


def _is_figurative(address: Address) -> bool:
    """As "the last part of the trip" and "the first step of the application" are, where nothing is numbered so."""
    return (
        address.unit in ("step", "part", "item", "rule", "question", "line", "row", "schedule") and address.is_ordinal
    )


def _look(address: Address, document: DocumentRow, shelf: Shelf) -> _Place:
    shelf.asked.runtime.reporter.check()
    outline = Outline(shelf.store.read(lambda packs: packs.document_passages(document.pack, document.record.path)))
    every = outline.parts(address.unit)
    if address.title:
        wanted = _stems([address.title])
        titled = every if address.unit in ("slide", "sheet") else [*(outline.headings() or outline.titled()), *every]
        fitting = [each for each in titled if wanted and wanted <= _stems([each.title])]
        return _Place(document, outline, sorted(fitting, key=lambda each: len(_stems([each.title])))[:1], every)
    if is_counted := not (every or _is_figurative(address)):
        every = outline.counted(address.unit)
    if not address.numbers:
        return _Place(document, outline, every, every, is_counted)
    if address.unit == "step":
        every = _steps(outline, every, _stems([shelf.asked.question.text, address.document]))
    last = _last(every, address.unit)
    ends = {LAST: last, PENULTIMATE: str(int(last) - 1) if last.isdigit() else ""}
    numbers = [ends.get(number, number) for number in address.numbers]
    found = [outline.numbered(every, number) for number in numbers]
    parts = [part for each in found for part in each[:1]]
    return _Place(document, outline, parts, every, is_counted, is_repeated=any(each[1:] for each in found))


def _last(parts: Sequence[Part], unit: str) -> str:
    """Where the numbers stop counting up. A page's number or an appendix's list may stand after that."""
    if unit in ("page", "slide", "line", "row") or not parts:
        return parts[-1].number if parts else ""
    last = parts[0].number
    for each in parts:
        main, known = each.number.partition(".")[0], last.partition(".")[0]
        if main == known or not (main + known).isdigit() or int(main) == int(known) + 1:
            last = max(last, each.number, key=len) if each.number == known else each.number
    return last if unit in ("clause", "paragraph") else last.partition(".")[0]


def _steps(outline: Outline, steps: Sequence[Part], asked: set[str]) -> list[Part]:
    """Of its lists, the one whose headings and lead-in have most of the words that were asked."""
    lists: list[list[Part]] = []
    for step in steps:
        if step.number == "1" or not lists:
            lists.append([])
        lists[-1].append(step)

    def fit(own: list[Part]) -> int:
        passage, _ = next(outline.pieces(own[0].start, own[0].end))
        lead_in = outline.text[: own[0].start].rstrip().rpartition("\n")[2]
        return len(asked & _stems([passage.heading, lead_in]))

    return max(lists, key=fit, default=[])


def _likeliest(places: Sequence[_Place], address: Address, shelf: Shelf) -> list[_Place]:
    """Of documents that all have the place: the chat's own; those that number it so; those with the subject."""
    subject, unit = _stems(address.rest), address.unit

    def rank(place: _Place) -> tuple[bool, bool, int, bool]:
        text = " ".join(place.outline.text[each.start : each.end] for each in place.parts) if subject else ""
        is_called_so = any(each.unit == unit for each in place.parts)
        return place.document is shelf.cited, not place.is_counted, len(subject & _stems([text])), is_called_so

    ranks = [rank(each) for each in places]
    best = max(ranks, default=None)
    return [each for each, own in zip(places, ranks, strict=True) if own == best]


def _is_cited_in(place: _Place, address: Address) -> bool:
    """A text that speaks of a "section 21" and has none is about another text's."""
    citation = rf"(?i)\b{address.unit}\s+{re.escape(''.join(address.numbers[:1]))}\b(?!\.\d)"
    return bool(address.numbers and re.search(citation, place.outline.text))


def _which(address: Address, places: Sequence[_Place], shelf: Shelf) -> Worked:
    names = ", ".join(shelf.name(each.document) for each in places[:_NAMED])
    more = f" and {len(places) - _NAMED:,} more" if places[_NAMED:] else ""
    nearest = [_sources(each, _spans(address, each))[0][0].source for each in places[:_NAMED]]
    return Worked(as_markdown(f"Which document do you mean? It could be {names}{more}."), nearest)


def _how_many(address: Address, place: _Place, shelf: Shelf) -> Worked:
    last = _last(place.every, address.unit).partition(".")[0]
    total = int(last) if last.isdigit() else len(place.every)
    name, with_text = shelf.name(place.document), ", up to its last with text" if address.unit == "page" else ""
    said = f"{name} has {count(total, address.unit)}{with_text}."
    excerpt, _ = _sources(place, [(place.every[-1].start, place.every[-1].end)])[0]
    calculation = Calculation(said.rstrip("."), total, 1)
    return Worked(as_markdown(said), [excerpt.source], [statement(said, 0)], calculation)


def _missing(address: Address, place: _Place, shelf: Shelf) -> Worked | None:
    name, unit, asked = shelf.name(place.document), address.unit, " or ".join(address.numbers).upper()
    if _is_cited_in(place, address):
        return None
    if not place.every or (len(place.every) == 1 and place.every[0].number != "1"):
        if unit not in ("page", "slide", "section", "clause", "chapter", "sheet") or address.rest:
            return None
        said = f"{name} has no {unit} numbers that I can see. Ask by subject or by heading instead."
        end = place.outline.passages[-1 if LAST in address.numbers else 0]
        return Worked(as_markdown(said), [_excerpt(place, end).source])
    head = address.numbers[0].rpartition(".")[0]
    near = [each for each in place.every if each.number.rpartition(".")[0] == head] or place.every
    last = _last(near, "clause" if head else unit)
    if unit in ("page", "slide", "line", "row") and asked.isdigit() and 0 < int(asked) < int(near[-1].number):
        said = f"I could not find any text for {unit} {asked} of {name}."
    else:
        said = f"I could not find {unit} {asked} in {name}. Its {unit}s go from {near[0].number} to {last}."
    excerpt, _ = _sources(place, [(near[-1].start, near[-1].end)])[0]
    return Worked(as_markdown(said), [excerpt.source])


def _quoted(address: Address, place: _Place, shelf: Shelf, *, is_guess: bool) -> Worked:
    asked, text = shelf.asked, place.outline.text
    spans = _spans(address, place)
    length = quotation.length(text, spans)
    label, verb = _label(address, place, shelf), "say" if len(place.parts) > 1 else "says"
    titles = [each.title for span in spans for each in place.outline.titled(*span)] if length > _BRIEF else []
    titled = f"{label} ({'; '.join(titles[:_NAMED])})" if titles[1:] else label
    if address.rest and length > quotation.SHORT:
        if not (about := quotation.about(asked.question.text, address.rest, text, spans, asked.runtime)):
            said = f"I could not find anything about that in {label[0].lower()}{label[1:]}."
            return Worked(as_markdown(said), [excerpt.source for excerpt, _ in _sources(place, spans)[:3]])
        spans, said = about, f"{label} {verb}:"
    elif asked.intent.is_summary and length > _BRIEF:
        spans, said = quotation.first_sentences(text, spans), f"{titled}, by the first sentence of each paragraph:"
    else:
        said = f"{titled} {verb}:"

    shown = quotation.within(text, spans, min(_MOST, asked.question.limit))
    has_headings = any(each.heading for each in place.outline.passages)
    lines = [as_markdown(said), quotation.markdown(text, shown, has_headings=has_headings)]
    if left_out := quotation.length(text, spans) - quotation.length(text, shown):
        lines.append(f"It goes on for {count(left_out, 'more word')}. Ask what it says about a subject.")
    present = {LAST, PENULTIMATE, *(each.number for each in place.parts)}
    if absent := [each for each in address.numbers if each not in present]:
        lines.append(f"I could not find {address.unit} {' or '.join(absent).upper()}.")
    if place.is_counted:
        lines.append(f"Its {address.unit}s have no numbers, so I counted them.")
    if place.is_repeated:
        lines.append("The number comes again further on, and this is the first.")
    if is_guess:
        lines.append(as_markdown(f"I took “{address.document}” to mean that document."))
    found = _sources(place, shown)
    claim = statement(said, 0, found[0][1], is_sure=not (is_guess or place.is_counted or place.is_repeated))
    return Worked("\n\n".join(lines), list(dict.fromkeys(each.source for each, _ in found)), [claim])


def _label(address: Address, place: _Place, shelf: Shelf) -> str:
    name, first = shelf.name(place.document), place.parts[0]
    if address.title:
        return f"The {address.unit} “{first.title}” of {name}"
    *others, last = (each.number.upper() for each in place.parts)
    if others:
        return f"{address.unit.capitalize()}s {', '.join(others)} and {last} of {name}"
    item = f"({address.item})" if address.item and place.outline.item(first, address.item) else ""
    title = f", “{first.title}”," if first.title and address.unit == "sheet" else ""
    return f"{address.unit.capitalize()} {last}{item}{title} of {name}"


def _spans(address: Address, place: _Place) -> list[Span]:
    if address.item and (item := place.outline.item(place.parts[0], address.item)):
        return [item]
    return [(each.start, each.end) for each in place.parts]


def _sources(place: _Place, spans: Sequence[Span]) -> list[tuple[Excerpt, str]]:
    return [(_excerpt(place, each), text) for span in spans for each, text in place.outline.pieces(*span)]


def _excerpt(place: _Place, passage: Passage) -> Excerpt:
    return Excerpt(place.document.pack, place.document.record.path, passage)


def _stems(texts: Sequence[str]) -> set[str]:
    return {terms.stem(word) for word in terms.content_words(" ".join(texts))}
