from tests.support import state_files


def test_the_rounding_of_four_bits_is_no_damage(workspace, write, home):
    text = "The well code is 4412. " + "The well is green, and it is painted in every spring by the keeper. " * 5
    workspace.add(write("well.txt", text))
    workspace.shrink("well", method="quantize", ratio=4)
    found = workspace.verify(deep=True)
    assert (found.states_recomputed, found.damaged) == (len(state_files(home)), [])
