"""Cutting takes whose repetitions are not neatly parted by rests."""

import pytest

from puppet import Puppet
from streamrec.store.cutting import cut, cut_around_breaks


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


@pytest.mark.parametrize(
    ("script", "alone", "several"),
    [(("push", "push"), 1, 2), (("zigzag", 1, "push"), 1, 2), (("push", 1, "push"), 2, 2)],
)
def test_a_break_after_the_last_repetition_changes_nothing(script, alone, several):
    clips = [cut_around_breaks(take(*script), False, True, asked) for asked in (False, True)]
    assert list(map(len, clips)) == [alone, several]


def test_a_repetition_that_is_cut_off_does_not_split_the_others():
    whole = take("circle", 1, "circle", 1, "circle")
    broken = whole.between(0, whole.t[-1] - 2)
    assert len(cut_around_breaks(broken, False, cut_off=True, several=True)) == 2
