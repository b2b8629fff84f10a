"""How often kpedge_pack_route has the answer's passage first, and in the top 3, with a question set as one pack.

python benchmarks/c_routing.py xquad_en.jsonl
"""

import argparse
import contextlib
import ctypes
import tempfile
from pathlib import Path

import sets

import kpedge
from kpedge.engine.model import Model
from kpedge.kv import native


class Match(ctypes.Structure):
    _fields_ = (*((name, ctypes.c_char_p) for name in ("path", "location", "text")), ("rest", ctypes.c_uint32 * 8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="see sets.py")
    parser.add_argument("--model", default="smollm2-360m")
    options = parser.parse_args()

    articles, library, pack = sets.load(options.file), native.library(), ctypes.c_void_p()
    with tempfile.TemporaryDirectory() as scratch, kpedge.Workspace(Path(scratch, "home"), options.model) as workspace:
        articles.write(Path(scratch, "docs"))
        workspace.configure("embedding_model", "off")
        workspace.add(Path(scratch, "docs"), lazy=True)
        file = workspace.export_pack("docs", Path(scratch, "docs.kpack")).path
        native.require(library.kpedge_pack_open(file.encode(), ctypes.byref(pack)))
        found, matches, count = [], (Match * 3)(), ctypes.c_size_t()
        with contextlib.closing(Model(Path(workspace.doctor().model_path or ""), vocabulary_only=True)) as model:
            for question in articles.questions:
                tokens = model.vocabulary.encode(f" {question.text}", controls=False)
                given = (ctypes.c_int32 * len(tokens))(*tokens), ctypes.c_size_t(len(tokens))
                native.require(
                    library.kpedge_pack_route(pack, *given, matches, ctypes.c_size_t(3), ctypes.byref(count))
                )
                found.append([sets.holds_answer(each.text.decode(), question) for each in matches[: count.value]])
        library.kpedge_pack_close(pack)
    print(f"first: {sets.share([any(hits[:1]) for hits in found])}")
    print(f"top 3: {sets.share([any(hits) for hits in found])}")


if __name__ == "__main__":
    main()
