"""Scoring a practice round, and learning from its mistakes."""

from puppet import Puppet, clips, taught
from saving import save_clip
from streamrec import Event, Model, Recognizer, Span, practice
from streamrec.recording import IGNORE
from streamrec.store.library import Library
from streamrec.store.retraining import retrain


def played(*script):
    """A round whose lines are what was asked for, and the movement that was made, if any."""
    puppet, asked = Puppet(seed=3), []
    for label, made in script:
        start = puppet.rest(practice.READY_S).now
        puppet.rest(0.4)
        (puppet.move(made) if made else puppet.rest(1)).rest(1.6)
        asked.append(Span(start, puppet.now, label))
    return practice.Round(puppet.rest().recording(), asked)


def test_it_asks_for_each_active_gesture_in_turn_and_then_for_ordinary_movement():
    prompts = practice.prompts(taught("circle", "push", "high"), ["high", "push"])
    assert [prompt.label for prompt in prompts] == ["high", "push", "high", "push", IGNORE]
    assert "hold it" in prompts[0].advice and "as you would really do it" in prompts[1].advice


def test_each_event_counts_for_the_prompt_at_which_it_was_made():
    script = [
        ("push", "push"),
        ("push", "push"),
        ("push", None),
        ("circle", "push"),
        (IGNORE, "push"),
    ]
    one = played(*script)

    def event(label, prompt):
        start = one.asked[prompt].start + 0.4
        return Event(1, "", label, start, start + 1, start + 1.1, 0.9)

    heard = [event("push", 0), event("push", 3), event("push", 4)]
    score = one.score(taught("circle", "push"), heard)
    assert score.text == "1 of 3 recognised, and 2 false events. Nothing moved at 1 of the prompts"
    assert list(score.warnings) == ["push"]
    assert [(mistake.label, mistake.text) for mistake in score.mistakes] == [
        ("push", "push was missed"),
        ("circle", "circle was taken for push"),
        (IGNORE, "ordinary movement was taken for push"),
    ]


def test_the_mistakes_are_learnt_as_one_change_that_can_be_undone(tmp_path):
    def trained():
        return Model.load(retrain(Library.of(tmp_path)).model)

    for clip in clips("circle", "push"):
        save_clip(tmp_path, clip)
    one = played(("circle", "circle"), ("push", "left"), ("circle", "circle"), ("push", "left"))
    before = one.score_again(Recognizer(trained()))
    assert (before.made, before.recognised, len(before.mistakes)) == (4, 2, 2)
    kept = practice.keep(Library.of(tmp_path), one.recording, before.mistakes)
    assert kept.examples == ["push/3.npz", "push/4.npz"]
    assert one.score_again(Recognizer(trained())).text == "4 of 4 recognised, and 0 false events"
    Library.of(tmp_path).undo(kept.change)
    assert one.score_again(Recognizer(trained())) == before
