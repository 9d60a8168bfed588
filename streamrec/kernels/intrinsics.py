"""Functions for kernels that are written in LLVM's instructions. Python cannot call them."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite.ir import FunctionType
from numba.extending import intrinsic


@intrinsic
def _maximum(_: Any, a: Any, b: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = args[0].type
        maxnum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], FunctionType(kind, [kind] * 2)
        )
        return builder.call(maxnum, args, fastmath=("fast",))

    return numba.float32(numba.float32, numba.float32), generate


# LLVM's own maximum: a loop that keeps a running `max` is not vectorised, and one with this is.
larger = cast(Callable[[np.float32, np.float32], np.float32], _maximum)
