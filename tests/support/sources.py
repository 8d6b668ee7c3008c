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


# Enough of HIP for a source with BARE_FLAGS to define kernels and launch them.
MINI_HIP = """#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
struct dim3 { unsigned x; dim3(unsigned n = 1) : x(n) {} };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void* = 0);
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES HIP)
file(GLOB sources CONFIGURE_DEPENDS *.hip)
add_library(code OBJECT ${sources})
target_compile_options(code PRIVATE -nogpuinc -nogpulib)
"""
KINDS = ("sources", "compile_commands", "capture", "command", "cmake")


def target_of_kind(project, kind, files=("a.hip",), **keys):
    """A target named after its kind that builds `files`, which use MINI_HIP. Its build files are written."""
    flags = " ".join(BARE_FLAGS)
    if kind == "sources":
        return bare_target(kind, **keys)
    if kind == "cmake":
        project.write("CMakeLists.txt", CMAKE_LISTS)
        return target(kind, cmake=".", **keys)
    if kind == "compile_commands":
        entries = [
            {"directory": str(project.root), "file": file, "command": f"hipcc {flags} -c {file}"}
            for file in files
        ]
        project.write("compile_commands.json", json.dumps(entries))
        return target(kind, compile_commands=".", **keys)
    rule = f"%.o: %.hip\n\t$(HIP_CLANG_PATH)/clang++ -x hip -O2 {flags} --offload-arch=$(GPU) -c $< -o $@\n"
    objects = " ".join(file.replace(".hip", ".o") for file in files)
    project.write("Makefile", f"GPU = gfx906\nall: {objects}\n{rule}")
    if kind == "capture":
        return target(kind, capture="make", **keys)
    return target(kind, command="make -B GPU={arch}", artifacts=["*.o"], **keys)


# Its argument says which fault it has, if any.
STRAY_ACCESSES = """#include <hip/hip_runtime.h>
#include <string>
__global__ void copy(const float* in, float* out, int shift) { out[threadIdx.x] = in[threadIdx.x + shift]; }
__global__ void mirror(const float* in, float* out) {
  __shared__ float values[256];
  values[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = values[255 - threadIdx.x];
}
int main(int, char** argv) {
  std::string how = argv[1];
  float *in, *out;
  if (hipMalloc(&in, 1024) || hipMalloc(&out, how == "padding" ? 1020 : 1024)) return 2;
  if (how == "freed") (void)hipFree(in);
  if (how == "race") mirror<<<1, 256>>>(in, out);
  else copy<<<1, 256>>>(in, out - (how == "before"), how == "past");
}
"""
STRAY_MESSAGES = {
    "past": "copy read or wrote past the end of the 1,024 bytes from a.hip:12",
    "padding": "copy wrote past the end of the 1,020 bytes from a.hip:12",
    "before": "copy wrote before the start of the 1,024 bytes from a.hip:12",
    "freed": "copy read or wrote the 1,024 bytes from a.hip:12, already freed",
}
