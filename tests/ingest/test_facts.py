import pytest

from kpedge.store.store import HomeStore

PETS = [f"The dog of neighbour {number} is a terrier that likes long walks." for number in range(20)]
BILLS = [f"Invoice {number} was paid by bank transfer, with tax." for number in range(20)]


def banks(home, pack):
    return HomeStore(home).read(lambda packs: [[p.text for p in packs.bank(row).passages] for row in packs.banks(pack)])


def test_facts_are_grouped_by_subject_and_a_new_one_joins_its_kind(embedder, workspace, write, home):
    workspace.configure("bank_tokens", 2000)
    lines = [fact for pair in zip(PETS, BILLS, strict=True) for fact in pair]
    path = write("facts.txt", "\n".join(lines))
    workspace.add(facts=path)
    assert sorted(banks(home, "facts")) == [BILLS, PETS]
    assert workspace.show("facts", text=True).files[0].text == "\n".join(lines)

    path.write_text("\n".join([new := "Our puppy barks at the postman.", *lines]))
    assert workspace.sync().banks_built == 1
    assert sorted(banks(home, "facts")) == [BILLS, [*PETS, new]]
    assert workspace.search("Invoice 0")[0].location == "line 3"


@pytest.mark.parametrize("flash", ["off", "on"])
def test_adding_a_fact_reads_only_what_is_new_and_gives_the_same_bits(real_workspace, events, home, flash):
    real_workspace.configure("flash_attention", flash)
    for fact in PETS[:12]:
        real_workspace.add(text=fact, lazy=fact != PETS[11])
    events.clear()
    assert real_workspace.add(text="The gate code is 4412.").banks_built == 1
    if real_workspace.doctor().backend == "CPU":
        assert events.total("Reading") <= real_workspace.packs()[0].tokens - (128 if flash == "on" else 190)
    [file] = (home / "cache").glob("*.state")
    extended = file.read_bytes()
    file.unlink()
    real_workspace.add(text="The gate code is 4412.")
    assert file.read_bytes() == extended


def test_a_fact_that_is_longer_than_a_bank_stays_whole(workspace):
    workspace.configure("bank_tokens", 400)
    facts = ["Short.", " ".join(f"Step {number} comes next." for number in range(40)), "Last."]
    for fact in facts:
        workspace.add(text=fact, lazy=True)
    assert workspace.show("facts", text=True).files[0].text == "\n".join(facts)
