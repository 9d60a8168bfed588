"""Lanes: a fixed number of float32 that compiled code holds in vector registers.

A loop that LLVM vectorises by itself spends most of its time on entering and leaving, if it is as
short as the kernels' are. Lanes have no loop, and LLVM fits them to any processor's registers.
They take +, -, * and /, with a number on either side, and must be finite.

These functions are written in LLVM's instructions, so Python cannot call them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any
_FLOAT, _INDEX, _FAST = ir.FloatType(), ir.IntType(32), ("fast",)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count, self.vector = count, ir.VectorType(_FLOAT, count)
        super().__init__(f"lanes({count})")


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _define(name: str, typer: Callable[..., Any], generate: Callable[..., Any], count: int) -> Any:
    """Return a function of `count` arguments, whose result's type `typer` gives."""

    def function(*_: Any) -> None:
        raise NotImplementedError(f"only compiled code can call {name}")

    type_callable(function)(lambda _: typer)
    lower_builtin(function, *[types.Any] * count)(generate)
    return function


def _intrinsic(builder: Any, name: str, result: Any, *args: Any) -> Any:
    last = args[-1].type
    name += f".v{last.count}f32" if isinstance(last, ir.VectorType) else ".f32"
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, args, fastmath=_FAST)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: _LanesType) -> Any:
    """Return a pointer to the lanes from `array[at]` on, which are the first two arguments."""
    own = signature.args[0]
    assert (own.dtype, own.ndim, own.layout) == (types.float32, 1, "C")
    array = context.make_array(own)(context, builder, args[0])
    at = context.cast(builder, args[1], signature.args[1], types.intp)
    for offset in (0, kind.count - 1) if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, builder.add(at, at.type(offset)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), kind.vector.as_pointer())


def loader(count: int) -> Callable[[Any, Any], Lanes]:
    """Return a function from an array and an index to the `count` elements from there on."""
    kind = _LanesType(count)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, kind), align=4)

    return _define("a loader", lambda array, at: kind, generate, 2)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args, signature.args[2]), align=4)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
    arguments = address, _INDEX(1), _INDEX(3), _INDEX(1)  # to write, soon, data
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments
    )
    return context.get_dummy_value()


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a generator of code that first gives numbers the type of the result."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, values = signature.return_type, []
        for value, kind in zip(args, signature.args, strict=True):
            if not isinstance(kind, _LanesType):
                value = context.cast(builder, value, kind, types.float32)
                if isinstance(result, _LanesType):
                    first = builder.insert_element(result.vector(ir.Undefined), value, _INDEX(0))
                    zeros = ir.VectorType(_INDEX, result.count)(None)
                    value = builder.shuffle_vector(first, first, zeros)
            values.append(value)
        return emit(builder, *values)

    return generate


def _either(a: Any, b: Any) -> Any:
    return a if isinstance(a, _LanesType) else b if isinstance(b, _LanesType) else None


def _define_operator(operation: str, instruction: str) -> None:
    generate = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    for function in (getattr(operator, operation), getattr(operator, f"i{operation}")):
        type_callable(function)(lambda _: _either)
        for kinds in ((_LanesType,) * 2, (_LanesType, types.Float), (types.Float, _LanesType)):
            lower_builtin(function, *kinds)(generate)


def _extreme(name: str, instruction: str) -> Any:
    generate = _elementwise(lambda builder, a, b: _intrinsic(builder, instruction, a.type, a, b))
    return _define(name, lambda a, b: _either(a, b) or types.float32, generate, 2)


def _reduction(name: str, instruction: str, *start: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _intrinsic(builder, f"vector.reduce.{instruction}", _FLOAT, *start, *args)

    return _define(name, lambda lanes: types.float32, generate, 1)


for _names in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(*_names)

store = _define("store", lambda array, at, lanes: types.none, _store, 3)
prefetch = _define("prefetch", lambda array, at: types.none, _prefetch, 2)  # into the cache
root = _define("root", lambda a: a, _elementwise(lambda b, a: _intrinsic(b, "sqrt", a.type, a)), 1)
# These two take numbers as well: a loop with `max` is not vectorised, and one with `larger` is.
larger, smaller = _extreme("larger", "maxnum"), _extreme("smaller", "minnum")
total, greatest = _reduction("total", "fadd", _FLOAT(0)), _reduction("greatest", "fmax")
