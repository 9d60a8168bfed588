"""How a movement was made, for its event's direction, size, speed and range."""

import numpy as np

from streamrec.frames import Floats
from streamrec.kernels.algebra import ONE, ZERO, f32, inner, plus, sized, three
from streamrec.kernels.blocks import Record
from streamrec.kernels.jit import finite


@finite
def measure(variant: Record, ring: Floats, start: int, end: int, out: Record) -> None:
    """Fill x, y, z, way and chord of the candidate `out`, from the ticks `start` to `end`."""
    out.x = out.y = out.z = out.way = out.chord = ZERO
    if variant.tip < 0:
        return
    origin = last = three(ring[start % len(ring)], variant.tip)
    upper = lower = origin
    for tick in range(start, end + 1):
        row = ring[tick % len(ring)]
        tip = three(row, variant.tip)
        away, step, last = plus(tip, origin, -ONE), plus(tip, last, -ONE), tip
        out.way += np.sqrt(inner(step, step))
        if inner(away, away) > out.x * out.x + out.y * out.y + out.z * out.z:
            out.x, out.y, out.z = away
        if variant.bone >= 0:
            bone = three(row, variant.bone)
            a, b = sized(bone, ONE), sized(plus(tip, bone, -ONE) if variant.chained else tip, ONE)
            upper, lower = (a, b) if tick == start else (upper, lower)
            cosine = min(inner(a, upper), inner(b, lower))
            out.chord = max(out.chord, np.sqrt(max(f32(2) - f32(2) * cosine, ZERO)))
