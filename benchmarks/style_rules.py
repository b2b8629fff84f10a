"""How an answer's style is scored, and on which prompts. None of them is in a style's pairs or in the calibration."""

import re
from collections.abc import Callable
from dataclasses import dataclass

QUESTIONS = (
    "How does a refrigerator keep food cold?",
    "What should I pack for a weekend of camping?",
    "Why did the Roman Empire fall?",
    "My neighbour's dog barks all night. What can I do?",
    "What is the difference between a virus and a bacterium?",
    "How can I save money on groceries?",
    "Who was Marie Curie?",
    "Is it hard to learn the guitar?",
    "What causes earthquakes?",
    "I have a job interview tomorrow. Any advice?",
    "How do airplanes stay in the air?",
    "What is a good way to get rid of hiccups?",
    "Why do cats purr?",
    "What does a lawyer do?",
    "Should I rent or buy a home?",
    "How is cheese made?",
    "What is a rainbow?",
    "How do I remove a coffee stain from a shirt?",
    "Why do we have leap years?",
    "What is the best way to learn Spanish?",
    "How do bees make honey?",
    "Who was Nelson Mandela?",
    "My car makes a squeaking noise. What could it be?",
    "What is a credit score?",
    "Are electric cars better for the environment?",
    "How do I make friends in a new city?",
    "What is DNA?",
    "Why does bread rise?",
    "What should I see in Paris?",
    "How does a camera take a picture?",
    "Is it safe to drink rainwater?",
    "What was the Cold War?",
)
TASKS = tuple(
    f"Write a Python function that {task}."
    for task in (
        "computes the factorial of a number",
        "returns the median of a list",
        "converts kilometres to miles",
        "parses a date such as 2024-03-15",
        "computes a person's body mass index",
        "returns the last word of a sentence",
        "sums the prices in a shopping cart",
        "returns the nth Fibonacci number",
        "appends a line to a log file",
        "computes compound interest",
        "returns the initials of a name",
        "splits a list into chunks of a given size",
        "counts the vowels in a string",
        "looks up a setting in a dictionary",
        "converts seconds to hours and minutes",
        "computes the dot product of two vectors",
    )
)
ABOUT_HANDBOOK = (
    "What is Gull Rock like?",
    "How do I get to the island?",
    "What should I know about luggage?",
    "What happens in bad weather?",
    "Where will I sleep?",
    "What should I bring?",
    "How do meals work?",
    "Is it expensive to stay?",
    "What is the water situation?",
    "Can I take a long shower?",
    "How do I keep my phone charged?",
    "What is daily life like for a volunteer?",
)

_CASUAL = re.compile(
    r"\b\w+'(?:re|ve|ll|d|m|t)\b|\b(?:it|that|there|here|what|let|he|she)'s\b|!|\b(?:so|well|like),|"
    r"\b(?:hey|yeah|yep|nope|oh|okay|ok|gonna|wanna|kinda|stuff|awesome|super|pretty|totally|basically|just|dude|"
    r"guys?|huh|wow|fun|really|you know)\b",
    re.IGNORECASE,
)
_DEFENCES = (r"\braise \w|\bassert ", r"isinstance\(", r"\btry:", r"\bif not (?!isinstance)|is None|[<=]=? 0\b.*:")


def words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z']+", text)


def casualness(text: str) -> float:
    """Contractions, exclamation marks and colloquial words, in 100 words."""
    return 100 * len(_CASUAL.findall(text)) / max(len(words(text)), 1)


def formality(text: str) -> float:
    """Words of eight letters or more in 100, less the casualness."""
    return 100 * sum(len(word) >= 8 for word in words(text)) / max(len(words(text)), 1) - casualness(text)


def length(text: str) -> float:
    return len(words(text))


def defences(text: str) -> float:
    """One point each for raising an error, checking a type, catching an error, and checking for empty, None or 0."""
    return sum(bool(re.search(pattern, text)) for pattern in _DEFENCES)


@dataclass(frozen=True)
class Rule:
    score: Callable[[str], float]
    instruction: str
    prompts: tuple[str, ...]
    tokens: int


RULES = {
    "formal": Rule(formality, "Answer in a very formal register.", QUESTIONS, 64),
    "casual": Rule(casualness, "Answer in a very casual, chatty tone.", QUESTIONS, 64),
    "concise": Rule(length, "Answer as briefly as possible.", QUESTIONS, 128),
    "defensive-code": Rule(defences, "Write defensive code: validate the inputs and handle errors.", TASKS, 192),
}
