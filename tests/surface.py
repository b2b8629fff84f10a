"""surface.txt lists all that is public. A release adds lines to it, and never takes one away."""

from tests.support import ROOT

PROMISED = (ROOT / "tests/surface.txt").read_text().splitlines()


def require(kind, found):
    found, promised = {f"{kind} {each}" for each in found}, {each for each in PROMISED if each.split()[0] == kind}
    assert not promised - found, "Programs rely on these:\n" + "\n".join(sorted(promised - found))
    assert not found - promised, "Add these to tests/surface.txt, or hide them:\n" + "\n".join(sorted(found - promised))


def keys(value, depth):
    if isinstance(value, list) and value:
        yield from keys(value[0], depth)
    elif isinstance(value, dict) and depth:
        for key, each in value.items():
            yield key
            yield from (f"{key}.{inner}" for inner in keys(each, depth - 1))
