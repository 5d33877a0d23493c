"""AVX-512 instructions on vectors, which numba does not reach by itself.

A vector is 16 words, each a float32 or a pair of bfloat16. Addresses are plain integers, and `size` is the bytes of a
number there: 4 or 2. Nothing is checked.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from hidden_state_tools.vectors import FLOATS, INT, LANES, call, emitted, repeated, shuffled, vector

VECTOR_BYTES = 64
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
HAS_VECTORS = "+avx512bw" in _FEATURES and not config.DISABLE_JIT
HAS_PAIRS = HAS_VECTORS and "+avx512bf16" in _FEATURES


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_SHORT, _integer = ir.IntType(16), types.int64
_INTS, _SHORTS = ir.VectorType(INT, LANES), ir.VectorType(_SHORT, LANES)
_BFLOAT = _BFloat()
_ROUNDED, _PAIRS = ir.VectorType(_BFLOAT, LANES), ir.VectorType(_BFLOAT, 2 * LANES)
_SUFFIXES = {FLOATS: "v16f32", _SHORTS: "v16i16"}


def _masked(builder: Any, kind: Any, address: Any, count: Any) -> tuple[Any, Any, Any]:
    """The pointer, alignment and mask with which LLVM touches only the first `count` numbers."""
    mask = builder.icmp_signed("<", _INTS(list(range(LANES))), repeated(builder, builder.trunc(count, INT)))
    return builder.inttoptr(address, kind.as_pointer()), INT(1), mask


def _load(builder: Any, kind: Any, address: Any, count: Any) -> Any:
    place = _masked(builder, kind, address, count)
    return call(builder, f"llvm.masked.load.{_SUFFIXES[kind]}.p0", kind, *place, kind(None))


def _store(builder: Any, address: Any, count: Any, values: Any) -> None:
    place = _masked(builder, values.type, address, count)
    call(builder, f"llvm.masked.store.{_SUFFIXES[values.type]}.p0", ir.VoidType(), values, *place)


def _rounded(builder: Any, values: Any) -> Any:
    if not HAS_PAIRS:  # Never run there, but it must compile.
        return _SHORTS(None)
    return builder.bitcast(call(builder, "llvm.x86.avx512bf16.cvtneps2bf16.512", _ROUNDED, values), _SHORTS)


@intrinsic
def load_floats(_: Any, address: Any, count: Any) -> Any:
    """The first `count` float32, and zeros."""
    return emitted(vector(_integer, _integer), lambda builder, *place: _load(builder, FLOATS, *place))


@intrinsic
def load_halves(_: Any, address: Any, count: Any) -> Any:
    """The first `count` bfloat16 as float32, and zeros."""

    def emit(builder: Any, *place: Any) -> Any:
        wide = builder.zext(_load(builder, _SHORTS, *place), _INTS)
        return builder.bitcast(builder.shl(wide, _INTS([16] * LANES)), FLOATS)

    return emitted(vector(_integer, _integer), emit)


@intrinsic
def store_floats(_: Any, address: Any, count: Any, values: Any) -> Any:
    return emitted(types.none(_integer, _integer, vector), _store)


@intrinsic
def store_halves(_: Any, address: Any, count: Any, values: Any) -> Any:
    def emit(builder: Any, address: Any, count: Any, values: Any) -> None:
        _store(builder, address, count, _rounded(builder, values))

    return emitted(types.none(_integer, _integer, vector), emit)


@intrinsic
def broadcast(_: Any, address: Any) -> Any:
    """One word in every lane."""

    def emit(builder: Any, address: Any) -> Any:
        return repeated(builder, builder.load(builder.inttoptr(address, ir.FloatType().as_pointer()), align=1))

    return emitted(vector(_integer), emit)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start fetching a line into the second-level cache. No address is wrong for this."""

    def emit(builder: Any, address: Any) -> None:
        line = builder.inttoptr(address, INT.as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, INT(0), INT(2), INT(1))

    return emitted(types.none(_integer), emit)


@intrinsic
def add_pair_products(_: Any, sums: Any, first: Any, second: Any) -> Any:
    """Each lane's float32 sum, plus the dot product of its two pairs."""

    def emit(builder: Any, sums: Any, *factors: Any) -> Any:
        pairs = (builder.bitcast(factor, _PAIRS) for factor in factors)
        return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, sums, *pairs) if HAS_PAIRS else sums

    return emitted(vector(vector, vector, vector), emit)


def _pairing(order: list[int]) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        if not HAS_PAIRS:
            return first
        both = call(builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _PAIRS, second, first)
        shorts = builder.bitcast(both, ir.VectorType(_SHORT, 2 * LANES))
        return builder.bitcast(shuffled(builder, shorts, shorts, order), FLOATS)

    return emitted(vector(vector, vector), emit)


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
        places = [builder.gep(block, [INT(row)]) for row in range(LANES)]
        rows = [builder.load(place) for place in places]
        for _ in range(4):
            halves = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [shuffled(builder, *two, _ALTERNATING[at : at + LANES]) for two in halves for at in (0, LANES)]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place)

    return emitted(types.none(types.CPointer(vector)), emit)
