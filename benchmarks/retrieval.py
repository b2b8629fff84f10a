"""How often `search` has the answer's passage first, and in the top 3, with a question set as one library.

    python benchmarks/retrieval.py xquad_en.jsonl
    python benchmarks/retrieval.py xquad_en.jsonl --questions-from xquad_zh.jsonl
    python benchmarks/retrieval.py --facts 5000

The ranking's constants were chosen on the articles with an even index, so the odd ones are also reported alone.
"""

import argparse
import itertools
import random
import tempfile
from pathlib import Path

import sets

import kpedge

# A fact, and a question about it in other words.
_FORMS = [
    ("The access code of the {0} depot is {2}.", "Which code opens the {0} depot?"),
    ("{0} {1} was born in {2}.", "When was {0} {1} born?"),
    ("{0} {1} works in room {2}.", "Where does {0} {1} work?"),
    ("The ship {0} {1} carries {2} tonnes of grain.", "How much grain is on the ship {0} {1}?"),
    ("{0} {1} owns {2} goats.", "How many goats does {0} {1} have?"),
]


def invented_facts(count: int) -> sets.Articles:
    """Each name has a fact of every form, and shares each half of itself with many others."""
    pick, syllables = random.Random(0), ["ka", "lor", "mi", "ven", "dra", "sul", "tho", "bri", "nes", "qua"]
    names = ["".join(parts).title() for parts in itertools.product(syllables, repeat=2)]
    people = pick.sample(list(itertools.product(names, repeat=2)), -(-count // len(_FORMS)))
    questions = []
    for (first, last), (fact, question) in itertools.islice(itertools.product(people, _FORMS), count):
        values = (f"{first} {last}" if "{1}" not in fact else first, last, pick.randrange(1000, 2000))
        questions.append(sets.Question("", question.format(*values), [str(values[2])], 0, fact.format(*values)))
    return sets.Articles(["facts"], ["\n".join(question.paragraph for question in questions)], questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, nargs="?", help="see sets.py")
    parser.add_argument("--facts", type=int, help="in place of a file, invent this many facts")
    parser.add_argument("--questions-from", type=Path, help="a translation of the file, for its questions")
    parser.add_argument("--model", default="smollm2-360m", help="its tokens decide where long passages are cut")
    parser.add_argument("--embedding-model", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder in which the library is kept for the next run")
    arguments = parser.parse_args()

    articles = invented_facts(arguments.facts) if arguments.facts else sets.load(arguments.file)
    translated = (
        {each.id: each.text for each in sets.load(arguments.questions_from).questions}
        if arguments.questions_from
        else {}
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        paths = articles.write(folder / "docs")
        with kpedge.Workspace(folder / "home", arguments.model) as workspace:
            workspace.configure("embedding_model", arguments.embedding_model)
            workspace.add(facts=paths[0], lazy=True) if arguments.facts else workspace.add(folder / "docs", lazy=True)
            found = [
                [sets.holds_answer(hit.text, each) for hit in workspace.search(translated.get(each.id, each.text), k=3)]
                for each in articles.questions
            ]
    print(f"first: {sets.share([any(hits[:1]) for hits in found])}")
    print(f"top 3: {sets.share([any(hits) for hits in found])}")
    if odd := [any(hits) for hits, question in zip(found, articles.questions, strict=True) if question.article % 2]:
        print(f"top 3, odd articles: {sets.share(odd)}")


if __name__ == "__main__":
    main()
