"""A layer's matrix products for AVX-512, read straight from the float32 weights.

A library's product of this size spends half its time on setting up, converting and further passes. Here the right
factor is rounded and laid out a panel at a time, while it is in the cache, and bias and ReLU are applied to the sums.
With `paired`, the factors are rounded to bfloat16, two to a word. Sums are float32.
"""

from typing import Any

import numba
import numpy as np

from hidden_state_tools.vectors import LANES, add_products, full, if_less, registers
from nstep_pomdp.agents import instructions as v
from nstep_pomdp.agents.instructions import VECTOR_BYTES

# One matrix for each member: the first's address, the bytes to the next, rows, columns, and the bytes of a number.
Matrices = tuple[int, int, int, int, int]
NOTHING: Matrices = (0, 0, 0, 0, 4)
# Words of a left factor: its address, and the bytes to the next 64 rows, the next row and the next word.
_Words = tuple[int, int, int, int]
# What a product starts from (one row for all, or one for each), whether a ReLU follows, and gates.
_Extras = tuple[Matrices, bool, Matrices]

_PANEL = 4 * LANES  # Columns.
_PANEL_ROW_BYTES = 4 * VECTOR_BYTES
_SAMPLES_AT_ONCE = 128  # Of a weight gradient, so that a panel stays in the first-level cache.
_LEAST_POSITIVE = float(np.finfo(np.float32).tiny)
_inlined = numba.njit(forceinline=True, error_model="numpy")


@_inlined
def _gated(values: Any, gates: Any) -> Any:
    """Zero where a gate is not above zero. NaN passes, so that a run that diverges is noticed."""
    return if_less(gates, full(_LEAST_POSITIVE), full(0), values)


@_inlined
def _numbers(address: int, count: int, size: int) -> Any:
    return v.load_floats(address, count) if size == 4 else v.load_halves(address, count)


@_inlined
def _load(matrix: Matrices, row: int, column: int, inside: bool) -> Any:
    """16 numbers of a row, with zeros beyond the matrix. If they are known to lie `inside`, they need no mask."""
    address, _, rows, columns, size = matrix
    if inside:
        return _numbers(address + (row * columns + column) * size, LANES, size)
    address += (min(row, rows - 1) * columns + column) * size
    return _numbers(address, columns - column if row < rows else 0, size)


@_inlined
def _words(matrix: Matrices, row: int, word: int, paired: bool, inside: bool) -> Any:
    if paired:
        return v.pair_neighbours(_load(matrix, row, 2 * word, inside), _load(matrix, row, 2 * word + LANES, inside))
    return _load(matrix, row, word, inside)


@_inlined
def _pack_row(matrix: Matrices, word: int, first: int, vectors: int, paired: bool, inside: bool, place: int) -> None:
    for vector in range(vectors):
        column = first + vector * LANES
        if paired:
            values = v.pair_lanes(_load(matrix, 2 * word, column, inside), _load(matrix, 2 * word + 1, column, inside))
        else:
            values = _load(matrix, word, column, inside)
        v.store_floats(place + vector * VECTOR_BYTES, LANES, values)


@_inlined
def _pack(matrix: Matrices, first: int, vectors: int, depth: int, paired: bool, panel: int) -> None:
    """Lay out the columns from `first` on."""
    whole_words = (matrix[2] // 2 if paired else depth) if first + _PANEL <= matrix[3] else 0
    for word in range(whole_words):
        _pack_row(matrix, word, first, 4, paired, True, panel + word * _PANEL_ROW_BYTES)
    for word in range(whole_words, depth):
        _pack_row(matrix, word, first, vectors, paired, False, panel + word * _PANEL_ROW_BYTES)


@_inlined
def _pack_block(weights: Matrices, top: int, word: int, paired: bool, inside: bool, place: int) -> None:
    block, matrix = registers(), (*weights[:4], 4)
    for lane in range(LANES):
        block[lane] = _words(matrix, top + lane, word, paired, inside)
    v.transpose(block)
    for lane in range(LANES):
        v.store_floats(place + lane * _PANEL_ROW_BYTES, LANES, block[lane])


@_inlined
def _pack_transposed(weights: Matrices, first: int, vectors: int, depth: int, paired: bool, panel: int) -> None:
    for vector in range(vectors):
        top = first + vector * LANES
        for word in range(0, depth, LANES):
            place = panel + word * _PANEL_ROW_BYTES + vector * VECTOR_BYTES
            if top + LANES <= weights[2] and (word + LANES) * (2 if paired else 1) <= weights[3]:
                _pack_block(weights, top, word, paired, True, place)
            else:
                _pack_block(weights, top, word, paired, False, place)


@_inlined
def _tiles(
    left: _Words, panel: int, depth: int, out: Matrices, first: int, extras: _Extras, ahead: int, form: Any
) -> None:
    """One panel's columns of `out`. Memory from `ahead` on is fetched meanwhile."""
    address, block_bytes, row_bytes, word_bytes = left
    (start, relu, gates), (paired, rows, vectors), height = extras, form, out[2]
    sums, width, size = registers(), out[3], 2 if paired else 4
    pace = min(VECTOR_BYTES, (2 if paired else 1) * _PANEL_ROW_BYTES * rows // height + 1)
    start_bytes = 4 * width if start[2] > 1 else 0
    for top in range(0, height, rows):
        # A last, short tile repeats a row. Tests stand outside the loops over a tile, which unroll.
        for at in range(rows * vectors):
            sums[at] = full(0)
        if start[0]:
            for at in range(rows * vectors):
                row, column = min(top + at // vectors, height - 1), first + at % vectors * LANES
                sums[at] = v.load_floats(start[0] + row * start_bytes + 4 * column, width - column)
        for word in range(depth):
            v.prefetch(ahead)
            ahead += pace
            for at in range(rows * vectors):
                row = min(top + at // vectors, height - 1)
                factor = v.broadcast(address + (row >> 6) * block_bytes + (row & 63) * row_bytes + word * word_bytes)
                right = v.load_floats(panel + word * _PANEL_ROW_BYTES + at % vectors * VECTOR_BYTES, LANES)
                sums[at] = (
                    v.add_pair_products(sums[at], factor, right) if paired else add_products(sums[at], factor, right)
                )
        if relu:
            for at in range(rows * vectors):
                sums[at] = _gated(sums[at], sums[at])
        elif gates[0]:
            for at in range(rows * vectors):
                row, column = min(top + at // vectors, height - 1), first + at % vectors * LANES
                place = gates[0] + (row * width + column) * size
                sums[at] = _gated(sums[at], _numbers(place, width - column, size))
        if paired and out[4] == 2:
            for at in range(rows * vectors):
                row, column = min(top + at // vectors, height - 1), first + at % vectors * LANES
                v.store_halves(out[0] + 2 * (row * width + column), width - column, sums[at])
        else:
            for at in range(rows * vectors):
                row, column = min(top + at // vectors, height - 1), first + at % vectors * LANES
                v.store_floats(out[0] + 4 * (row * width + column), width - column, sums[at])


@_inlined
def _panels(
    left: _Words,
    right: Matrices,
    transposed: bool,
    out: Matrices,
    extras: _Extras,
    panel: int,
    ahead: int,
    paired: bool,
) -> None:
    depth, width = _depth(right[3 if transposed else 2], paired), out[3]
    for first in range(0, width, _PANEL):
        vectors = 4 if width - first > 2 * LANES else 2 if width - first > LANES else 1
        if transposed:
            _pack_transposed(right, first, vectors, depth, paired, panel)
        else:
            _pack(right, first, vectors, depth, paired, panel)
        # Each form is compiled apart, with enough sums to hide an instruction's latency.
        if vectors == 4:
            _tiles(left, panel, depth, out, first, extras, ahead, (paired, 4, 4))
        elif vectors == 2:
            _tiles(left, panel, depth, out, first, extras, ahead, (paired, 8, 2))
        else:
            _tiles(left, panel, depth, out, first, extras, ahead, (paired, 10, 1))
        ahead += depth * _PANEL_ROW_BYTES * (2 if paired else 1)


@numba.njit(error_model="numpy")
def _multiply(
    left: _Words,
    right: Matrices,
    transposed: bool,
    out: Matrices,
    extras: _Extras,
    panel: int,
    ahead: int,
    paired: bool,
) -> None:
    if paired:
        _panels(left, right, transposed, out, extras, panel, ahead, True)
    else:
        _panels(left, right, transposed, out, extras, panel, ahead, False)


@_inlined
def _member(matrices: Matrices, member: int) -> Matrices:
    address, stride, rows, columns, size = matrices
    return address + member * stride, stride, rows, columns, size


@_inlined
def _some_rows(matrix: Matrices, first: int) -> Matrices:
    address, stride, rows, columns, size = matrix
    return address + first * columns * size, stride, min(rows - first, _SAMPLES_AT_ONCE), columns, size


@_inlined
def _depth(numbers: int, paired: bool) -> int:
    return (numbers + 1) // 2 if paired else numbers


@_inlined
def _aligned(room: Any) -> Any:
    return (np.int64(room.ctypes.data) + VECTOR_BYTES - 1) & -VECTOR_BYTES


@numba.njit(cache=True, error_model="numpy")
def multiply(
    members: int,
    inputs: Matrices,
    weights: Matrices,
    transposed: bool,
    out: Matrices,
    bias: Matrices,
    relu: bool,
    gates: Matrices,
    paired: bool,
) -> None:
    """out = inputs @ weights + bias, then a ReLU, or zero where `gates` are not above zero."""
    rows, columns, size = inputs[2:]
    depth = _depth(columns, paired)
    copied = paired and (size == 4 or columns % 2 == 1)
    panel_bytes = (depth + LANES) * _PANEL_ROW_BYTES
    room = np.empty(2 * VECTOR_BYTES + panel_bytes + copied * 4 * rows * depth, np.uint8)
    panel = _aligned(room)
    for member in range(members):
        own = _member(inputs, member)
        left = panel + panel_bytes if copied else own[0]
        if copied:
            for row in range(rows):
                for word in range(0, depth, LANES):
                    v.store_floats(left + 4 * (row * depth + word), LANES, _words(own, row, word, True, False))
        words, extras = (left, 256 * depth, 4 * depth, 4), (_member(bias, member), relu, _member(gates, member))
        ahead = _member(weights, min(member + 1, members - 1))[0]
        _multiply(words, _member(weights, member), transposed, _member(out, member), extras, panel, ahead, paired)
    room[0] = 0  # numba frees an array after its last use, and an address is none.


@numba.njit(cache=True, error_model="numpy")
def gradients(
    members: int, inputs: Matrices, at_outputs: Matrices, of_weights: Matrices, of_bias: Matrices, paired: bool
) -> None:
    """of_weights = at_outputs.T @ inputs, and of_bias the sum of at_outputs' rows."""
    samples, outputs = at_outputs[2:4]
    panel_bytes = _depth(min(samples, _SAMPLES_AT_ONCE), paired) * _PANEL_ROW_BYTES
    room = np.empty(VECTOR_BYTES + (2 + outputs // _PANEL) * panel_bytes, np.uint8)
    panel, sums = _aligned(room), registers()
    for member in range(members):
        out, bias = _member(of_weights, member), _member(of_bias, member)
        for sample in range(0, samples, _SAMPLES_AT_ONCE):
            own = _some_rows(_member(at_outputs, member), sample)
            for first in range(0, outputs, _PANEL):
                vectors = min(4, (outputs - first + LANES - 1) // LANES)
                _pack(own, first, vectors, _depth(own[2], paired), paired, panel + (1 + first // _PANEL) * panel_bytes)
                for vector in range(4):
                    sums[vector] = _load(bias, 0, first + vector * LANES, False) if sample else full(0)
                for row in range(own[2]):
                    for vector in range(4):
                        sums[vector] += _load(own, row, first + vector * LANES, False)
                for vector in range(4):
                    column = first + vector * LANES
                    v.store_floats(bias[0] + 4 * column, outputs - column, sums[vector])
            words, right = (panel + panel_bytes, panel_bytes, 4, _PANEL_ROW_BYTES), _member(inputs, member)
            extras = out if sample else NOTHING, False, NOTHING
            _multiply(words, _some_rows(right, sample), np.bool_(False), out, extras, panel, out[0], paired)
    room[0] = 0
