"""How `add --lazy` and routing grow with the library.

    python benchmarks/scale.py squad.jsonl --passages 10000 100000

A passage is four sentences of the file, drawn at random, so every word grows more common with the library: the worst
case for keyword search. Embedding 100,000 passages takes a CPU an hour, so their vectors are random, and `add` is timed
without them. That changes what a question finds, but not the work of finding it; the question itself is embedded.
"""

import argparse
import multiprocessing
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import sets

import kpedge
from kpedge.store import vectors
from kpedge.store.packs import Packs
from kpedge.store.store import HomeStore
from kpedge.text import terms

_PER_DOCUMENT = 100
_QUESTIONS, _ANSWERED = 200, 10


def add(folder: Path, model: str) -> None:
    """In a process of its own, for its peak memory. That starts at its parent's, so no question comes first."""
    with kpedge.Workspace(folder / "home", model) as workspace:
        workspace.configure("embedding_model", "off")
        start = time.perf_counter()
        workspace.add(folder / "docs", lazy=True)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  add --lazy: {seconds:.1f} s, peak memory {peak / 1000:.0f} MB", flush=True)


def give_random_vectors(packs: Packs, embedder: str) -> None:
    generator, pack = np.random.default_rng(0), packs.id("docs")
    vectors.adopt(packs.connection, pack, embedder)
    missing = vectors.missing(packs.connection, pack, embedder)
    vectors.store(
        packs.connection, pack, {id: vectors.encode(generator.standard_normal(384, np.float32)) for id in missing}
    )


def route(folder: Path, model: str, questions: list[str]) -> None:
    with kpedge.Workspace(folder / "home", model) as workspace:
        workspace.configure("embedding_model", "auto")
        workspace.pull_model(embedder := workspace.doctor().embedding_model or "granite-107m")
        HomeStore(workspace.home).write(lambda packs: give_random_vectors(packs, embedder))
        searches = []
        for question in questions:
            start = time.perf_counter()
            workspace.search(question)
            searches.append((time.perf_counter() - start) * 1000)
        # The second time builds the bank, and the third restores it.
        answers = [[workspace.ask(question, max_tokens=1) for _ in range(3)][-1] for question in questions[:_ANSWERED]]
    timings = [answer.timings for answer in answers if answer.usage.restored_tokens]
    routing, first = (
        statistics.median(getattr(each, name) for each in timings) for name in ("route_ms", "first_token_ms")
    )
    print(f"  search: median {statistics.median(searches):.1f} ms of {len(searches)}")
    print(
        f"  from a state: routing {routing:.1f} ms of a first token in {first:.0f} ms (medians of {len(timings)})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("--passages", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--keep", type=Path, help="a folder in which the libraries are kept for the next run")
    arguments = parser.parse_args()

    articles = sets.load(arguments.file)
    sentences = [each for text in articles.texts for each in terms.SENTENCE_END.split(text) if 60 < len(each) < 400]
    questions = [question.text for question in random.Random(0).sample(articles.questions, _QUESTIONS)]
    with tempfile.TemporaryDirectory() as scratch:
        for count in arguments.passages:
            print(f"{count:,} passages", flush=True)
            folder, pick = (arguments.keep or Path(scratch)) / str(count), random.Random(0)
            if not folder.exists():
                texts = [
                    "\n\n".join(" ".join(pick.sample(sentences, 4)) for _ in range(_PER_DOCUMENT))
                    for _ in range(count // _PER_DOCUMENT)
                ]
                sets.Articles([f"part{number}" for number in range(len(texts))], texts, []).write(folder / "docs")
                process = multiprocessing.get_context("spawn").Process(target=add, args=(folder, arguments.model))
                process.start()
                process.join()
        for count in arguments.passages:
            print(f"{count:,} passages", flush=True)
            route((arguments.keep or Path(scratch)) / str(count), arguments.model, questions)


if __name__ == "__main__":
    main()
