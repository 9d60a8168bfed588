import random

import pytest

from composing import compose, labels, motion, paced
from streamrec.errors import StreamrecError
from streamrec.language.composer import MAX_WAITING_WORDS, Composer
from streamrec.language.vocabulary import Vocabulary

WORDS = Vocabulary.parse("""
[patterns]
me = ["lift", "pat", "pat"]
see = ["lift", "circle", "circle"]
claps = ["clap", "clap", "clap"]
[roles]
S = ["me", "he"]
VI = ["claps", "jump"]
VT = ["see"]
O = ["me", "he"]
A = ["left", "quickly", "clap"]
[speech]
words = ["he", "quickly"]
""")
ME, SEE, CLAPS = "lift pat pat ", "lift circle circle ", "clap clap clap "


def sentences(script, *words):
    return labels(compose(WORDS, paced(script), words), 3)


def test_words_are_patterns_motions_or_speech_and_each_has_its_role():
    motions = paced(ME + SEE + "1 left")
    *_, event = compose(WORDS, motions, [("He", 7.75, 8.0)])
    assert (event.level, event.label) == (3, "me see he left")
    assert [(part.role, part.spoken) for part in event.parts] == [
        ("S", False),
        ("VT", False),
        ("O", True),
        ("A", False),
    ]
    assert (event.start, event.end) == (0, motions[-1].end)


def test_a_sentence_that_no_rule_extends_waits_only_for_late_speech():
    motions = paced(ME + "left " + CLAPS)
    assert compose(WORDS, motions)[-1].t == motions[-1].t
    (event,) = compose(WORDS, paced("1 jump"), [("he", 0.5, 0.5), ("quickly", 2.5, 2.5)])
    assert (event.label, event.t) == ("he jump quickly", 3.5)


def test_one_word_can_take_two_roles():
    *_, event = compose(WORDS, paced(ME + SEE + ME))
    assert [part.role for part in event.parts] == ["S", "VT", "O"]


def test_a_pause_ends_a_sentence():
    assert sentences(ME + "1.5 jump") == ["me jump"]
    assert sentences(ME + "2.5 jump") == ["me", "jump"]
    *_, event = compose(WORDS, paced(ME + "jump"), durations={"left": 1.0, "clap": 0.5})
    assert event.t == pytest.approx(event.end + 2.0 + 1.0 + 0.5, abs=0.05)


def test_a_word_that_does_not_fit_begins_the_next_sentence():
    assert sentences(ME + "jump " + ME + CLAPS) == ["me jump", "me claps"]


def test_a_sentence_waits_while_a_pattern_is_under_way():
    assert sentences(ME + "1.5 clap 2 clap 2 clap") == ["me claps"]
    assert sentences(ME + "lift 2 circle") == ["me"]


def test_a_motion_is_a_word_only_outside_a_pattern():
    assert sentences(ME + CLAPS) == ["me claps"]
    assert sentences(ME + "jump clap") == ["me jump clap"]
    assert sentences(ME + "clap jump") == ["me clap jump"]


def test_motions_without_a_role_are_passed_over():
    assert sentences(ME + "pat jump") == ["me jump"]


def test_late_words_join_in_time_order():
    assert sentences("1 jump", ("he", 1.25, 2.25)) == ["he jump"]
    assert sentences(ME + "jump", ("quickly", 4.0, 5.0)) == ["me quickly jump"]
    assert sentences(ME + SEE + "left", ("he", 7.75, 8.75)) == ["me see he left"]
    assert sentences("2 jump", ("quickly", 1.0, 1.125), ("he", 0.5, 1.25)) == ["he quickly jump"]


def test_a_word_spoken_late_in_a_gesture_follows_it():
    *_, event = compose(WORDS, paced("1 " + CLAPS), [("he", 0.5, 0.5), ("quickly", 4.0, 4.0)])
    assert event.label == "he claps quickly"


@pytest.mark.parametrize(
    ("text", "t", "message"),
    [("she", 10.0, "no role"), ("he", 2.0, "too late"), ("he", float("nan"), "needs a time")],
)
def test_a_refused_word_changes_nothing(text, t, message):
    composer = Composer(WORDS)
    composer.word("he", 9.5, 10.0)
    with pytest.raises(StreamrecError, match=message):
        composer.word(text, t, 10.0)
    assert labels(composer.flush(10.0), 3) == ["he"]


def test_a_word_from_the_future_counts_as_spoken_now():
    composer = Composer(WORDS)
    composer.word("he", 1e9, 10.0)
    (event,) = composer.flush(10.0)
    assert event.start == event.end == event.t == 10.0


def test_a_flood_of_words_is_refused():
    composer = Composer(WORDS)
    for _ in range(MAX_WAITING_WORDS):
        composer.word("he", 1.0, 1.0)
    with pytest.raises(StreamrecError, match="waiting already"):
        composer.word("he", 1.0, 1.0)


def test_reset_drops_what_waits():
    composer = Composer(WORDS)
    composer.word("he", 1.0, 1.0)
    composer.motion(motion("lift", 1.0))
    composer.reset()
    assert composer.deadline == float("inf")
    events = [event for m in paced("2 pat pat jump") for event in composer.motion(m)]
    assert [event.label for event in events + composer.flush(9.0)] == ["jump"]


def test_own_rules_with_inner_rules_and_optional_words():
    text = """
    [roles]
    name = ["robot"]
    verb = ["go"]
    way = ["left", "right"]
    [grammar]
    rules = ["order -> name move move?", "move -> verb way"]
    """

    def said(script):
        return labels(compose(text, paced(script)), 3)

    assert said("left robot go left go right") == ["robot go left go right"]
    assert said("robot go left go") == ["robot go left"]
    assert said("robot go") == said("go left") == []


def whole_list(forms, roles, words, pause=2.0):
    """The slow twin: knowing every word, take the longest sentence from the front each time."""

    def begun(run):
        return [
            f
            for f in forms
            if len(f) >= len(run) and all(w[0] in roles[r] for w, r in zip(run, f, strict=False))
        ]

    found = []
    while words:
        run, best, strays = [], [], 1
        for word in words:
            if not begun([*run, word]):
                if run and strays and not begun([word]) and not begun([*run[:-1], word]):
                    strays -= 1
                    continue
                break
            if run and word[1] - run[-1][2] > pause:
                break
            run.append(word)
            if whole := [form for form in begun(run) if len(form) == len(run)]:
                best = list(zip(run, whole[0], strict=True))
        if best:
            found.append([(word[0], word[1], role) for word, role in best])
        used = [word for word, _ in best] or words[:1]
        words = [word for word in words if word not in used]
    return found


def test_sentences_agree_with_a_parser_that_knows_the_future():
    rng, long = random.Random(0), 0
    for _ in range(150):
        roles = {role: rng.sample(["a", "b", "p", "y", "z"], 2) for role in "RST"}
        roles["U"] = ["y", "z"]
        forms = [tuple(rng.choices("RSTU", k=rng.randint(1, 4))) for _ in range(5)]
        forms = list(dict.fromkeys([*forms, tuple("RSTU")]))
        text = "\n".join(
            [
                '[patterns]\np = ["c", "d", "d"]\n[speech]\nwords = ["y", "z"]\n[roles]',
                *(f"{role} = {members}" for role, members in roles.items()),
                f"[grammar]\nrules = {[' '.join(form) for form in forms]}",
            ]
        )
        motions, spoken, words, now = [], [], [], 0.0
        for word in rng.choices(sorted(set().union(*roles.values())), k=20):
            start = now = now + rng.choice([0.25, 0.25, 0.5, 1.75, 2.25, 8])
            if word in "yz":
                spoken.append((word, now, now + rng.choice([0, 0.5, 0.875])))
            else:
                for n, label in enumerate("cdd" if word == "p" else word):
                    motions.append(motion(label, now + 2 * (n > 0)))
                    now = motions[-1].end
            words.append((word, start, now))
        events = compose(text, motions, spoken)
        assert events == compose(text, motions, spoken, every_frame=True)
        got = [[(p.label, p.start, p.role) for p in e.parts] for e in events if e.level == 3]
        wanted = whole_list(forms, roles, words)
        assert [sentence for sentence in got if sentence in wanted] == wanted
        # Any other sentence is made of words that were left over, around one stray.
        starts = [start for _, start, _ in words]
        used = [starts.index(start) for sentence in got for _, start, _ in sentence]
        assert len(used) == len(set(used))
        for sentence in (sentence for sentence in got if sentence not in wanted):
            assert starts.index(sentence[-1][1]) - starts.index(sentence[0][1]) == len(sentence)
        long += sum(len(sentence) > 2 for sentence in got)
    assert long > 50


@pytest.mark.parametrize("swap", range(6))
def test_another_composer_goes_on_where_one_left_off(swap):
    text = '[patterns]\np = ["a", "a", "b"]\nq = ["c", "d"]\n[roles]\nS = ["p"]\nVI = ["q"]'
    old, new = (Composer(Vocabulary.parse(text), "s") for _ in range(2))
    motions = paced("a a b c d")
    events = [event for each in motions[:swap] for event in old.motion(each)]
    new.resume(old)
    events += [event for each in motions[swap:] for event in new.motion(each)]
    assert [event.label for event in events + new.flush(10)] == ["p", "q", "p q"]
