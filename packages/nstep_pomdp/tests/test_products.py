"""The compiled layer against torch's."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nstep_pomdp.agents.compiled import CompiledLayer
from nstep_pomdp.agents.instructions import HAS_PAIRS, HAS_VECTORS

pytestmark = pytest.mark.skipif(not HAS_VECTORS, reason="the processor has no AVX-512")
DTYPES = [torch.float32, *[torch.bfloat16] * HAS_PAIRS]
sizes = st.integers(1, 70) | st.sampled_from([128, 129, 256, 300])


def layer_of(members, inputs, outputs, dtype, output_dtype=torch.float32):
    """Its parts lie in rows, as a network's do, with NaN in the gradients and in the gap after each part."""
    rows = torch.full((4, members, outputs * inputs + 20), torch.nan)
    shapes = [(outputs, inputs), (1, outputs)] * 2
    parts = [row[:, : high * wide].view(members, high, wide) for row, (high, wide) in zip(rows, shapes, strict=True)]
    for part in parts[:2]:
        part.normal_()
    return CompiledLayer(parts, dtype, output_dtype), parts, rows


@given(st.integers(1, 3), sizes, sizes, sizes, st.sampled_from(DTYPES), st.sampled_from(DTYPES), st.booleans())
def test_all_three_products_at_any_size(members, batch, inputs, outputs, dtype, given_as, relu):
    torch.manual_seed(batch)
    layer, (weight, bias, of_weight, of_bias), rows = layer_of(members, inputs, outputs, dtype)
    values, at_outputs = (torch.randn(members, batch, size).to(given_as) for size in (inputs, outputs))
    exact_values, exact_weight, exact_gradient = (own.to(dtype).double() for own in (values, weight, at_outputs))

    def assert_close(ours, exact):
        torch.testing.assert_close(ours, exact.to(ours.dtype), atol=2e-4, rtol=1e-2 if ours.itemsize == 2 else 1e-4)

    expected = exact_values @ exact_weight.mT + bias
    assert_close(layer(values, relu), expected.relu() if relu else expected)
    gates = values.to(dtype).relu() if relu else None
    assert_close(layer.input_gradient(at_outputs, gates), exact_gradient @ exact_weight * (values > 0 if relu else 1))
    layer.store_gradient(values, at_outputs)
    assert_close(of_weight, exact_gradient.mT @ exact_values)
    assert_close(of_bias, at_outputs.double().sum(1, keepdim=True))
    assert rows.isfinite().sum() == 2 * members * outputs * (inputs + 1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_nan_reaches_its_own_sample_and_no_other(dtype):
    values = torch.randn(2, 5, 23).to(dtype)
    values[1, 0, 0] = torch.nan
    spoilt = layer_of(2, 23, 40, dtype, dtype)[0](values, relu=True).isnan()
    assert spoilt[1, 0].all()
    assert spoilt.sum() == 40


def test_a_wrong_shape_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="2 x 5 x 23"):
        layer_of(2, 23, 40, torch.float32)[0](torch.zeros(2, 5, 22))
