"""One handle for a stream's many arrays, so that a call from Python unpacks none of them.

The handle only borrows its arrays: counting references to ninety of them would cost more than
a frame's arithmetic. Whoever makes a handle must keep them alive for as long as it is used.
"""

from typing import Any

from numba.core import types
from numba.experimental import structref
from numba.extending import intrinsic

from streamrec.frames import Floats
from streamrec.kernels.jit import entry
from streamrec.kernels.pipeline import Parameters, State


@structref.register
class EngineType(types.StructRef):
    pass


class Engine(structref.StructRefProxy):
    """`activity` is (gestures + 1, 2): progress and confidence, then the likeliest gesture."""

    parameters: Parameters
    state: State
    frame: Floats
    activity: Floats


structref.define_proxy(Engine, EngineType, ["parameters", "state", "frame", "activity"])


def _without_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for index, inner in enumerate(getattr(kind, "types", ())):  # a tuple's items
        item = _without_owners(context, builder, inner, builder.extract_value(value, index))
        value = builder.insert_value(value, item, index)
    return value


def _borrow(_: Any, kind: Any) -> Any:
    return kind(kind), lambda context, builder, _, args: _without_owners(
        context, builder, kind, *args
    )


_borrowed: Any = intrinsic(_borrow)


@entry
def new_engine(parameters: Parameters, state: State, frame: Floats, activity: Floats) -> Any:
    p, s, f, a = _borrowed((parameters, state, frame, activity))
    return Engine(p, s, f, a)
