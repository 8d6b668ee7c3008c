import torch
import triton
import triton.language as tl


@triton.jit
def silu(x):
    return x * tl.sigmoid(x)


@triton.autotune([triton.Config({"TILE": tile}) for tile in (512, 2048)], key=["count"])
@triton.jit
def swiglu_kernel(gate, up, result, count, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = at < count
    gated = silu(tl.load(gate + at, mask=inside).to(tl.float32))
    tl.store(result + at, gated * tl.load(up + at, mask=inside), mask=inside)


def swiglu(gate, up):
    """For contiguous tensors of one shape."""
    result = torch.empty_like(gate)
    count = gate.numel()
    swiglu_kernel[lambda meta: (triton.cdiv(count, meta["TILE"]),)](gate, up, result, count)
    return result
