"""Accuracy, tokens read and time to the first token, with a question set as one library.

    python benchmarks/answers.py xquad_en.jsonl given routed --model smollm2-360m

given     each question is asked of its own article, with every state built
routed    the same questions are asked of the whole library
uncached  routed, with --no-cache: counts the answers that equal those of `routed`
misses    1% of the banks are built, and each question is also answered from its top four passages
"""

import argparse
import random
import statistics
import sys
import tempfile
from pathlib import Path

import sets

import kpedge

ANSWER_TOKENS = 32


def report(mode: str, questions: list[sets.Question], answers: list[kpedge.Answer]) -> None:
    pairs = list(zip(questions, answers, strict=True))
    cited = [
        any(sets.holds_answer(source.text, question) for source in answer.sources[:1]) for question, answer in pairs
    ]
    print(f"{mode}: right {sets.share([sets.is_right(answer.text, question) for question, answer in pairs])}")
    print(f"  first source holds the answer {sets.share(cited)}; declined {sum(not each.found for each in answers)}")
    print(
        f"  means: {statistics.mean(each.usage.restored_tokens for each in answers):.0f} tokens restored, "
        f"{statistics.mean(each.usage.prefilled_tokens for each in answers):.1f} read, "
        f"first token {statistics.mean(each.timings.first_token_ms for each in answers):.0f} ms, "
        f"whole answer {statistics.mean(each.timings.total_ms for each in answers):.0f} ms",
        flush=True,
    )


def misses(workspace: kpedge.Workspace, paths: list[Path], questions: list[sets.Question], folder: Path) -> None:
    workspace.add(*paths, pack="all", lazy=True)
    hits = [workspace.search(question.text, k=4) for question in questions]
    pick = random.Random(0)
    while (pack := workspace.packs()[0]).banks_ready < pack.banks / 100:
        paragraph = pick.choice(pick.choice(paths).read_text(encoding="utf-8").split("\n\n"))
        for _ in range(2):  # The second question builds the bank.
            workspace.ask(paragraph[:300], max_tokens=1)
    print(f"{pack.banks_ready} of {pack.banks} banks are built")
    ours, theirs = [], []
    with kpedge.Workspace(folder / "rag", workspace.doctor().model) as rag:
        rag.configure("bank_tokens", 8000)
        for number, (question, found) in enumerate(zip(questions, hits, strict=True)):
            (top := folder / f"top{number}.txt").write_text("\n\n".join(hit.text for hit in found), encoding="utf-8")
            ours.append(workspace.ask(question.text, max_tokens=ANSWER_TOKENS))
            theirs.append(rag.ask(question.text, top, max_tokens=ANSWER_TOKENS, cache=False))
    report("misses", questions, ours)
    report("top four passages", questions, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("modes", nargs="+", choices=["given", "routed", "uncached", "misses"])
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--bank-tokens", default="default")
    parser.add_argument("--questions", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    articles = sets.load(arguments.file)
    questions = random.Random(arguments.seed).sample(
        articles.questions, min(arguments.questions, len(articles.questions))
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        kpedge.Workspace(Path(scratch, "home"), arguments.model) as workspace,
    ):
        paths = articles.write(Path(scratch, "articles"))
        workspace.configure("bank_tokens", arguments.bank_tokens)
        workspace.configure("disk_budget", "1TB")
        if "misses" in arguments.modes:
            misses(workspace, paths, questions, Path(scratch))
            workspace.remove("all")
        routed: list[kpedge.Answer] = []
        for mode in (mode for mode in arguments.modes if mode != "misses"):
            names = [workspace.add(path).packs for path in paths]
            answers = []
            for question in questions:
                packs = names[question.article] if mode == "given" else None
                answers.append(
                    workspace.ask(question.text, packs=packs, max_tokens=ANSWER_TOKENS, cache=mode != "uncached")
                )
                print(mode, len(answers), question.text, repr(answers[-1].text), file=sys.stderr)
            report(mode, questions, answers)
            if mode == "routed":
                routed = answers
            elif mode == "uncached" and routed:
                print(
                    f"  equal to routed {sets.share([a.text == b.text for a, b in zip(answers, routed, strict=True)])}"
                )


if __name__ == "__main__":
    main()
