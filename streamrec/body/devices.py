"""Telling kinds of source apart by the parts that their frames have."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from streamrec.body.matching import find_parts
from streamrec.body.names import canonical_names
from streamrec.errors import StreamrecError
from streamrec.frames import Layout

SUIT_SENSORS = 5  # the fewest rotation sensors that are called a suit
HAND_JOINTS = 15  # the fewest finger joints that make a hand: a body tracker gives some too
_FINGERS = ("thumb", "index", "middle", "ring", "little")
_BODY = ("upper_arm", "forearm", "thigh", "shin")


@lru_cache(maxsize=256)
def source_kind(layout: Layout) -> str:
    """Return what a user would call a source with these parts, such as "body and hands"."""
    if len(layout.sensors) >= SUIT_SENSORS:
        return "suit"
    if layout.joints:
        parts = [name.partition("_")[2] for name in canonical_names(layout.joints)]
        has_hands = sum(part.startswith(_FINGERS) for part in parts) >= HAND_JOINTS
        if any(part in _BODY for part in parts):
            return "body and hands" if has_hands else "body"
        return "hands" if has_hands else "points"
    if layout.sensors:
        return "rotation sensors"
    is_inertial = any("acc" in name.lower() for name in layout.channel_names)
    return "motion sensors" if is_inertial else "channels"


def is_another_kind(source: Layout, taught: Layout) -> bool:
    """Return whether a source is surely of another kind, and does not just name its parts oddly."""
    kind = source_kind(source)
    alike = {"points": taught.joints, "channels": taught.channel_names}
    return kind != source_kind(taught) and not alike.get(kind)


@lru_cache(maxsize=256)
def has_parts(source: Layout, needed: Layout) -> bool:
    """Return whether a source sends every part of `needed`, under any known name."""
    try:
        find_parts(needed, source)
    except StreamrecError:
        return False
    return True


def best_fit(taught: Mapping[str, Layout], source: Layout) -> str | None:
    """Return the name of the largest taught layout that the source has all parts of, if any."""
    fitting = [name for name, layout in taught.items() if has_parts(source, layout)]
    return max(fitting, key=lambda name: taught[name].parts, default=None)


def fit_for_teaching(taught: Mapping[str, Layout], source: Layout, separate: bool) -> str | None:
    """Return the name of the taught layout that a source's examples join, or None for a new one.

    With `separate`, they join only the same kind of source, so that none of their parts is dropped.
    Without it, a source that has merely lost some parts is refused: its examples would be
    out of use as soon as those parts were back.
    """
    alike = {name: own for name, own in taught.items() if source_kind(own) == source_kind(source)}
    found = best_fit(alike if separate else taught, source)
    if found is None and not separate:
        for whole in (layout for layout in alike.values() if has_parts(layout, source)):
            try:
                find_parts(whole, source)
            except StreamrecError as error:
                raise StreamrecError(
                    "this source lacks parts that the gestures were taught with. Connect them, or "
                    f"keep separate gestures for it, as `separate` does ({error})"
                ) from None
    return found
