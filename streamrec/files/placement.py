"""Bringing a file's positions into metres with Z up.

The user's options come first, then the body's size and direction, then what the file states.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.body.axes import Axes, metres
from streamrec.body.stature import BodyGeometry, Estimate, misfit
from streamrec.files.checks import notice, problem
from streamrec.files.guesses import Guesses
from streamrec.files.options import ReadOptions
from streamrec.frames import Layout
from streamrec.recording import Recording

_SURELY_METRES = 10.0  # coordinates below this need no closer look for their unit


def placed(
    path: Path,
    recording: Recording,
    options: ReadOptions,
    unit: str | None = None,
    up: str | None = None,
    guesses: Guesses | None = None,
) -> Recording:
    """Return the recording in metres with Z up.

    `unit` and `up` are what the file states: "" for nothing, and None if ours are expected. With
    `guesses`, a body that shows no up axis, as when it lies, gets that of similar files.
    """
    options = options.yielding_to(unit, up)
    if unit and options.unit and recording.layout.joints and metres(unit) != metres(options.unit):
        notice(path, "says that it is in %s, but is read in %s as --unit says", unit, options.unit)
    if recording.layout.joints and not (options.unit and options.up):
        unit, up = _settled(path, stature := BodyGeometry.of(recording), options, unit, up)
        if guesses and not options.up:
            shown = up if up != "z" or stature.bearing() == "z" else None
            up = guesses.settle("up", shown, up, sure=True)
    return converted(recording, options.axes(up or "z", unit or "m"))


def _settled(
    path: Path, stature: BodyGeometry, options: ReadOptions, unit: str | None, up: str | None
) -> tuple[str, str]:
    usual_unit, usual_up = options.unit or unit or "m", options.up or up or "z"
    length = Estimate(usual_unit) if options.unit else stature.unit(usual_unit)
    if unit and not length.sure:  # a stated unit outweighs an unsure estimate
        length = Estimate(unit)
    stated = length.value == "m" if up is None else bool(up)
    axis = Estimate(usual_up) if options.up else stature.up(usual_up, length.value, stated)
    doubts = {}
    if not length.sure:
        doubts["its positions are too large for metres"] = f"--unit {length.value}"
    if not axis.sure:
        remedy = f"--up {axis.value}, or --up {usual_up} if they lie down"
        doubts[f"the performer seems to be upright along {axis.value.upper()}"] = remedy
    if doubts:
        remedies = " ".join(doubts.values())
        raise problem(path, f"{', and '.join(doubts)}; say what is right, as in {remedies}")
    if (length.value, axis.value) != (usual_unit, usual_up):
        message = "is read in %s with %s up, going by the body; --unit and --up say otherwise"
        notice(path, message, length.value, axis.value.upper())
    elif not options.up and not stated:
        notice(path, "does not say which axis is up, so Z is assumed; --up says otherwise")
    if unit == "" and not options.unit and length.value == "m":
        notice(path, "does not say its unit, so metres are assumed; --unit says otherwise")
    return length.value, axis.value


def as_written(path: Path, recording: Recording, options: ReadOptions) -> Recording:
    """Return a file that streamrec wrote, converted only if the options ask for it."""
    if options.names:
        recording = replace(recording, layout=options.renamed(recording.layout))
    recording = converted(recording, options.axes())
    sample = recording.positions[:: len(recording.t) // 20 + 1]
    if (np.abs(sample) > _SURELY_METRES).any() and (found := misfit(BodyGeometry.of(recording))):
        message = "is read as written, though %s; --unit %s --up %s would convert it"
        notice(path, message, found.cause, found.unit, found.up)
    return recording


def converted(recording: Recording, axes: Axes) -> Recording:
    if axes == Axes() or not recording.layout.parts:
        return recording
    index, factor = axes.gather(recording.layout)
    values = recording.values.take(index, axis=1)
    values *= factor
    return replace(recording, values=values)


def lose_origin(recording: Recording) -> None:
    """Set joints to NaN where they jump to exactly the origin, as some programs write lost ones."""
    positions = recording.positions
    at_origin = (positions[..., 0] == 0) & (positions[..., 1] == 0) & (positions[..., 2] == 0)
    positions[at_origin & ~at_origin.all(axis=0)] = np.nan


def check_options(path: Path, layout: Layout, options: ReadOptions) -> None:
    """Warn of or refuse options that have no effect, as the file may have been misread."""
    if options.assumed:
        return
    if options.unit and not layout.joints:
        if layout.channel_names and metres(options.unit) != 1:
            raise _no_use(path, "--unit", "positions")
        notice(path, "has no positions, so --unit changes nothing")
    if options.up and not layout.joints and not layout.sensors:
        if Axes.with_up(options.up) != Axes():
            raise _no_use(path, "--up", "positions or rotations")
        notice(path, "has no positions or rotations, so --up changes nothing")
    names = set(layout.names)
    if options.names and names.isdisjoint(options.names.values()):
        notice(path, "has none of the parts that --names renames")


def _no_use(path: Path, option: str, what: str) -> Exception:
    return problem(
        path,
        f"has no {what} for {option} to convert; leave the option out, or if its channels are "
        "coordinates, head them NAME.x, NAME.y and NAME.z",
    )
