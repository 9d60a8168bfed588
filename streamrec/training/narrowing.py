"""Leaving out the parts that no gesture needs, so that a live stream does not describe them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamrec.kernels.chains import Chains
from streamrec.training.parts import Anatomy, bits
from streamrec.training.variants import VariantDraft


def narrowed(
    anatomy: Anatomy, drafts: Sequence[VariantDraft], hmms: Chains
) -> tuple[Anatomy, list[VariantDraft], Chains]:
    """Return the anatomy of only the parts in use, and the drafts and chains renumbered for it."""
    used = sorted({part for draft in drafts for part in draft.seen})
    fewer, tracks, columns = anatomy.only(used), hmms.tracks.copy(), hmms.columns.copy()
    columns["source"] = np.searchsorted(anatomy.columns(used), columns["source"])
    parts = (np.searchsorted(fewer.firsts, columns["source"], "right") - 1).tolist()
    spans = tracks[["first_column", "columns"]].tolist()
    tracks["parts"] = [bits(parts[first : first + count]) for first, count in spans]
    renumbered = [
        replace(d, moving=tuple(map(used.index, d.moving)), seen=tuple(map(used.index, d.seen)))
        for d in drafts
    ]
    return fewer, renumbered, hmms._replace(tracks=tracks, columns=columns)
