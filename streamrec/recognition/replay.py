"""Recognising a recording again, to see the candidates as well as the events."""

from typing import NamedTuple

import numpy as np

from streamrec import conditioning
from streamrec.calibration import Calibration
from streamrec.events import Event, Release
from streamrec.kernels.blocks import Table
from streamrec.kernels.pipeline import BROKEN
from streamrec.recognition.candidates import feed, flush
from streamrec.recognition.spotter import Spotter
from streamrec.recognition.stretch import HOPELESS
from streamrec.recognition.trained import Trained
from streamrec.recording import Recording


class Replay(NamedTuple):
    events: list[Event]  # of L1
    releases: list[Release]
    scored: Table  # of `pipeline.Scored`, whether or not they won


def replay(
    model: Trained, spotter: Spotter, recording: Recording, calibration: Calibration | None
) -> Replay:
    """Run a fresh spotter over a recording, and return all that it scored and announced."""
    state, found, logs = spotter.state, list[Event | Release](), []
    conditioning.bind(state.conditioner, model.layout, recording.layout, calibration)
    state.candidates["floor"], now = HOPELESS, -np.inf

    def collect() -> None:
        logs.append(state.log[: state.counters["logged"][0]].copy())
        state.counters["logged"] = 0
        found.extend(spotter.take(now))

    for outcome, t, _ in feed(spotter.parameters, spotter.block, state.counters, recording):
        now = float(t[0])
        if outcome & BROKEN:
            spotter.forget()
        collect()
    flush(spotter.parameters, spotter.block)
    collect()
    events = [item for item in found if isinstance(item, Event)]
    releases = [item for item in found if isinstance(item, Release)]
    return Replay(events, releases, np.concatenate(logs))
