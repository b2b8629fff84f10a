import pytest

from kpedge import KpedgeError, Workspace


def test_a_pack_is_imported_from_the_hub(hub, tiny_models, note, tmp_path, home):
    with Workspace(model=tiny_models["qwen3"]) as workspace:
        workspace.configure("embedding_model", "off")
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
