"""Proposing the other repetitions from one that was marked."""

import numpy as np
import pytest

from puppet import Puppet
from streamrec import Span
from streamrec.training.repetitions import propose


def found_among(proposed, spans):
    return sum(any(a <= (p.start + p.end) / 2 <= b for p in proposed) for a, b, _ in spans)


@pytest.mark.parametrize("name", ["push", "left"])
@pytest.mark.parametrize("early_s", [0.15, 0.3])
def test_repetitions_that_run_into_each_other_are_found_from_a_short_mark(name, early_s):
    puppet = Puppet().rest()
    for _ in range(8):
        puppet.move(name)
    _, (start, end, _), *later = puppet.spans
    proposed = propose(puppet.rest().recording(), [Span(start, end - early_s, name)])
    assert found_among(proposed, later) == len(later) >= len(proposed) - 1


def test_a_pose_is_found_from_the_middle_of_one_hold():
    puppet = Puppet().act("high", "push", "high", "high")
    (start, end, label), _, *later = puppet.spans
    proposed = propose(puppet.recording(), [Span(start + 0.8, end, label)])
    assert found_among(proposed, later) == len(proposed) == 2


def test_a_mark_across_a_gap_in_the_tracking_still_serves():
    puppet = Puppet().act("circle", "circle", "circle")
    recording, (start, end, label) = puppet.recording(), puppet.spans[0]
    recording.values[(end < recording.t) & (recording.t < end + 1.3)] = np.nan
    proposed = propose(recording, [Span(start, end + 1.4, label)])
    assert found_among(proposed, puppet.spans[1:]) == 2
