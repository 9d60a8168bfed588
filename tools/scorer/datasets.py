"""Reading packed data sets as takes."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from streamrec.body.names import canonical_names
from streamrec.frames import Layout
from streamrec.recording import Recording, Span

MANIFEST = Path(__file__).with_name("sets.toml")
SEGMENTS = "upper_arm", "forearm", "hand", "thigh", "shin", "foot"
# Every body is reduced to these joints, so that one set's gestures can meet another's daily life.
BODY = Layout(joints=("head", *(f"{side}_{s}" for side in ("left", "right") for s in SEGMENTS)))


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table of sets.toml, which explains the fields."""

    family: str
    device: str
    file: str = ""
    lessons: float = 0.0
    held: tuple[str, ...] = ()
    ongoing: tuple[str, ...] = ()
    ordinary: bool = False
    between: bool = False
    split: str = ""
    simulate: str = ""
    without: str = "$^"
    subjects: str = ""


@dataclass(frozen=True, eq=False)
class Take:
    """A recording and its gestures. What is found within `unscored` is neither right nor wrong."""

    recording: Recording
    spans: tuple[Span, ...] = ()
    unscored: tuple[Span, ...] = ()
    subject: str = ""
    note: str = ""

    @property
    def seconds(self) -> float:
        return float(self.recording.t[-1] - self.recording.t[0])

    @property
    def is_clip(self) -> bool:
        return [span[:2] for span in self.spans] == [tuple(self.recording.t[[0, -1]])]

    def with_values(self, values: np.ndarray, layout: Layout | None = None) -> "Take":
        t, layout = self.recording.t, layout or self.recording.layout
        flat = np.ascontiguousarray(values, np.float32).reshape(len(t), layout.width)
        return replace(self, recording=Recording(t, flat, layout))

    def between(self, start: float, end: float) -> "Take":
        """Return a part of the take. A span that is cut through becomes unscored."""
        spans = [span for span in self.spans if span.end > start and span.start < end]
        whole = tuple(span for span in spans if start <= span.start and span.end <= end)
        unscored = (*self.unscored, *(span for span in spans if span not in whole))
        recording = self.recording.between(start, end)
        return replace(self, recording=recording, spans=whole, unscored=unscored)


def manifest() -> dict[str, Entry]:
    """Return the sets to fit on, by name."""
    return msgspec.toml.decode(MANIFEST.read_bytes(), type=dict[str, Entry])


def load(folder: Path, name: str, entry: Entry) -> list[Take]:
    """Return a set's takes, with the signals that its device has."""
    with np.load(folder / f"{entry.file or name}.npz") as file:
        data = dict(file)
    layout, values = _signals(data, entry)
    takes = []
    for index, (first, stop) in enumerate(pairwise(data["offsets"])):
        t = data["t"][first:stop] if "t" in data else np.arange(stop - first) / data["fps"]
        spans = tuple(
            Span(
                float(t[data["seg_start"][n]]),
                float(t[data["seg_end"][n] - 1]),
                str(data["seg_label"][n]),
            )
            for n in np.flatnonzero(data["seg_recording"] == index)
        )
        label = spans[0].label if spans else ""
        note = label if entry.device != "body" or "note" not in data else str(data["note"][index])
        subject, recording = (
            str(data["subject"][index]),
            Recording(t.astype(float), values[first:stop], layout),
        )
        other_split = entry.ordinary and data["split"][index] != entry.split
        if other_split or re.search(entry.without, note, re.I):
            continue
        if re.search(entry.subjects, subject):
            unscored = tuple(Span(a - 1, b + 1, "") for a, b, _ in spans if entry.between)
            takes.append(
                Take(recording, () if entry.ordinary else spans, unscored, subject, note.lower())
            )
    return takes


def _signals(data: dict[str, np.ndarray], entry: Entry) -> tuple[Layout, np.ndarray]:
    if entry.device == "body":
        names = canonical_names(data["joints"].tolist())
        positions = data["positions"][:, [names.index(joint) for joint in BODY.joints]]
        return BODY, positions.reshape(len(positions), -1).astype(np.float32)
    kinds = {"positions": "joints", "rotations": "sensors", "channels": "channel_names"}
    if entry.device == "controllers":  # ordinary motion can supply the places of hands, but no more
        del kinds["rotations"]
    kinds = {kind: names for kind, names in kinds.items() if kind in data}
    layout = Layout(**{names: tuple(data[names].tolist()) for names in kinds.values()})  # type: ignore[arg-type]
    flat = [data[kind].reshape(len(data[kind]), -1) for kind in kinds]
    return layout, np.hstack(flat, dtype=np.float32)
