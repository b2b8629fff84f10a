"""An invented gazetteer with questions about it, for those who have no questions of their own.

It is made to be about as hard as real documents: a sentence has several names and numbers, each fact has its like in
every other town, many questions use other words than the text, and a few have no answer.
"""

import itertools
import random
from collections.abc import Sequence

from kpedge.evaluation.questions import Case

_TOWNS = 6
_SYLLABLES = ("bel", "dor", "fen", "gar", "hal", "kir", "lum", "mor", "nav", "pel", "ros", "tam", "vek", "wyn")
_THINGS = ("wool", "salt", "timber", "copper", "cider", "rope", "glass", "barley", "slate", "honey", "linen", "amber")
_CAUSES = ("a long drought", "a quarrel over tolls", "a cattle plague", "a winter flood", "a fire", "a landslide")

# A paragraph, and questions with the name of their answer.
_PARAGRAPHS = (
    (
        "{town} lies where the {river} meets the {stream}, {n1} kilometres from {city} and {n2} from the coast. "
        "A charter was refused by {p1} in {y1}, but granted in {y2} by his successor, {p2}. The census, which had "
        "counted {big1} inhabitants before {cause}, found only {big2} afterwards.",
        {
            "Who gave {town} its charter?": "p2",
            "In what year did {town} obtain a charter?": "y2",
            "How far is {town} from the sea?": "n2",
            "How many people were left in {town} after {cause}?": "big2",
            "Why did the population of {town} fall?": "cause",
            "How many kilometres is {town} from {city}?": "n1",
        },
    ),
    (
        "The bridge of {town} was drawn up by {p3} and, after her death in {y3}, finished by {p4}. Of its {n3} arches, "
        "{few} were rebuilt in {y4}. The tolls, at first paid in {thing1}, went to the abbey of {abbey} and not to the "
        "town, whose merchants bought {thing2} from {city} and sold {thing3} there.",
        {
            "Who designed the bridge of {town}?": "p3",
            "Who finished the bridge of {town}?": "p4",
            "When did {p3} die?": "y3",
            "How many arches of the bridge of {town} had to be replaced?": "few",
            "What did the merchants of {town} export?": "thing3",
            "Who received the tolls of {town}?": "abbey",
            "What were the tolls of {town} first paid in?": "thing1",
            "How long is the bridge of {town}?": None,
        },
    ),
    (
        "{p5}, a pupil of {p6}, opened the school of {town} in {y5} with {n4} children. It is known locally as the "
        "{nickname}. Its library holds {big3} books, about {n5} of them left by {p7}, who had taught there until {y6}.",
        {
            "Who was the teacher of {p5}?": "p6",
            "What do people in {town} call their school?": "nickname",
            "How many books did {p7} leave to the library?": "n5",
            "When did {p7} stop teaching?": "y6",
            "Who founded the school of {town}?": "p5",
            "When was {p5} born?": None,
        },
    ),
)


def gazetteer() -> tuple[str, list[Case]]:
    """Always the same. Any first part of the questions is a fair sample of them."""
    pick = random.Random(0)
    joined = ["".join(parts).title() for parts in itertools.permutations(_SYLLABLES, 2)]
    names = iter(pick.sample(joined, len(joined)))
    parts, cases = [], []
    for cause in _CAUSES[:_TOWNS]:
        values: dict[str, object] = {"cause": cause, "few": pick.randrange(3, 10)}
        values |= {key: next(names) for key in ("town", "river", "stream", "city", "abbey", "nickname")}
        values |= {f"p{n}": f"{next(names)} {next(names)}" for n in range(1, 8)}
        series: dict[str, Sequence[object]] = {
            "y": sorted(pick.sample(range(1400, 1950), 6)),
            "n": pick.sample(range(12, 99), 5),
            "big": [f"{n:,}" for n in sorted(pick.sample(range(1100, 9900), 3), reverse=True)],
            "thing": pick.sample(_THINGS, 3),
        }
        for key, drawn in series.items():
            values |= {f"{key}{n}": value for n, value in enumerate(drawn, 1)}
        parts.append(f"## {values['town']}")
        for paragraph, questions in _PARAGRAPHS:
            parts.append(paragraph.format_map(values))
            cases += [
                Case(text.format_map(values), [str(values[key])] if key else []) for text, key in questions.items()
            ]
    return "\n\n".join(parts) + "\n", pick.sample(cases, len(cases))
