"""Eight floats as one Numba value, so that one instruction serves eight classes.

Numba's own vectoriser gives up on loops as short as a class count. LLVM lowers these vectors to
whatever the processor has. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_SINGLE_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, bitwidth: int) -> None:
        self.bitwidth = bitwidth
        super().__init__(name=f"fairdisc_lanes_{bitwidth}")


def _vector_of(kind: Any) -> Any:
    return _VECTOR if kind.bitwidth == 64 else _SINGLE_VECTOR


_lanes = _LanesType(64)
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _vector_of(kind))
)


def _intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(define)
    return compiled


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    pointer = _vector_of(signature.args[0].dtype).as_pointer()
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointer)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(picks)), picks)
    return builder.shuffle_vector(vector, vector, mask)


@_intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """`array.ravel()[start : start + LANES]`, in the array's own precision."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LanesType(array.dtype.bitwidth)(array, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """The reverse of `load`. A value of another precision is converted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, wanted = arguments[2], _vector_of(array.dtype)
        if vector.type != wanted:
            vector = (builder.fpext if wanted is _VECTOR else builder.fptrunc)(vector, wanted)
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, value), generate


@_intrinsic
def spread(typing: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(cgutils.get_null_value(_VECTOR), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float64), generate


@_intrinsic
def root(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _lanes(_lanes), generate


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _or_zero(builder: Any, value: Any, least: Any) -> Any:
    is_enough = builder.fcmp_ordered(">", value, least)
    return builder.select(is_enough, value, cgutils.get_null_value(_VECTOR))


def _of_two(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return combine(builder, *pair)

    return _intrinsic(lambda typing, left, right: (_lanes(_lanes, _lanes), generate))


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], LANES
        while width := width // 2:
            low = _shuffle(builder, vector, list(range(width)))
            vector = combine(builder, low, _shuffle(builder, vector, list(range(width, 2 * width))))
        return builder.extract_element(vector, _INDEX(0))

    return _intrinsic(lambda typing, value: (types.float64(_lanes), generate))


def _define_operator(symbol: Any, combine: Callable[[Any, Any, Any], Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _LanesType) and left == right else None

    type_callable(symbol)(lambda _: result_type)
    lower_builtin(symbol, _LanesType, _LanesType)(
        lambda _, builder, __, pair: combine(builder, *pair)
    )


lane_sum = _reduction(_add)
lane_max = _reduction(_larger)
larger = _of_two(_larger)
or_zero = _of_two(_or_zero)
"""Each lane of the first, or zero where it is no larger than the second's."""
_define_operator(operator.add, _add)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.mul, _multiply)
