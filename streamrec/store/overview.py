"""What `streamrec train` has understood of its files, for the user to check."""

from collections import defaultdict

from streamrec.body.matching import listed
from streamrec.files.takes import TableRecording
from streamrec.model import Model
from streamrec.model.understanding import understood
from streamrec.recording import IGNORE
from streamrec.store.rules import has_earlier_values


def overview(model: Model) -> list[str]:
    """Return a line for each gesture of a newly trained model, and what was left out."""
    examples = model.examples()
    seconds: dict[str, list[float]] = defaultdict(list)
    left_out: dict[str, None] = {}
    for example in examples:
        recording = example.recording
        for span in example.spans:
            seconds[span.label].append(span.end - span.start)
        if not example.spans:
            seconds[example.label or IGNORE].append(recording.t[-1] - recording.t[0])
        if isinstance(recording, TableRecording):
            left_out |= dict.fromkeys(recording.left_out)
    lines = [f"{g}: {_takes(seconds[g])}, {understood(model, g)}" for g in model.labels]
    if seconds[IGNORE]:
        lines.append(f"Motion to ignore: {_takes(seconds[IGNORE])}")
    if left_out:
        lines.append(f"Columns left out: {listed(list(left_out))}")
    if count := sum(map(has_earlier_values, examples)):
        lines.append(
            f"Read by the rules of an earlier release: {count} of the recordings. "
            "--rules current reads their files anew"
        )
    return lines


def _takes(seconds: list[float]) -> str:
    lengths = " to ".join(dict.fromkeys(f"{length:.1f}" for length in (min(seconds), max(seconds))))
    return f"{len(seconds)} take{'s' * (len(seconds) != 1)} of {lengths} s"
