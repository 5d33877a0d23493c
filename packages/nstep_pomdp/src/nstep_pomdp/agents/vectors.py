"""AVX-512 registers as numba values: numba's own vectoriser neither keeps a tile in registers nor knows bfloat16.

A vector is 16 words, each a float32 or a pair of bfloat16. Addresses are plain integers, and `size` is the bytes of a
number there: 4 or 2. Nothing is checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

LANES = 16
VECTOR_BYTES = 64
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
HAS_VECTORS = "+avx512bw" in _FEATURES and not config.DISABLE_JIT
HAS_PAIRS = HAS_VECTORS and "+avx512bf16" in _FEATURES


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_INT, _SHORT = ir.IntType(32), ir.IntType(16)
_FLOATS, _INTS, _SHORTS = (ir.VectorType(element, LANES) for element in (ir.FloatType(), _INT, _SHORT))
_BFLOAT = _BFloat()
_ROUNDED, _PAIRS = ir.VectorType(_BFLOAT, LANES), ir.VectorType(_BFLOAT, 2 * LANES)
_SUFFIXES = {_FLOATS: "v16f32", _SHORTS: "v16i16"}


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, own_type: Any) -> None:
        super().__init__(manager, own_type, _FLOATS)


_vector, _integer = _VectorType("vector"), types.int64


def _emitted(signature: Any, emit: Callable[..., Any]) -> Any:
    """What numba asks of an intrinsic, from a function of the builder and the arguments."""
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return _shuffled(builder, single, single, [0] * LANES)


def _masked(builder: Any, kind: Any, address: Any, count: Any) -> tuple[Any, Any, Any]:
    """The pointer, alignment and mask with which LLVM touches only the first `count` numbers."""
    mask = builder.icmp_signed("<", _INTS(list(range(LANES))), _repeated(builder, builder.trunc(count, _INT)))
    return builder.inttoptr(address, kind.as_pointer()), _INT(1), mask


def _load(builder: Any, kind: Any, address: Any, count: Any) -> Any:
    place = _masked(builder, kind, address, count)
    return _call(builder, f"llvm.masked.load.{_SUFFIXES[kind]}.p0", kind, *place, kind(None))


def _store(builder: Any, address: Any, count: Any, values: Any) -> None:
    place = _masked(builder, values.type, address, count)
    _call(builder, f"llvm.masked.store.{_SUFFIXES[values.type]}.p0", ir.VoidType(), values, *place)


def _rounded(builder: Any, values: Any) -> Any:
    if not HAS_PAIRS:  # Never run there, but it must compile.
        return _SHORTS(None)
    return builder.bitcast(_call(builder, "llvm.x86.avx512bf16.cvtneps2bf16.512", _ROUNDED, values), _SHORTS)


@intrinsic
def zeros(_: Any) -> Any:
    return _emitted(_vector(), lambda builder: _FLOATS(None))


@intrinsic
def load_floats(_: Any, address: Any, count: Any) -> Any:
    """The first `count` float32, and zeros."""
    return _emitted(_vector(_integer, _integer), lambda builder, *place: _load(builder, _FLOATS, *place))


@intrinsic
def load_halves(_: Any, address: Any, count: Any) -> Any:
    """The first `count` bfloat16 as float32, and zeros."""

    def emit(builder: Any, *place: Any) -> Any:
        wide = builder.zext(_load(builder, _SHORTS, *place), _INTS)
        return builder.bitcast(builder.shl(wide, _INTS([16] * LANES)), _FLOATS)

    return _emitted(_vector(_integer, _integer), emit)


@intrinsic
def store_floats(_: Any, address: Any, count: Any, values: Any) -> Any:
    return _emitted(types.none(_integer, _integer, _vector), _store)


@intrinsic
def store_halves(_: Any, address: Any, count: Any, values: Any) -> Any:
    def emit(builder: Any, address: Any, count: Any, values: Any) -> None:
        _store(builder, address, count, _rounded(builder, values))

    return _emitted(types.none(_integer, _integer, _vector), emit)


@intrinsic
def broadcast(_: Any, address: Any) -> Any:
    """One word in every lane."""

    def emit(builder: Any, address: Any) -> Any:
        return _repeated(builder, builder.load(builder.inttoptr(address, ir.FloatType().as_pointer()), align=1))

    return _emitted(_vector(_integer), emit)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start fetching a line into the second-level cache. No address is wrong for this."""

    def emit(builder: Any, address: Any) -> None:
        line = builder.inttoptr(address, _INT.as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(2), _INT(1))

    return _emitted(types.none(_integer), emit)


@intrinsic
def registers(_: Any) -> Any:
    """Room for 16 vectors. They stay in registers where every index is known after unrolling."""
    return _emitted(types.CPointer(_vector)(), lambda builder: cgutils.alloca_once(builder, _FLOATS, LANES))


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    return _emitted(_vector(_vector, _vector), lambda builder, *terms: builder.fadd(*terms))


@intrinsic
def add_products(_: Any, sums: Any, first: Any, second: Any) -> Any:
    return _emitted(
        _vector(_vector, _vector, _vector),
        lambda builder, sums, *factors: _call(builder, "llvm.fma.v16f32", _FLOATS, *factors, sums),
    )


@intrinsic
def add_pair_products(_: Any, sums: Any, first: Any, second: Any) -> Any:
    """Each lane's float32 sum, plus the dot product of its two pairs."""

    def emit(builder: Any, sums: Any, *factors: Any) -> Any:
        pairs = (builder.bitcast(factor, _PAIRS) for factor in factors)
        return _call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, sums, *pairs) if HAS_PAIRS else sums

    return _emitted(_vector(_vector, _vector, _vector), emit)


@intrinsic
def gated(_: Any, values: Any, gates: Any) -> Any:
    """Zero where a gate is not above zero. NaN passes, so that a run that diverges is noticed."""

    def emit(builder: Any, values: Any, gates: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", gates, _FLOATS(None)), values, _FLOATS(None))

    return _emitted(_vector(_vector, _vector), emit)


def _pairing(order: list[int]) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        if not HAS_PAIRS:
            return first
        both = _call(builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _PAIRS, second, first)
        shorts = builder.bitcast(both, ir.VectorType(_SHORT, 2 * LANES))
        return builder.bitcast(_shuffled(builder, shorts, shorts, order), _FLOATS)

    return _emitted(_vector(_vector, _vector), emit)


_ALTERNATING = [lane + side for lane in range(LANES) for side in (0, LANES)]


@intrinsic
def pair_neighbours(_: Any, first: Any, second: Any) -> Any:
    """32 numbers in a row, rounded to 16 pairs."""
    return _pairing(list(range(2 * LANES)))


@intrinsic
def pair_lanes(_: Any, first: Any, second: Any) -> Any:
    """Each lane's two numbers, rounded to a pair."""
    return _pairing(_ALTERNATING)


@intrinsic
def transpose(_: Any, block: Any) -> Any:
    """16 x 16 words in `registers`, by four perfect shuffles."""

    def emit(builder: Any, block: Any) -> None:
        places = [builder.gep(block, [_INT(row)]) for row in range(LANES)]
        rows = [builder.load(place) for place in places]
        for _ in range(4):
            halves = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [_shuffled(builder, *two, _ALTERNATING[at : at + LANES]) for two in halves for at in (0, LANES)]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place)

    return _emitted(types.none(types.CPointer(_vector)), emit)
