"""How often kpedge is right under default settings, and which stage loses each miss.

    python benchmarks/accuracy.py DATA everyday papers facts --model granite-350m --questions 60

DATA has everyday/, real/ and xquad_de.jsonl (docs/evaluation.md); papers/ is beside this file. Without --held-out, the
two thirds of each set that may be used for tuning are asked. A miss is lost in

reading    no stored passage of the right file has the answer
search     no candidate has it, or the question was declined
evidence   a candidate has it, but no quote does
writing    a quote has it, and the answer does not
"""

import argparse
import collections
import dataclasses
import json
import random
import resource
import statistics
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import everyday
import sets

import kpedge
from kpedge.answer import pipeline, reading
from kpedge.answer.check import check
from kpedge.answer.retrieve import Found, retrieve
from kpedge.claims import confidence

ANSWER_TOKENS = 96
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def ask(workspace: kpedge.Workspace, asked: everyday.QuestionSet, case: everyday.Case, careful: bool) -> dict[str, Any]:
    retrieved = []

    def watch(*arguments: Any, **options: Any) -> object:
        retrieved.append(retrieve(*arguments, **options))
        return retrieved[-1]

    def watch_reader(*arguments: Any) -> object:
        read.append(unwatched(*arguments))
        return read[-1]

    read: list[reading.Read] = []
    unwatched = reading.read
    paths = [asked.folder / case.documents[0]] if asked.is_asked_alone else []
    with (
        mock.patch.object(pipeline, "retrieve", watch),
        mock.patch.object(reading, "read", watch_reader),
        mock.patch.object(confidence, "score", wraps=confidence.score) as scored,
        mock.patch.object(pipeline, "check", wraps=check) as checked,
    ):
        answer = workspace.ask(
            case.question, *paths, history=case.history or None, max_tokens=ANSWER_TOKENS, careful=careful
        )
    found = retrieved[0] if retrieved and isinstance(retrieved[0], Found) else None
    # A correction quotes the document, and would make a wrong answer count as right.
    written, _, correction = answer.text.partition("\nBut the document says: ")
    right = answer.found and case.is_right(written) if case.has_answer else not answer.found
    return {
        "kind": case.kind if case.has_answer else "no answer",
        "question": case.question,
        "answer": answer.text,
        "draft": getattr(checked.call_args.args[2], "text", None) if checked.called else None,
        "worked": not checked.called,
        "right": right,
        "lost": None if right or not (case.has_answer and checked.called) else lost_in(workspace, asked, case, found),
        "declined": not answer.found,
        "ticked": answer.verdict == "supported",
        "corrected": bool(correction) and case.is_right(answer.text),
        "signals": dataclasses.asdict(scored.call_args.args[0]) if scored.called else None,
        "support": dataclasses.asdict(read[-1].support) if read else None,
        "short": answer.text.partition(". “")[0] if ". “" in answer.text else None,
        "cue": found and found.cue and (found.cue.text, round(found.cue.margin, 1)),
        "score": found and found.passages and found.passages[0][1],
        "quotes": [
            (round(quote.score, 1), quote.text, quote.label, quote.excerpt.passage.text) for quote in found.quotes
        ]
        if found
        else [],
        "restored": answer.usage.restored_tokens,
        "read": answer.usage.prefilled_tokens,
        "written": answer.usage.generated_tokens,
    }


def lost_in(workspace: kpedge.Workspace, asked: everyday.QuestionSet, case: everyday.Case, found: Found | None) -> str:
    if found and any(case.is_held_by(quote.excerpt.path, quote.text) for quote in found.quotes):
        return "writing"
    if found and any(case.is_held_by(each.excerpt.path, each.excerpt.passage.text) for each, _ in found.passages):
        return "evidence"
    if case.evidence or asked.is_asked_alone:  # People's own wording need not stand in any one passage.
        return "search"
    stored = [each for name in case.documents for each in workspace.passages(str((asked.folder / name).resolve()))]
    return "search" if any(case.is_held_by(each.path, each.text) for each in stored) else "reading"


def report(name: str, rows: list[dict[str, Any]]) -> None:
    answerable = [row for row in rows if row["kind"] != "no answer"]
    plain = [row for row in answerable if row["kind"] in everyday.PLAIN_KINDS]
    whole = [row for row in answerable if row["kind"] not in everyday.PLAIN_KINDS]
    for part, own in (("", plain), (", the whole library", whole)):
        if own:
            worked = sum(row["worked"] for row in own)
            print(f"{name}{part}: right {sets.share([row['right'] for row in own])}; code worked out {worked}")
    kinds = collections.defaultdict(list)
    for row in rows:
        kinds[row["kind"]].append(row["right"])
    print("  " + ", ".join(f"{kind} {sum(rights)} of {len(rights)}" for kind, rights in kinds.items()))
    print(f"  lost in: {dict(collections.Counter(row['lost'] for row in rows if row['lost']))}")
    ticked = [row["right"] for row in rows if row["ticked"]]
    print(f"  declined wrongly {sum(row['declined'] for row in answerable)}")
    print(f"  of {len(ticked)} with ✓, {sum(ticked)} right; {sum(row['right'] for row in answerable)} right in all")
    print(f"  wrong, but followed by the right quotation: {sum(row['corrected'] and not row['right'] for row in rows)}")
    means = (f"{statistics.mean(row[key] for row in rows):.0f} {key}" for key in ("restored", "read", "written"))
    print(f"  tokens: {', '.join(means)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+", choices=everyday.NAMES)
    parser.add_argument("--model", default="granite-350m")
    parser.add_argument("--questions", type=int, help="a seeded sample of each set")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--absent", action="store_true", help="also ask the questions that have no answer")
    parser.add_argument("--kind", action="append", help="only this kind of question, such as fact, sheet or address")
    parser.add_argument("--careful", action="store_true")
    parser.add_argument("--lazy", action="store_true", help="build no states ahead, as for a library over its budget")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"), help="keeps the packs and every answer")
    arguments = parser.parse_args()

    for name in arguments.sets:
        asked = everyday.load(name, arguments.data, arguments.work / "documents")
        cases = [case for case in asked.part(held_out=arguments.held_out) if case.has_answer or arguments.absent]
        cases = [case for case in cases if not arguments.kind or case.kind in arguments.kind]
        if arguments.questions and arguments.questions < len(cases):
            cases = random.Random(0).sample(cases, arguments.questions)
        with kpedge.Workspace(arguments.work / f"home-{name}", arguments.model) as workspace:
            if not asked.is_asked_alone:
                workspace.add(asked.folder, pack=name, lazy=arguments.lazy)
            rows = [ask(workspace, asked, case, arguments.careful) | {"model": arguments.model} for case in cases]
        part = "held-out" if arguments.held_out else "tuning"
        (arguments.work / f"{name}-{arguments.model}-{part}.json").write_text(json.dumps(rows, indent=1))
        report(name, rows)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
