import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError
from kpedge.settings import parse_size
from kpedge.units import format_size


@pytest.mark.parametrize(
    ("text", "size"), [("500MB", 5 * 10**8), ("1.5 gb", 15 * 10**8), ("2GiB", 2**31), ("10k", 10**4), ("0", 0)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@given(st.integers(0, 900 * 10**12))
def test_a_printed_size_reads_back(size):
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.005)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("disk_budget", "-1GB"),
        ("disk_budget", "20"),
        ("disk_budget", "1,5GB"),
        ("bank_tokens", "0"),
        ("threads", "0"),
        ("model", "x"),
        ("color", "red"),
    ],
)
def test_a_wrong_setting_changes_nothing(workspace, key, value):
    workspace.configure("bank_tokens", 512)
    before = workspace.settings()
    with pytest.raises(KpedgeError, match=key):
        workspace.configure(key, value)
    assert workspace.settings() == before


def test_a_setting_can_be_reset(workspace):
    before = workspace.settings()
    workspace.configure("bank_tokens", "512")
    assert workspace.settings()["bank_tokens"] == 512
    workspace.configure("bank_tokens", "default")
    assert workspace.settings() == before


@pytest.mark.parametrize(
    ("content", "message"), [("{", "cannot be read"), ('{"version": 2}', "newer"), ('{"threads": -1}', "wrong value")]
)
def test_a_bad_settings_file_is_named(workspace, write, content, message):
    write("home/settings.json", content)
    with pytest.raises(KpedgeError, match=message):
        workspace.settings()


def test_a_model_that_is_set_later_wins_over_one_that_was_switched_to(workspace, tiny_models, monkeypatch):
    monkeypatch.delenv("KPEDGE_MODEL")
    workspace.use_model(tiny_models["llama"])
    workspace.configure("model", str(tiny_models["qwen3"]))
    assert workspace.doctor().model_path == str(tiny_models["qwen3"])
