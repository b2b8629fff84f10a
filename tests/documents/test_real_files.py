import json
import os
import re
from pathlib import Path

import pytest

from kpedge.documents import files, passages, scans
from kpedge.errors import DocumentError
from kpedge.events import Reporter


def test_real_documents_give_their_phrases_or_their_refusal():
    folder = Path(os.environ.get("KPEDGE_TEST_DATA", ""), "documents")
    if "KPEDGE_TEST_DATA" not in os.environ or not (folder / "expected.json").exists():
        pytest.skip("Set KPEDGE_TEST_DATA: see CONTRIBUTING.md")
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        result = files.attempt(folder / name, Reporter(), scans=files.Scans(run=False))
        if expected.get("refusal") == "scanned" and scans.has_ocr():
            assert result.unread, name
            continue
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


def test_files_that_invite_a_misreading_meet_their_patterns(data):
    faults = []
    for name, expected in json.loads((data / "misread/expected.json").read_bytes()).items():
        result = files.attempt(data / "misread" / name, Reporter())
        text = "" if isinstance(result, DocumentError) else result.text
        for wanted, patterns in ((True, expected["must"]), (False, expected["must_not"])):
            for pattern in patterns:
                if bool(re.search(pattern, text, re.IGNORECASE | re.MULTILINE)) != wanted:
                    faults.append(name)
    assert not sorted(set(faults))


@pytest.mark.skipif(not scans.has_ocr(), reason="needs the extra `ocr`")
def test_real_scans_hold_the_answers_to_their_questions(data):
    folder = data / "everyday/documents"
    texts = {f"scans/{path.name}": files.attempt(path, Reporter()).text for path in (folder / "scans").iterdir()}
    questions = map(json.loads, (data / "everyday/questions.jsonl").read_bytes().splitlines())
    asked = [each for each in questions if len(each["sources"]) == 1 and each["sources"][0] in texts]
    assert asked
    for question in asked:
        for pattern in question["must"]:
            assert re.search(pattern, texts[question["sources"][0]], re.IGNORECASE), question["question"]
