"""What the processor and the GPU offer, for the tools that depend on torch. This package does not."""

from typing import Literal

from hidden_state_tools.errors import UserError

Precision = Literal["auto", "bfloat16", "float32"]
Device = Literal["auto", "cpu", "cuda"]


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    if device == "cpu":
        return device
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda needs a GPU and a CUDA build of torch, and torch finds none. Use --device cpu.")
    return "cuda" if torch.cuda.is_available() else "cpu"


def resolve_precision(precision: Precision, device: str = "cpu") -> Literal["bfloat16", "float32"]:
    """Turn "auto" into bfloat16 where the device multiplies it natively: emulation is slower than float32."""
    if precision != "auto":
        return precision
    import torch

    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native and torch.backends.mkldnn.is_available() else "float32"
