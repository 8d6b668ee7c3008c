"""Sources and targets for tests of smoke."""

import json

KERNEL = "#include <hip/hip_runtime.h>\n__global__ void fill(float* out) { out[threadIdx.x] = 1; }\n"
PROGRAM = (
    KERNEL
    + """#include <stdio.h>
int main() { int count; puts(hipGetErrorName(hipGetDeviceCount(&count))); }
"""
)

# Without HIP's headers, the real compiler takes 50 ms and not a second. For tests that compile often.
BARE_FLAGS = ["-nogpuinc", "-nogpulib"]


_LAUNCH = (
    'struct D { int x; }; extern "C" int hipLaunchKernel(const void*, D, D, void**, unsigned long, void*);'
)


def bare(body="*out = 1;", name="fill", before=""):
    """A source for BARE_FLAGS."""
    return f"{before}\n{_LAUNCH}\n__attribute__((global)) void {name}(int* out) {{ {body} }}\n"


def target(name="code", **keys):
    """A [[target]] table."""

    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
        return json.dumps(value)

    return "[[target]]\n" + "".join(
        f"{key} = {toml(value)}\n" for key, value in {"name": name, **keys}.items()
    )


def bare_target(name="code", flags=(), **keys):
    return target(name, **({"sources": ["*.hip"]} | keys), flags=[*BARE_FLAGS, *flags])
