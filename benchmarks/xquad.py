"""Accuracy on XQuAD given the article, and whether restored answers equal those of --no-cache.

    python benchmarks/xquad.py xquad_en.jsonl --model smollm2-360m

Each line of the file is one article: {"paragraphs": [...], "questions": [{"question": ..., "answers": [...]}]}.
"""

import argparse
import json
import math
import random
import re
import statistics
import string
import sys
import tempfile
from pathlib import Path

import kpedge

ANSWER_TOKENS = 32


def normalize(text: str) -> str:
    """As SQuAD's scorer does: no case, punctuation or articles."""
    words = text.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", words).split())


def share(hits: int, count: int) -> str:
    """With its 95% Wilson interval."""
    z = 1.96
    middle = (hits + z * z / 2) / (count + z * z)
    spread = z * math.sqrt(hits * (count - hits) / count + z * z / 4) / (count + z * z)
    return f"{hits} of {count}: {hits / count:.1%} ({middle - spread:.1%} to {middle + spread:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--questions", type=int, default=300, help="how many to score")
    parser.add_argument("--compare", type=int, default=100, help="how many of them to ask with --no-cache as well")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    articles = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines()]
    questions = [(number, row) for number, article in enumerate(articles) for row in article["questions"]]
    random.Random(arguments.seed).shuffle(questions)
    right, same, lengths, banks = [], [], [], set()
    with tempfile.TemporaryDirectory() as folder, kpedge.Workspace(folder, arguments.model) as workspace:
        for count, (number, row) in enumerate(questions[: arguments.questions], 1):
            path = Path(folder, f"{number}.txt")
            if not path.exists():
                path.write_text("\n\n".join(articles[number]["paragraphs"]), encoding="utf-8")
                workspace.add(path)
            answer = workspace.ask(row["question"], packs=[path.stem], max_tokens=ANSWER_TOKENS)
            if not answer.usage.restored_tokens:
                sys.exit("A state was not restored, so the comparison would mean nothing. Check the free disk space.")
            right.append(any(normalize(gold) in normalize(answer.text) for gold in row["answers"]))
            lengths.append(answer.usage.generated_tokens)
            if count <= arguments.compare:
                read = workspace.ask(row["question"], packs=[path.stem], max_tokens=ANSWER_TOKENS, cache=False)
                same.append(read.text == answer.text)
                banks.add(answer.usage.restored_tokens)
            print(count, "right" if right[-1] else "wrong", row["question"], repr(answer.text), file=sys.stderr)

    print(f"Right within {ANSWER_TOKENS} tokens: {share(sum(right), len(right))}")
    print(f"Median answer: {statistics.median(lengths):.0f} tokens; {lengths.count(ANSWER_TOKENS)} reached the limit")
    if same:
        print(f"Equal to --no-cache: {sum(same)} of {len(same)}, on banks of {sorted(banks)} tokens")


if __name__ == "__main__":
    main()
