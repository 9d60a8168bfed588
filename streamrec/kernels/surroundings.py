"""What the other parts do during a segment, against what they did in a variant's examples.

A step forward swings a leg as a kick does, but the other leg then moves as it never did in the
kick. The scorer learns from gestures that are made while the body is busy too, so this is evidence
and never a condition. Only the parts that some gesture of the model uses are seen at all.
"""

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import ONE, TINY, ZERO, f32
from streamrec.kernels.blocks import Record
from streamrec.kernels.jit import finite

STRIDES = 8  # of equal time, into which a segment is cut
# A variant has a row of `usual` for its examples' mean change in each stride, and then these: their
# mean row, one in each column of another part, and one in each of those that shows a posture.
MEAN, OTHER, PLACED, ROWS = range(STRIDES, STRIDES + 4)


@finite
def compare_surroundings(usual: Floats, ring: Floats, start: int, end: int, out: Record) -> None:
    """Fill in the features of `out` that are about the other parts, from the ticks start to end."""
    own_way, other_way, cosines, off = TINY, ZERO, ZERO, ZERO
    product, squares, usual_squares = ZERO, TINY, TINY
    for stride in range(STRIDES):
        a = ring[(start + (end - start) * stride // STRIDES) % len(ring)]
        b = ring[(start + (end - start) * (stride + 1) // STRIDES) % len(ring)]
        own, others, along, expected = ZERO, ZERO, ZERO, TINY
        for k in range(len(a)):
            change, wanted, other = b[k] - a[k], usual[stride, k], usual[OTHER, k]
            own, others = own + (ONE - other) * change * change, others + other * change * change
            along, expected = along + change * wanted, expected + wanted * wanted
            product, usual_squares = (
                product + other * change * wanted,
                usual_squares + other * wanted * wanted,
            )
            off += usual[PLACED, k] * (a[k] - usual[MEAN, k]) * (a[k] - usual[MEAN, k])
        own_way, other_way, squares = (
            own_way + np.sqrt(own),
            other_way + np.sqrt(others),
            squares + others,
        )
        cosines += along / (np.sqrt(own + others + TINY) * np.sqrt(expected))
    out.others = other_way / (own_way + other_way)
    out.others_excess = out.others - out.usual_others
    out.others_cosine = product / (np.sqrt(squares) * np.sqrt(usual_squares))
    out.others_posture = np.sqrt(off / f32(STRIDES))
    out.body_cosine = cosines / f32(STRIDES)
