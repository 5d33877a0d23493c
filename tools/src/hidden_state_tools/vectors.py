"""Vectors of 16 float32 as numba values, on any processor. For the tools that depend on numba.

numba's own vectoriser keeps no values in registers across an outer loop. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, own_type: Any) -> None:
        super().__init__(manager, own_type, FLOATS)


vector = _VectorType("vector")
_ROWS = types.Array(types.float32, 2, "C")


def emitted(signature: Any, emit: Callable[..., Any]) -> Any:
    """What numba asks of an intrinsic, from a function of LLVM's builder and the arguments."""
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT, len(order)), order))


def repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT(0))
    return shuffled(builder, single, single, [0] * LANES)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda first, second: vector if first == second == vector else None)
    lower_builtin(operation, vector, vector)(lambda context, builder, _, both: getattr(builder, instruction)(*both))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def full(_: Any, value: Any) -> Any:
    return emitted(vector(types.float32), repeated)


@intrinsic
def if_less(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """In each lane. A comparison with NaN gives `otherwise`."""

    def emit(builder: Any, first: Any, second: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", first, second), *choices)

    return emitted(vector(vector, vector, vector, vector), emit)


@intrinsic
def add_products(_: Any, sums: Any, first: Any, second: Any) -> Any:
    return emitted(
        vector(vector, vector, vector),
        lambda builder, sums, *factors: call(builder, "llvm.fmuladd.v16f32", FLOATS, *factors, sums),
    )


@intrinsic
def absolute(_: Any, values: Any) -> Any:
    return emitted(vector(vector), lambda builder, values: call(builder, "llvm.fabs.v16f32", FLOATS, values))


@intrinsic
def lane_sum(_: Any, values: Any) -> Any:
    def emit(builder: Any, values: Any) -> Any:
        for half in (8, 4, 2, 1):
            low, high = (shuffled(builder, values, values, list(range(at, at + half))) for at in (0, half))
            values = builder.fadd(low, high)
        return builder.extract_element(values, INT(0))

    return emitted(types.float32(vector), emit)


def _row(context: Any, builder: Any, rows: Any, index: Any) -> Any:
    numbers = context.make_array(_ROWS)(context, builder, rows).data
    return builder.gep(builder.bitcast(numbers, FLOATS.as_pointer()), [index])


@intrinsic
def load(_: Any, rows: Any, index: Any) -> Any:
    """A row of a contiguous array of 16 columns."""

    def emit(context: Any, builder: Any, _: Any, place: Any) -> Any:
        return builder.load(_row(context, builder, *place), align=4, typ=FLOATS)

    return vector(_ROWS, types.int64), emit


@intrinsic
def store(_: Any, rows: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, *arguments[:2]), align=4)

    return types.none(_ROWS, types.int64, vector), emit


@intrinsic
def registers(_: Any) -> Any:
    """Room for 16 vectors. They stay in registers where every index is known after unrolling."""
    return emitted(types.CPointer(vector)(), lambda builder: cgutils.alloca_once(builder, FLOATS, LANES))
