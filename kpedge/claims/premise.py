"""The part of a text that bears on a claim, as prose. An entailment model learned from one or two plain sentences."""

import re
from typing import NamedTuple

from kpedge.claims import pronouns
from kpedge.claims.quantities import quantities
from kpedge.claims.swaps import swaps
from kpedge.claims.units import unit_of
from kpedge.claims.words import NEGATIONS, words
from kpedge.text.sentences import lead_in, sentences

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_MARKER = re.compile(r"^(?:[-*+•]|\d+(?:\.\d+)+\.?(?= [A-Z])|\d+[.)])(?:\s+|$)")
_QUOTATION_MARK = re.compile(r'[“”„«»]|(?<!\d)"')
# As tables are stored: "name: Ann; room: 12". A value may have a semicolon of its own.
_NAME = r"[^:;\n]{1,60}"
_CELL = re.compile(rf"(?:^|; )({_NAME}): (.*?)(?=; {_NAME}: |$)")
_NAME_AND_UNIT = re.compile(r"(.+?) [(\[]?([^ ()\[\]]+)[)\]]?")
_NUMBER = re.compile(r"-?[\d.,]+")


def statements(text: str) -> list[str]:
    """Its sentences and rows, without the bullets and numbers that open them, and without quotation marks."""
    text, found = _QUOTATION_MARK.sub("", text), []
    for start, end in sentences(text):
        if statement := _MARKER.sub("", " ".join(text[start:end].split())):
            lead = lead_in(text, start)  # "You must never:"
            is_denied = any(word.stem in NEGATIONS for word in words(lead))
            found.append(f"{lead[:-1]} {statement[0].lower()}{statement[1:]}" if is_denied else statement)
    return found


class Focus(NamedTuple):
    """The `statement` with most of a claim's words. `prose` adds its neighbours and label, if they have more."""

    statement: str
    prose: str


def focus(claim: str, text: str, label: str) -> Focus:
    found = statements(text) or [""]
    wanted, parts = roots(claim), [as_prose(statement, claim) for statement in found]
    best = max(range(len(found)), key=lambda at: _overlap(wanted, found[at]))
    # A word that takes another's place must not be borrowed from next door, as "landlord" for "The tenant pays".
    lacking = wanted - roots(parts[best]) - {swap.ours.root for swap in swaps(words(claim), words(parts[best]))}
    chosen = [parts[best]]
    # Another row is about another thing, so its words must not complete this one.
    if not cells(found[best]):
        # A pronoun points back, and the model would take it for the subject of the next sentence.
        beside = range(max(best - 1, 0), min(best + (1 if pronouns.opening(found[best]) else 2), len(parts)))
        chosen = [parts[at] for at in beside if at == best or lacking & roots(parts[at])]
    prose = " ".join(chosen)
    if (wanted - roots(prose)) & roots(label):
        prose = f"This is about the {label}. {prose}"
    return Focus(found[best], prose)


def as_prose(statement: str, claim: str = "") -> str:
    """Dates are spelled out, and a row's cells become sentences: those with a word or a unit of the claim, if any."""
    statement = _ISO_DATE.sub(lambda date: f"{int(date[3])} {MONTHS[int(date[2]) - 1]} {date[1]}", statement)
    if not (row := cells(statement)):
        return statement
    (first, subject), *rest = row
    wanted = _marks(claim)
    bearing = [(name, value) for name, value in rest if wanted & _marks(f"{name} {value}")] or rest
    said = [f"{subject}'s {name.lower()} is {value.rstrip('.')}." for name, value in bearing]
    return " ".join([f"The {first.lower()} is {subject}.", *said])


def cells(statement: str) -> list[tuple[str, str]]:
    """Each column's name and value, with the unit moved from the name to the number. Empty for what is no row."""
    found = []
    for name, value in _CELL.findall(statement):
        plain = name.replace("_", " ")
        named = _NAME_AND_UNIT.fullmatch(plain)
        if named and (unit := unit_of(named[2])) and _NUMBER.fullmatch(value):
            found.append((named[1], f"{unit}{value}" if unit in "£€$¥" else f"{value} {named[2]}"))
        else:
            found.append((plain, value))
    return found if len(found) > 1 else []


def roots(text: str) -> set[str]:
    return {word.root for word in words(text) if word.kind and word.root}


def _marks(text: str) -> set[str]:
    return roots(text) | {quantity.unit for quantity in quantities(text) if quantity.unit}


def _overlap(wanted: set[str], statement: str) -> int:
    """Numbers count twice, and a row's first cell, which says what the row is about, more."""
    shared = wanted & roots(as_prose(statement))
    subject = "".join(value for _, value in cells(statement)[:1])
    return len(shared) + sum(root[-1].isdigit() for root in shared) + 2 * len(wanted & roots(subject))
