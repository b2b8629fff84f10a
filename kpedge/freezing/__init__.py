"""Tells PyInstaller what kpedge needs besides its imports. PyInstaller finds this through an entry point."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
