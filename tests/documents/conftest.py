import pytest

from kpedge.documents import files, passages
from kpedge.errors import DocumentError
from kpedge.events import Reporter


@pytest.fixture
def read(write, events):
    """Saves a file and reads it, checking that its passages hold all of its text.

    Its parser runs in this process, where a test can lower a limit.
    """

    def read_file(name, content, **options):
        document = files.attempt(write(name, content), Reporter(events), **{"isolated": False} | options)
        if isinstance(document, DocumentError):
            raise document
        assert passages.join(passages.split(document)) == document.text.rstrip()
        return document

    return read_file


@pytest.fixture
def refusal(read):
    def reason(name, content, **options):
        with pytest.raises(DocumentError) as caught:
            read(name, content, **options)
        assert caught.value.path.endswith(name)
        return caught.value.reason

    return reason
