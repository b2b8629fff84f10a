"""What answers lose when their banks' states are shrunk, or missing: the same questions, asked of three homes.

    python benchmarks/small_states.py xquad_en.jsonl --articles 0 8 4 --ratio 20

The short answer is the part before the quoted sentence, or else all of it.
"""

import argparse
import json
import statistics
from pathlib import Path

import sets

import kpedge

ANSWER_TOKENS = 96


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("--articles", type=int, nargs="+", default=[0, 8, 4])
    parser.add_argument("--ratio", type=float, default=20)
    parser.add_argument("--model", default="granite-350m")
    parser.add_argument("--work", type=Path, default=Path("build/small-states"), help="keeps the states")
    parser.add_argument("--output", type=Path, help="a JSON file for the shares that are right; see losses.py")
    arguments = parser.parse_args()
    articles = sets.load(arguments.file)
    paths = articles.write(arguments.work / "articles")
    questions = [each for each in articles.questions if each.article in arguments.articles]

    shares = {}
    for name in ("full", "shrunk", "none"):
        with kpedge.Workspace(arguments.work / name, arguments.model) as workspace:
            if name == "none":
                workspace.configure("disk_budget", "1MB")
            workspace.add(*(paths[at] for at in arguments.articles), pack="x", lazy=name == "none")
            if name == "shrunk" and workspace.packs()[0].method == "full":
                workspace.shrink("x", ratio=arguments.ratio)
            answers = [workspace.ask(each.text, max_tokens=ANSWER_TOKENS) for each in questions]
            size = workspace.packs()[0].state_bytes
        pairs = list(zip(answers, questions, strict=True))
        right = [sets.is_right(answer.text, each) for answer, each in pairs]
        short = [sets.is_right(answer.text.partition(". “")[0], each) for answer, each in pairs]
        read = [answer.usage.prefilled_tokens for answer in answers]
        shares[name] = round(100 * statistics.mean(right), 1)
        print(
            f"{name}: {size:,} bytes; right {sets.share(right)}; "
            f"by the short answer {sum(short)}; tokens read: median {statistics.median(read):.0f}, most {max(read)}",
            flush=True,
        )
    if arguments.output:
        result = {"model": arguments.model, "ratio": arguments.ratio, "right (%)": shares}
        arguments.output.write_text(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
