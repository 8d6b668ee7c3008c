"""A sound launch of several waves, with a mask. Where the emulator gets it wrong, no test is run."""

import sys

import torch
import triton
import triton.language as tl


def _row_sums(source: tl.tensor, sums: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    row = tl.load(source + tl.program_id(0) * width + at, mask=at < width, other=0.0)
    tl.store(sums + tl.program_id(0), tl.sum(row * 2.0))


if __name__ == "__main__":
    rows, sums = torch.arange(3000.0).reshape(3, 1000) % 13, torch.zeros(3)
    triton.jit(_row_sums)[(3,)](rows, sums, 1000, BLOCK=1024, num_warps=4)
    sys.exit(not torch.equal(sums, 2 * rows.sum(1)))
