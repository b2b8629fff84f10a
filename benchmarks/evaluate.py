"""The experiments behind docs/evaluation.md.

    python benchmarks/evaluate.py SUITE DATA --folder work --output results

declining    "I could not find that", with the question's article in the library and without it
qa           no text, the text in the prompt, its pack, and the routed library
equivalence  a restored state against one plain prompt
template     the right chat template, raw text, and a doubled BOS
tokens       tokens read over five steps, against RAG
routing      recall and time, up to 5,000 facts
composition  two HotpotQA paragraphs: one pack, one after the other, and two caches joined
first-token  what the entropy at each token says, and the errors that a cue mends
shrink       quantizing, compacting and evicting: accuracy, KL, bytes and the first token
shrink-parts the same for keys alone, values alone, and eviction at 2x
shrink-table the same on a table of numbers
shrink-two   the same with two documents in one prompt
relink       a second bank from its state, against reading it
training     cartridges and LoRA on three banks, with all their questions; and what the model forgets. Needs torch
training-all the same, with merged LoRAs, an MLP adapter and full fine-tuning

DATA is a folder with squad.json and xquad_en.json (or .jsonl: see sets.py), and hotpotqa.jsonl and nq_open.jsonl
(see suites/lab.py). A suite prints its table with 95% intervals, and writes SUITE.json; and SUITE.svg, if matplotlib
is installed. Run it again with the same --folder to continue, and with a new one after a change of kpedge.
"""

import argparse
import contextlib
from pathlib import Path

from suites import composition, declining, first_token, packs, relinking, retrieving, shrinking, training
from suites.lab import Lab
from suites.results import Results

SUITES = {
    "declining": declining.declining,
    "qa": packs.qa,
    "equivalence": packs.equivalence,
    "template": packs.template,
    "tokens": retrieving.tokens,
    "routing": retrieving.routing,
    "composition": composition.composition,
    "first-token": first_token.first_token,
    "shrink": shrinking.prose,
    "shrink-parts": shrinking.parts,
    "shrink-table": shrinking.table,
    "shrink-two": shrinking.several,
    "relink": relinking.relink,
    "training": training.headline,
    "training-all": training.whole,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--questions", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path("build/evaluation"), help="keeps states and answers")
    parser.add_argument("--output", type=Path, default=Path())
    options = parser.parse_args()

    with contextlib.closing(Lab(options.data, options.model, options.folder, options.questions, options.seed)) as lab:
        results = Results(options.suite, options.seed)
        SUITES[options.suite](lab, results)
        results.write(options.output, lab.setting())


if __name__ == "__main__":
    main()
