import json
import os
from pathlib import Path

import pytest

from kpedge.documents import files, passages
from kpedge.errors import DocumentError
from kpedge.events import Reporter


def test_real_documents_give_their_phrases_or_their_refusal():
    folder = Path(os.environ.get("KPEDGE_TEST_DATA", ""), "documents")
    if "KPEDGE_TEST_DATA" not in os.environ or not (folder / "expected.json").exists():
        pytest.skip("Set KPEDGE_TEST_DATA: see CONTRIBUTING.md")
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        result = files.attempt(folder / name, Reporter())
        if "refusal" in expected:
            assert isinstance(result, DocumentError) and expected["refusal"] in result.reason, name
            if "password" in expected:
                assert files.attempt(folder / name, Reporter(), password=expected["password"]).text
            continue
        found = passages.split(result)
        holders = [[each for each in found if phrase in each.text] for phrase in expected["contains"]]
        assert all(holders), name
        # The page is that of the first phrase.
        assert expected.get("page") in {each.page for each in holders[0]}, name
