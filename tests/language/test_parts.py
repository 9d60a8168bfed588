"""Patterns and sentences while other parts of the body do other things."""

import random

import pytest
from msgspec.structs import replace

from composing import compose, labels, motion, paced

PARTS = {"l": ("left_arm",), "r": ("right_arm",), "b": ("left_arm", "right_arm")}


def placed(event):
    """A label's first letter says which arm makes it. Walking swings both."""
    walking = event.label == "walk"
    parts = ("legs", *PARTS["b"]) if walking else PARTS[event.label[0]]
    return replace(event, body_parts=parts, held=walking)


def heard(vocabulary, script, level):
    return labels(compose(vocabulary, [placed(event) for event in paced(script)]), level)


PATTERNS = """[patterns]
left = ["l1", "l2", "l3"]
right = ["r1", "r2"]
across = ["l4", "r4"]
"""


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("l1 rx l2 rx l3", ["left"]),
        ("l1 walk l2 l3", ["left"]),
        ("l1 lx l2 l3", []),
        ("l1 bx l2 l3", []),
        ("l1 r1 l2 r2 l3", ["right", "left"]),
        ("l1 r1 r2 0 rx l2 l3", ["right"]),  # the other arm does not lengthen the gap
        ("l4 r4", ["across"]),
        ("l4 rx r4", []),  # that arm is the pattern's too
        ("l4 walk r4", ["across"]),
    ],
)
def test_only_a_patterns_own_parts_break_it(script, found):
    assert heard(PATTERNS, script, 2) == found


def test_a_pattern_is_not_kept_waiting_by_another_part():
    vocabulary = PATTERNS + 'rival = ["l4", "l5"]'
    for script in ("l1 r1 r2", "l4 r4"):
        motions = [placed(event) for event in paced(script)]
        assert [event.t for event in compose(vocabulary, motions)] == [motions[-1].t]


def test_a_long_motion_may_arrive_after_one_that_began_later():
    motions = [motion("l1", 1), motion("l2", 2.2), motion("r1", 0, 3.5), motion("l3", 3.4)]
    events = compose(PATTERNS, [*map(placed, motions), placed(motion("r2", 4))])
    assert [(e.label, e.body_parts) for e in events] == [
        ("left", PARTS["l"]),
        ("right", PARTS["r"]),
    ]


SENTENCES = """[roles]
name = ["lrobot", "rdrone"]
verb = ["lgo", "rfly"]
alone = ["rstop", "lstop", "walk"]
[grammar]
rules = ["name verb", "alone"]
"""


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("lrobot rstop lgo", ["rstop", "lrobot lgo"]),
        ("lrobot walk lgo", ["walk", "lrobot lgo"]),
        ("lrobot lstop lgo", ["lstop"]),
        ("lrobot rdrone rfly", ["rdrone rfly"]),
        ("lrobot rdrone lgo rfly", ["lrobot lgo", "rdrone rfly"]),
        ("lrobot rfly", ["lrobot rfly"]),
    ],
)
def test_only_a_sentences_own_parts_break_it(script, found):
    assert heard(SENTENCES, script, 3) == found


@pytest.mark.parametrize("seed", range(40))
def test_two_arms_at_once_give_what_each_gives_alone(seed):
    rng, lines, roles, motions = random.Random(seed), ["[patterns]"], ["[roles]"], {}
    for arm in "lr":
        letters = [arm + letter for letter in "abc"]
        words = sorted({tuple(rng.choices(letters, k=rng.randint(2, 3))) for _ in range(4)})
        lines += [f"{arm}{n} = {list(word)}" for n, word in enumerate(words)]
        roles += [f"{arm}S = ['{arm}0', '{arm}c']", f"{arm}V = ['{arm}1']"]
        script = f"{rng.random():.2f} " + " ".join(rng.choices([*letters * 4, "4"], k=30))
        motions[arm] = [placed(event) for event in paced(script)]
    rules = "[grammar]\nrules = ['lS lV?', 'rS rV?']"
    vocabulary = "\n".join([*lines, *roles, rules])

    def found(*arms):
        events = compose(vocabulary, [event for arm in arms for event in motions[arm]])
        return [(event.level, event.start, event.label) for event in events]

    assert sorted(found("l", "r")) == sorted(found("l") + found("r")) != []


def test_a_rival_that_passes_over_a_matchs_motions_does_not_explain_them():
    vocabulary = "[patterns]\np = ['l1', 'l2', 'l3', 'r1', 'r2']\nq = ['l1', 'l2', 'l4', 'l5']"
    assert heard(vocabulary, "l1 l2 _ r1 r2", 2) == ["p"]
