"""Patterns and sentences with doubtful motions, and with strays."""

import gc
import random
import tracemalloc

import pytest

from composing import compose, labels, motion, paced
from streamrec.events import Event
from streamrec.language.composer import Composer
from streamrec.language.vocabulary import Vocabulary

COMBO = "[patterns]\np = ['a', 'b', 'c', 'd', 'e']\n"
SHORT = "[patterns]\np = ['a', 'b', 'c']\n"
COMMANDS = """[roles]
name = ["robot"]
verb = ["go", "turn"]
way = ["left", "right"]
manner = ["slowly"]
alone = ["stop"]
[grammar]
rules = ["name verb way manner?", "alone"]
"""
PAIRS = "[roles]\nverb = ['go']\nway = ['left']\n[grammar]\nrules = ['verb way']\n"


def found(vocabulary, script, level=2):
    return labels(compose(vocabulary, paced(script)), level)


def test_four_sure_motions_and_a_doubtful_fifth_are_the_pattern():
    motions = paced("a b c d e:0.2")
    (event,) = compose(COMBO, motions)
    assert [part.confidence for part in event.parts] == [0.9, 0.9, 0.9, 0.9, 0.2]
    assert event.confidence == pytest.approx(0.76)
    assert event.t == pytest.approx(motions[-1].end + 0.5, abs=0.05)


@pytest.mark.parametrize("script", ["a b:0.3 c", "a:0.3 b c", "a b c:0.3"])
def test_any_motion_of_a_short_pattern_may_be_doubtful_unless_its_tolerance_is_zero(script):
    assert found(SHORT, script) == ["p"]
    assert found("[patterns]\np = { motions = ['a', 'b', 'c'], tolerance = 0 }", script) == []


def test_a_sure_last_motion_is_not_kept_waiting():
    motions = paced("a b:0.3 c:0.3 d e")
    assert [event.t for event in compose(COMBO, motions)] == [motions[-1].t]


@pytest.mark.parametrize(
    "script",
    [
        *("a b c d", "a b c d e:0.05", "a b c d:0.4", "a b c d x:0.4", "a b c d 3 e:0.4"),
        *("a b:0.4 c:0.4 d:0.4 e", "a:0.4 b:0.4 c:0.4 d:0.4 e:0.4", "a b:0.05 c d:0.05 e"),
    ],
)
def test_an_unfinished_or_mostly_doubtful_pattern_raises_nothing(script):
    assert found(COMBO, script) == []


def test_a_fragment_of_a_sure_motion_is_not_another_motion():
    claps = "[patterns]\np = ['c', 'c', 'c']"
    assert compose(claps, [*paced("c c"), motion("c", 1.75, 0.6, 0.45)]) == []
    assert found(claps, "c c c:0.45") == ["p"]


@pytest.mark.parametrize(("winner", "expected"), [(0.55, ["p"]), (0.99, [])])
def test_a_runner_up_counts_only_against_a_weak_winner(winner, expected):
    motions = paced(f"a b c d x:{winner}")
    runner_up = motion("e", motions[-1].start, 0.9, 0.4)
    assert labels(compose(COMBO, [*motions, runner_up]), 2) == expected


def test_a_motion_that_is_announced_after_its_own_candidate_counts_once():
    motions = [*paced("c c c:0.4"), motion("c", 2.5, 1.8), motion("c", 4.5), motion("c", 5.75)]
    assert labels(compose("[patterns]\np = ['c', 'c', 'c']", motions), 2) == ["p"]


def test_a_doubtful_pattern_yields_to_a_sure_one_finished_or_not():
    two = SHORT + "q = ['a', 'b', 'x', 'y']"
    assert found(two, "a b c:0.4") == ["p"]
    assert found(two, "a b c:0.4 x y") == ["q"]
    assert found(two, "a b c:0.4 x") == []
    assert found(SHORT + "q = ['a', 'b']", "a b c:0.4") == ["q"]


@pytest.mark.parametrize(("other", "expected"), [(0.3, []), (0.05, ["p"])])
def test_two_doubtful_readings_that_are_close_raise_nothing(other, expected):
    motions = [*paced("a b:0.4 c"), motion("x", 1.25, confidence=other)]
    assert labels(compose(SHORT + "q = ['a', 'x', 'c']", motions), 2) == expected


def test_two_doubtful_words_for_one_place_raise_nothing():
    assert compose(COMMANDS, [*paced("robot go:0.4 left"), motion("turn", 1.25, 1, 0.3)]) == []


@pytest.mark.parametrize(("threshold", "count"), [(0.5, 1), (0.95, 0)])
def test_a_strict_threshold_holds_for_candidates_too(threshold, count):
    composer, (a, b, c) = Composer(Vocabulary.parse(SHORT)), paced("a b:0.45 c")
    events = composer.motion(a) + composer.candidate(b, threshold) + composer.motion(c)
    assert len(events) == count


@pytest.mark.parametrize("script", ["robot:0.4 go left", "robot go:0.4 left", "robot go left:0.4"])
def test_a_doubtful_word_completes_a_sentence_and_lowers_its_confidence(script):
    (event,) = compose(COMMANDS, paced(script))
    assert (event.label, event.confidence) == ("robot go left", 0.4)
    assert [part.role for part in event.parts] == ["name", "verb", "way"]


def test_a_command_of_two_words_needs_both_to_be_likely():
    assert found(PAIRS, "go left:0.45", 3) == ["go left"]
    for script in ("go left:0.3", "go:0.3 left", "go:0.49 left:0.49"):
        assert found(PAIRS, script, 3) == []


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("robot go:0.3 left slowly", ["robot go left slowly"]),
        ("robot go left slowly:0.45", ["robot go left"]),
        ("robot go left:0.45 right", ["robot go right"]),
        ("robot go:0.3 left stop", ["stop"]),  # It never comes after the stop.
        ("stop:0.49", []),
        ("robot go left:0.3", []),
    ],
)
def test_sure_words_come_first(script, expected):
    assert found(COMMANDS, script, 3) == expected


def test_a_pattern_with_a_doubtful_motion_is_a_word_and_speech_is_context():
    text = SHORT + "[roles]\nS = ['he']\nVI = ['p', 'jump']\n[speech]\nwords = ['he']\n"
    text += "[grammar]\nrules = ['S VI']"
    for script, sentence in (("1 a b c:0.3", "he p"), ("1 jump:0.45", "he jump")):
        assert labels(compose(text, paced(script), [("he", 0.5, 1.0)]), 3) == [sentence]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("robot left go left", ["robot go left"]),
        ("robot go robot left", ["robot go left"]),
        ("robot go left turn slowly", ["robot go left slowly"]),
        ("robot go stop:0.6 left", ["stop", "robot go left"]),
        ("robot go stop left", ["stop"]),
        ("robot go turn left", []),  # Either verb may be the stray.
        ("robot left go slowly left", []),
    ],
)
def test_one_stray_word_does_not_break_a_sentence(script, expected):
    assert found(COMMANDS, script, 3) == expected


@pytest.mark.parametrize("swap", range(4))
def test_another_composer_goes_on_with_the_candidates(swap):
    old, new = (Composer(Vocabulary.parse(SHORT)) for _ in range(2))
    steps = list(zip(("motion", "candidate", "motion"), paced("a b:0.3 c"), strict=True))
    events = [event for call, each in steps[:swap] for event in getattr(old, call)(each)]
    new.resume(old)
    events += [event for call, each in steps[swap:] for event in getattr(new, call)(each)]
    assert labels(events + new.flush(10), 2) == ["p"]


def noise(rng, letters, seconds):
    """Candidates of any label and bounds, about one a second."""
    return [
        motion(rng.choice(letters), rng.uniform(0, seconds), rng.uniform(0.3, 1.5), confidence)
        for confidence in (0.49 * rng.random() ** 2 for _ in range(round(seconds)))
    ]


@pytest.mark.parametrize("seed", range(30))
def test_candidates_neither_break_nor_delay_what_sure_motions_make(seed):
    rng = random.Random(seed)
    words = sorted({tuple(rng.sample("abcdef", rng.randint(2, 5))) for _ in range(4)})
    patterns = "[patterns]\n" + "".join(f"p{n} = {list(word)}\n" for n, word in enumerate(words))
    rules = "[roles]\n" + "".join(f"{letter} = ['{letter}']\n" for letter in set().union(*words))
    rules += f"[grammar]\nrules = {[' '.join(word) for word in words]}"
    script = [m for word in rng.choices(words, k=12) for m in (*word, rng.choice("006"))]
    sure = paced(" ".join("_" if m.isalpha() and rng.random() < 0.1 else m for m in script))
    for vocabulary in (patterns, rules):
        both = compose(vocabulary, sure + noise(rng, "abcdef", sure[-1].end))
        for event in compose(vocabulary, sure):
            exact = event.confidence > 0.89 and event.end - event.start < 1.25 * len(event.parts)
            # A candidate may finish the same pattern a little sooner than its sure last motion.
            same = [e.t for e in both if (e.label, e.parts[:-1]) == (event.label, event.parts[:-1])]
            assert not exact or (same and same[0] <= event.t + 0.04)
        for event in both:
            assert 2 * sum(part.confidence < 0.5 for part in event.parts) <= len(event.parts)


def test_memory_stays_flat_under_candidates():
    composer, rng = Composer(Vocabulary.parse(COMBO + COMMANDS)), random.Random(0)
    tracemalloc.start()
    try:
        for n in range(500):
            event = motion(rng.choice(["a", "b", "go", "left"]), n / 3, confidence=0.3)
            composer.candidate(event) if n % 8 else composer.motion(event)
            if n == 250:
                gc.collect()
                early = tracemalloc.get_traced_memory()[0]
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] - early < 30_000
    finally:
        tracemalloc.stop()


def test_a_candidate_that_straddles_two_repetitions_is_not_a_third():
    composer = Composer(Vocabulary.parse('[patterns]\nclaps = ["clap", "clap", "clap"]'))
    found = composer.motion(Event(1, "", "clap", 0.64, 1.26, 1.26, 0.99))
    found += composer.candidate(Event(1, "", "clap", 1.06, 1.66, 1.66, 0.4))
    found += composer.motion(Event(1, "", "clap", 1.26, 1.9, 1.9, 0.99))
    assert found + composer.flush(9) == []
