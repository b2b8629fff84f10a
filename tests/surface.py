"""surface.txt lists what the user docs show. A line goes only with an upgrade step in CHANGELOG.md."""

from tests.support import ROOT

PROMISED = (ROOT / "tests/surface.txt").read_text().splitlines()
_GONE = "Programs that follow the docs use these. Keep them, or give the upgrade step in CHANGELOG.md:\n"
_NEW = "These are public now. Add them to tests/surface.txt:\n"


def require(kind, found):
    found, promised = {f"{kind} {each}" for each in found}, {each for each in PROMISED if each.split()[0] == kind}
    assert not promised - found, _GONE + "\n".join(sorted(promised - found))
    assert not found - promised, _NEW + "\n".join(sorted(found - promised))


def keys(value, depth):
    if isinstance(value, list) and value:
        yield from keys(value[0], depth)
    elif isinstance(value, dict) and depth:
        for key, each in value.items():
            yield key
            yield from (f"{key}.{inner}" for inner in keys(each, depth - 1))
