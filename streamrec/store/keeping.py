"""Adding a take to a draft of the data folder, as one example for each repetition.

`cutting` is imported only when it is used, because it loads the training code.
"""

from __future__ import annotations

from streamrec.frames import Layout
from streamrec.protocol.replies import Kept
from streamrec.recording import IGNORE, Example, Recording
from streamrec.settings import Kind
from streamrec.store.checking import check_learnable
from streamrec.store.draft import Draft
from streamrec.store.settings import KIND_FILE


def add_take(
    draft: Draft,
    take: Recording,
    label: str,
    kind: Kind | None = None,
    *,
    owner: str = "",
    whole: bool = False,
    layout: Layout | None = None,
    cut_off: bool = False,
    several: bool = False,
) -> Kept:
    """Add a take's examples to the folder of `owner`. The options are those of `Library.keep`.

    Returns the examples' ids. The caller records the change, and fills in its number.
    """
    from streamrec.store.cutting import cut_around_breaks, unlike

    take = with_folder_parts(draft, take, layout)
    if label == IGNORE:
        check_learnable(Example("the take", take))
        return Kept(examples=[draft.add(Example("", take), owner)], odd=[], change=None)
    earlier = [example.recording for example in draft.recordings.values() if example.label == label]
    stated = kind if kind or label not in draft.gestures() else draft.kinds().get(label)
    clips = cut_around_breaks(take, whole or stated == "ongoing", cut_off, several)
    if stated != draft.kinds().get(label):
        draft.choose(KIND_FILE + label, stated or "auto", owner)
    ids = [draft.add(Example("", clip, label), owner) for clip in clips]
    odd = [name for name, is_odd in zip(ids, unlike(clips, earlier), strict=True) if is_odd]
    return Kept(examples=ids, odd=odd, change=None)


def with_folder_parts(
    draft: Draft, recording: Recording, layout: Layout | None = None
) -> Recording:
    """Return the recording with just the parts of the folder's examples, or else of `layout`."""
    from streamrec.store.cutting import conformed

    layouts = [example.recording.layout for example in draft.examples()]
    named = [own for own in layouts if any(own.names)]
    return conformed(recording, [*(named or layouts)[:1], *filter(None, [layout])])
