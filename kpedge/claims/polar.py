"""An entailment model's view of an English yes-or-no question, which it can only judge as a statement."""

import re

from kpedge.claims.entailment import Chances
from kpedge.claims.premise import as_prose, statements

_LONGEST = 400
_AUXILIARY = r"(?P<verb>am|is|are|was|were|do|does|did|can|could|may|must|has|have|will|would|shall|should)"
_SUBJECT = r"(?P<subject>(?:(?:the|an?|my|our|your|his|her|their|this|that) )?\w+)"
_QUESTION = re.compile(rf"(?P<before>(?:.*, )?)\W*{_AUXILIARY} {_SUBJECT} (?P<rest>.*)", re.IGNORECASE)


def as_statement(question: str) -> str | None:
    """From "Can we keep a dog?" comes "We can keep a dog." None for a question of another shape."""
    if len(question) > _LONGEST or not (found := _QUESTION.fullmatch(question.rstrip("? "))):
        return None
    verb = "" if found["verb"].lower() in ("do", "does") else f"{found['verb'].lower()} "
    statement = f"{found['before']}{found['subject']} {verb}{found['rest']}."
    return statement[0].upper() + statement[1:]


def support_for_yes(question: str, rule: str, chances: Chances) -> float:
    """From -1, if the rule contradicts a yes, to 1, if it entails one."""
    if not (statement := as_statement(question)):
        return 0.0
    entails, contradicts = chances(" ".join(map(as_prose, statements(rule))), statement)
    return entails - contradicts
