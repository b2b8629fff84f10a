"""A secret in a mailbox keeps only itself out of a pack."""

import pytest

from kpedge.documents import scans
from tests.documents.office_samples import mail, mailbox
from tests.documents.samples import put
from tests.documents.test_scans import picture, saved
from tests.support import traces


@pytest.mark.skipif(not scans.has_ocr(), reason="needs the extra `ocr`")
def test_what_ocr_finds_in_a_secret_attachment_is_not_remembered(workspace, events, write, home):
    shot = saved(picture([put("Username: ann", 10, 20), put("Password: zanzibar77", 10, 35)]), "PNG") + bytes(6000)
    file = write("docs/Inbox.mbox", mailbox(mail(), mail("See this.", "Login", attachments=[("shot.png", shot)])))
    assert workspace.add(file.parent, lazy=True).documents == 1
    assert "shot.png was left out: it seems to hold keys" in events.notices
    assert traces(home, "sails daily") and not traces(home, "zanzib")
