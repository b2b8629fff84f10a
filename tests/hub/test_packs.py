import shutil
import sys
from pathlib import Path

import pytest

from kpedge import KpedgeError, Workspace


@pytest.fixture
def workspace(hub, tiny_models):
    with Workspace(model=tiny_models["qwen3"]) as opened:
        opened.configure("embedding_model", "off")
        yield opened


def test_a_pack_is_imported_from_the_hub(hub, workspace, note, tmp_path, home):
    workspace.add(note)
    workspace.export_pack("note", tmp_path / "note.kpack")
    hub.repositories["team/packs"] = {"v1/note.kpack": (tmp_path / "note.kpack").read_bytes()}
    assert workspace.import_pack("hf:team/packs/v1/note.kpack", pack="theirs").states == 1
    assert not list(home.rglob("*.kpack"))
    for source, message in {
        "team/packs/no.kpack": "refused",
        "team/packs": "does not name",
        "a/b/../x": "does not name",
    }.items():
        with pytest.raises(KpedgeError, match=message):
            workspace.import_pack(f"hf:{source}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_download_is_deleted_even_where_a_mapped_file_cannot_be(hub, workspace, note, tmp_path, home, monkeypatch):
    def as_on_windows(folder, remove=shutil.rmtree, **options):
        if str(folder) not in Path("/proc/self/maps").read_text():
            remove(folder, **options)

    workspace.add(note)
    whole = Path(workspace.export_pack("note", tmp_path / "note.kpack").path).read_bytes()
    hub.repositories["team/packs"] = {"whole.kpack": whole, "damaged.kpack": whole.replace(b"Biscuit", b"Crumpet")}
    monkeypatch.setattr(shutil, "rmtree", as_on_windows)
    workspace.import_pack("hf:team/packs/whole.kpack", pack="theirs")
    assert not list(home.rglob("*.kpack"))
    for file, message in {"damaged.kpack": "is damaged", "whole.kpack": "already a pack"}.items():
        with pytest.raises(KpedgeError, match=message):
            workspace.import_pack(f"hf:team/packs/{file}")
        assert not list(home.rglob("*.kpack")), file
