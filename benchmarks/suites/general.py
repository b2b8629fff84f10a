"""Tasks that no document helps with, to show what a method makes the model forget. A model wrote them."""

import re
from typing import NamedTuple


class Task(NamedTuple):
    kind: str
    question: str
    pattern: str

    def is_right(self, answer: str) -> bool:
        return bool(re.search(self.pattern, answer))


_SUMS = [(3, 4), (9, 6), (12, 7), (25, 14), (40, 35), (58, 21)]
_PRODUCTS = [(3, 5), (6, 7), (9, 8), (12, 4)]
_INSTRUCTIONS = {
    'Write the word "river" in capital letters.': r"RIVER",
    'Write the word "GARDEN" in small letters.': r"garden",
    "Count from 1 to 5, with commas between the numbers.": r"1, ?2, ?3, ?4, ?(and )?5",
    "Give a numbered list of three fruits.": r"(?s)1\..+2\..+3\.",
    "Give a list of two animals, with a dash before each.": r"(?m)^- .+\n+- ",
    'Write a sentence that has the word "umbrella" in it.': r"(?i)\w+ umbrella",
    "Answer with yes or no: is ice cold?": r"(?i)^yes\b",
    "Answer with yes or no: do cows fly?": r"(?i)^no\b",
    'Write a JSON object with the key "age" and the value 30.': r'"age": ?30',
    'Put this into the past tense: "I walk to work."': r"walked",
}
_CODE = {
    "Write a Python function add(a, b) that returns the sum of a and b.": r"return a ?\+ ?b",
    "Write a Python function square(x) that returns the square of x.": r"return x ?(\* ?x|\*\* ?2)",
    "Write a Python function is_even(n).": r"n ?% ?2",
    "Write a line of Python that prints Hello.": r"print\(.Hello",
    "Write a Python loop over the numbers 0 to 9.": r"for \w+ in range\((0, ?)?10\)",
    "Which Python function gives the length of a list?": r"\blen\b",
    "Which Python method adds an item to the end of a list?": r"\bappend\b",
    "Write an SQL query for all rows of the table users.": r"(?i)select \*\s+from users",
    "Which shell command lists the files in a folder?": r"\bls\b",
    "Which HTML tag makes a link?": r"<a\b",
}
_KNOWLEDGE = {
    "What is the capital of France?": "Paris",
    "What is the capital of Japan?": "Tokyo",
    "Which planet is the largest?": "Jupiter",
    "Who wrote Hamlet?": "Shakespeare",
    "What is the chemical formula of water?": "H2O|H₂O",
    "Which ocean is the largest?": "Pacific",
    "Who painted the Mona Lisa?": "Leonardo|Vinci",
    "How many days has a week?": r"\b7\b|[Ss]even",
    "Which organ pumps the blood?": "heart",
    "In which country are the pyramids of Giza?": "Egypt",
}

TASKS = [
    *(Task("arithmetic", f"What is {a} + {b}?", rf"\b{a + b}\b") for a, b in _SUMS),
    *(Task("arithmetic", f"What is {a} times {b}?", rf"\b{a * b}\b") for a, b in _PRODUCTS),
    *(Task("instructions", *each) for each in _INSTRUCTIONS.items()),
    *(Task("code", *each) for each in _CODE.items()),
    *(Task("knowledge", *each) for each in _KNOWLEDGE.items()),
]
