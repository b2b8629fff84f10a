"""The fitted weights in weights.json. benchmarks/fit_evidence.py writes that file."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

FILE = Path(__file__).with_suffix(".json")


@functools.cache
def of(model: Literal["cue", "with passages", "alone"]) -> Mapping[str, float]:
    return dict(json.loads(FILE.read_bytes())[model])
