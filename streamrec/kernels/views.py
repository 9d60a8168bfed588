"""How compiled code sees the arrays of a block, which `blocks.py` describes.

numba passes a named tuple of arrays as hundreds of numbers, and tests every index for being
negative. Both slow the kernels down, and their compilation even more. So in compiled code

- a named tuple in a block is one pointer to its headers, and a field is looked up when it is used;
- an array in a block takes no negative index. With NUMBA_BOUNDSCHECK=1, one raises IndexError.

Otherwise they are used just as in Python.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, models, register_model
from numba.np.arrayobj import load_item, store_item

HEADER_WORDS = 3  # the bytes from an array's header to its data, its rows, and its columns
_WORD = ir.IntType(64)


class _ArrayType(types.Array):
    def __init__(self, dtype: Any, ndim: int, layout: Any = "C") -> None:
        super().__init__(dtype, ndim, layout, name=f"block_array({dtype}, {ndim}d, {layout})")

    def copy(self, *args: Any, **changes: Any) -> Any:
        """numba calls this for the type of a row or a slice."""
        like = super().copy(*args, **changes)
        return _ArrayType(self.dtype, like.ndim, like.layout)


class _TupleType(types.Type):
    def __init__(self, example: Any) -> None:
        self.fields: dict[str, tuple[int, Any]] = {}  # each one's first header word, and its type
        self.words = 0
        for name, item in example._asdict().items():
            if isinstance(item, tuple):
                kind: Any = _TupleType(item)
            else:
                kind = _ArrayType(numba.from_dtype(item.dtype), item.ndim)
            self.fields[name] = self.words, kind
            self.words += kind.words if isinstance(item, tuple) else HEADER_WORDS
        super().__init__(f"block_tuple({type(example).__module__}.{type(example).__name__})")


register_model(_ArrayType)(models.ArrayModel)
register_model(_TupleType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer())
)


def views_like(example: tuple[Any, ...]) -> Any:
    """Return a function from a block to its arrays, which have the types of those in `example`."""
    kind = _TupleType(example)

    @intrinsic
    def views(_: Any, block: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return context.make_array(block)(context, builder, args[0]).data

        return kind(block), generate

    return views


@infer_getattr
class _Fields(AttributeTemplate):
    key = _TupleType

    def generic_resolve(self, kind: _TupleType, name: str) -> Any:  # type: ignore[override]
        return kind.fields[name][1]


@lower_getattr_generic(_TupleType)
def _field(context: Any, builder: Any, kind: _TupleType, headers: Any, name: str) -> Any:
    first, field = kind.fields[name]
    header = builder.gep(headers, [_WORD(first)])
    if isinstance(field, _TupleType):
        return header
    offset, *shape = (builder.load(builder.gep(header, [_WORD(k)])) for k in range(1 + field.ndim))
    for word in (offset, *shape):  # no kernel writes to a header, so loops need not read it again
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    data = builder.gep(builder.bitcast(header, cgutils.voidptr_t), [offset])
    return _array(context, builder, field, data, shape)


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Make a contiguous array of one or two dimensions, which does not own its memory."""
    model, element = context.data_model_manager[kind], context.get_data_type(kind.dtype)
    size = _WORD(context.get_abi_sizeof(element))
    strides = [builder.mul(size, shape[1]), size] if len(shape) == 2 else [size]
    members = {
        "nitems": builder.mul(*shape) if len(shape) == 2 else shape[0],
        "itemsize": size,
        "data": builder.bitcast(data, element.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    array = model.get_value_type()(None)
    for name, value in members.items():
        array = model.set(builder, array, value, name)
    return array


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """Return the address of `array[index]`, and the dimensions that the index leaves over."""
    (kind, index_kind, *_), (array, index, *_) = signature.args, args
    model = context.data_model_manager[kind]
    shape = cgutils.unpack_tuple(builder, model.get(builder, array, "shape"))
    if isinstance(index_kind, types.Integer):
        indices = [(index, index_kind)]
    else:
        indices = list(zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True))
    address = model.get(builder, array, "data")
    for axis, (value, value_kind) in enumerate(indices):
        at = context.cast(builder, value, value_kind, types.intp)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, at, shape[axis])
        elements = builder.mul(at, shape[1]) if axis < kind.ndim - 1 else at
        address = builder.gep(address, [elements], inbounds=True)
    return address, shape[len(indices) :]


@lower_builtin(operator.getitem, _ArrayType, types.Integer)
@lower_builtin(operator.getitem, _ArrayType, types.BaseTuple)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, rest = _locate(context, builder, signature, args)
    if rest:
        return _array(context, builder, signature.return_type, address, rest)
    return load_item(context, builder, signature.args[0], address)


@lower_builtin(operator.setitem, _ArrayType, types.Integer, types.Number)
@lower_builtin(operator.setitem, _ArrayType, types.BaseTuple, types.Number)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> None:
    kind, _, value_kind = signature.args
    address, rest = _locate(context, builder, signature, args)
    assert not rest, "a kernel sets one element at a time"
    store_item(
        context, builder, kind, context.cast(builder, args[2], value_kind, kind.dtype), address
    )


@intrinsic
def _as_matrix(_: Any, table: Any) -> Any:
    kind = _ArrayType(types.float32, 2)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        own = context.make_array(table)(context, builder, args[0])
        return _array(context, builder, kind, own.data, [own.nitems, _WORD(table.dtype.size // 4)])

    return kind(table), generate


# A view of a table whose fields are all float32, as a matrix with a row for each record.
as_matrix = cast(Callable[[Any], Any], _as_matrix)
