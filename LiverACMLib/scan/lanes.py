"""Sixteen floats as one value inside kernels, which LLVM keeps in the vector registers of any processor.

Numba's own vectoriser cannot hold several sums in registers across a loop, as a matrix product needs. Nothing here
checks an index: arrays are contiguous, and are indexed as if they were flat.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
Lanes = Any  # for annotations; in a kernel it is a `_LanesType`
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _FLOATS)


_lanes = _LanesType()


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """From an array of float32 or of bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, array, *arguments), align=1)
        return values if array.dtype == types.float32 else builder.uitofp(values, _FLOATS)

    return (_lanes(array, types.intp), generate) if array.dtype in (types.float32, types.uint8) else None


@intrinsic
def repeat(typing: Any, array: Any, index: Any) -> Any:
    """One float32 of an array, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), ir.FloatType().as_pointer())
        return _as_lanes(context, builder, types.float32, builder.load(address))

    return (_lanes(array, types.intp), generate) if array.dtype == types.float32 else None


@intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    """Into an array of float32. A number is stored in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(_as_lanes(context, builder, values, arguments[2]), address, align=1)

    return (types.none(array, types.intp, values), generate) if array.dtype == types.float32 else None


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: cgutils.get_null_value(_FLOATS)


def _for_each_lane(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two values, either of which may be a plain number."""

    def typed(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(signature.args, arguments, strict=True)
            return instruction(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

        return _lanes(first, second), generate

    return intrinsic(typed)


def _arithmetic(sign: Callable[..., Any], name: str) -> None:
    # "contract" lets a product and a sum become one instruction, where the processor has it.
    function = _for_each_lane(lambda builder, first, second: getattr(builder, name)(first, second, flags=["contract"]))

    @overload(sign, jit_options={"forceinline": True})
    def typed(first, second):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda first, second: function(first, second)) if _lanes in (first, second) else None


larger = _for_each_lane(lambda builder, one, other: builder.select(builder.fcmp_ordered(">", one, other), one, other))
_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
