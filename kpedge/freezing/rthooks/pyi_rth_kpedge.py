"""Runs before a frozen app's own code. Started with this argument, the app is kpedge's parser and nothing else."""

import sys

sys.kpedge_serves_parser = True  # type: ignore[attr-defined]
if sys.argv[1:] == ["--kpedge-parser"]:
    from kpedge.documents import child

    child.serve()
