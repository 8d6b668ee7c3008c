import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(source, result, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.program_id(0) * columns + at
    values = tl.load(source + row, mask=at < columns, other=float("-inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(result + row, weights / tl.sum(weights), mask=at < columns)


def softmax(x):
    """Over each row of a contiguous float32 matrix."""
    rows, columns = x.shape
    result = torch.empty_like(x)
    # 32 warps of 64 threads would be twice what a workgroup may have.
    warps = 16 if torch.version.hip else 32
    softmax_kernel[(rows,)](x, result, columns, BLOCK=triton.next_power_of_2(columns), num_warps=warps)
    return result
