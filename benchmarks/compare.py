"""kpedge beside llama-server, llama-cpp-python, ordinary RAG and a bare loop: one GGUF file, interleaved in one run.

    benchmarks/build_peer.sh
    python benchmarks/compare.py squad.jsonl --model granite-350m --output results

restore   the first token behind a saved bank: from disk, a different one each time, and the same again
no-state  the first token about a text that has not been read
chat      ten turns about one bank
answers   whole answers and accuracy on 4,000-token documents, beside a restored slot and reranked passages
writing   tokens a second, on answers that quote and on others
reading   the speed of building states
process   a new process: time and peak memory
settings  llama-server with other flags, to find its best; runs only when named

It writes MODEL.json to the output folder, and MODEL.svg if matplotlib is installed. Let nothing else run meanwhile.
"""

import argparse
import importlib.util
import shlex
import tempfile
from pathlib import Path

import sets
from speed import first_token, new_process, throughput, whole_answers
from speed.field import Field
from speed.report import Report

import kpedge

SCENARIOS = {
    "process": new_process.process,
    "restore": first_token.restore,
    "no-state": first_token.no_state,
    "chat": first_token.chat,
    "answers": whole_answers.answers,
    "writing": throughput.writing,
    "reading": throughput.reading,
    "settings": whole_answers.settings,
}
# The winner of `settings` on the machine in docs/performance.md.
BEST = "-fa off --cache-ram 0 -ctk q8_0"
# Flash attention reads long batches faster there.
FOR_RAG = "-fa on --cache-ram 0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS)[:-1])
    parser.add_argument("--model", default="granite-350m")
    parser.add_argument("--best", default=BEST, help="llama-server's flags at its best")
    parser.add_argument("--for-rag", default=FOR_RAG, help="and for reading passages")
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 1024, 2048, 4096])
    parser.add_argument("--documents", type=int, default=4)
    parser.add_argument("--questions", type=int, default=160, help="for `answers`")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="keeps the states for the next run")
    parser.add_argument("--output", type=Path, default=Path())
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        name = Path(options.model).name
        folder = (options.folder or Path(scratch)).absolute() / name
        with kpedge.Workspace(folder / "long", options.model) as workspace:
            workspace.load()
            found = workspace.doctor()
        hardware = f"{', '.join(found.devices)}, {found.threads} threads"
        options.output.mkdir(parents=True, exist_ok=True)
        setting = {"model": name, "hardware": hardware, "engine": found.engine, "server_at_best": options.best}
        report = Report(options.output / f"{name}.json", setting)
        counts = options.documents, options.questions, options.rounds, options.seed
        flags = shlex.split(options.best), shlex.split(options.for_rag)
        field = Field(
            sets.load(options.file), options.model, folder, report, flags[0], flags[1], options.sizes, *counts
        )
        for scenario in options.only:
            SCENARIOS[scenario](field)
            report.flush()
    if importlib.util.find_spec("matplotlib"):
        report.plot(options.output / f"{name}.svg")


if __name__ == "__main__":
    main()
