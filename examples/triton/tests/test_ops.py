import pytest
import torch
from ops import softmax, swiglu


@pytest.mark.parametrize("columns", [100, 1024])
def test_softmax(columns):
    x = torch.randn(4, columns, device="cuda")
    torch.testing.assert_close(softmax(x), torch.softmax(x, dim=1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_swiglu(dtype):
    gate, up = torch.randn(2, 3000, device="cuda", dtype=dtype)
    expected = torch.nn.functional.silu(gate.float()) * up
    torch.testing.assert_close(swiglu(gate, up), expected.to(dtype))
