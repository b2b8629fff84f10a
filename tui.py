"""Opens the terminal app, as `kpedge` does. After `make setup`, any Python can start it."""

import importlib.util
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    if not all(map(importlib.util.find_spec, ("textual", "llama_cpp"))):
        python = Path(__file__).absolute().with_name(".venv") / "bin" / "python"
        if not python.exists() or Path(sys.prefix) == python.parents[1]:
            sys.exit("kpedge is not set up yet. Run `make tui`, which does that and then opens it.")
        os.execv(python, [str(python), __file__, *sys.argv[1:]])

    from kpedge.cli import main

    sys.argv.insert(1, "chat")
    main()
