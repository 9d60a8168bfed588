"""Cutting takes whose repetitions are not neatly parted by rests."""

import pytest

from puppet import Puppet
from streamrec.store.cutting import cut


def take(*script):
    """Each line is a movement, or the seconds of a rest."""
    puppet = Puppet().rest()
    for line in script:
        puppet.move(line) if isinstance(line, str) else puppet.rest(line)
    return puppet.rest().recording()


@pytest.mark.parametrize(
    ("script", "alone", "several"),
    [
        (("push", 1, "push", "push"), 3, 3),  # one rest was left out
        (("push", "push"), 1, 2),
        (("push", "push", 1, "push", "push"), 2, 2),  # a gesture of two strokes, made twice
        (("zigzag", 1, "push", 1, "push"), 3, 3),  # a slip does not make one gesture of them all
        (("zigzag", 1, "push"), 1, 2),
        (("circle",), 1, 1),
    ],
)
def test_how_many_examples_a_take_gives(script, alone, several):
    assert (len(cut(take(*script))), len(cut(take(*script), several=True))) == (alone, several)
