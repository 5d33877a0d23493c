"""What the processor offers."""

from typing import Literal

Precision = Literal["auto", "bfloat16", "float32"]


def resolve_precision(precision: Precision) -> Literal["bfloat16", "float32"]:
    """Turn "auto" into bfloat16 where the processor multiplies it natively: emulation is slower than float32.

    For the tools that depend on torch. This package does not.
    """
    if precision != "auto":
        return precision
    import torch

    native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native and torch.backends.mkldnn.is_available() else "float32"
