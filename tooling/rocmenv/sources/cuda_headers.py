"""CUDA's headers, and what HIP has in their place."""

CUDA_SUFFIXES = (".cu", ".cuh")

EQUIVALENTS: dict[str, str | None] = {
    "channel_descriptor.h": "hip/channel_descriptor.h",
    "cooperative_groups.h": "hip/hip_cooperative_groups.h",
    "cooperative_groups/memcpy_async.h": None,
    "cooperative_groups/reduce.h": None,
    "cooperative_groups/scan.h": None,
    "cub/cub.cuh": "hipcub/hipcub.hpp",
    "cuComplex.h": "hip/hip_complex.h",
    "cublas.h": "hipblas/hipblas.h",
    "cublasLt.h": "hipblaslt/hipblaslt.h",
    "cublas_api.h": "hipblas/hipblas.h",
    "cublas_v2.h": "hipblas/hipblas.h",
    "cuda.h": "hip/hip_runtime.h",
    "cudaTypedefs.h": None,
    "cuda_awbarrier.h": None,
    "cuda_bf16.h": "hip/hip_bf16.h",
    "cuda_fp16.h": "hip/hip_fp16.h",
    "cuda_fp4.h": "hip/hip_fp4.h",
    "cuda_fp6.h": "hip/hip_fp6.h",
    "cuda_fp8.h": "hip/hip_fp8.h",
    "cuda_gl_interop.h": "hip/hip_gl_interop.h",
    "cuda_pipeline.h": None,
    "cuda_pipeline_primitives.h": None,
    "cuda_profiler_api.h": "hip/hip_runtime_api.h",
    "cuda_runtime.h": "hip/hip_runtime.h",
    "cuda_runtime_api.h": "hip/hip_runtime_api.h",
    "cuda_texture_types.h": "hip/hip_texture_types.h",
    "cudnn.h": "miopen/miopen.h",
    "cufft.h": "hipfft/hipfft.h",
    "cufftXt.h": "hipfft/hipfftXt.h",
    "cupti.h": None,
    "curand.h": "hiprand/hiprand.h",
    "curand_kernel.h": "hiprand/hiprand_kernel.h",
    "cusolverDn.h": "hipsolver/hipsolver.h",
    "cusolverSp.h": "hipsolver/hipsolver.h",
    "cusolver_common.h": "hipsolver/hipsolver.h",
    "cusparse.h": "hipsparse/hipsparse.h",
    "cusparseLt.h": "hipsparselt/hipsparselt.h",
    "cusparse_v2.h": "hipsparse/hipsparse.h",
    "device_atomic_functions.h": "hip/hip_runtime.h",
    "device_functions.h": "hip/device_functions.h",
    "device_launch_parameters.h": "hip/hip_runtime.h",
    "driver_types.h": "hip/driver_types.h",
    "library_types.h": "hip/library_types.h",
    "math_constants.h": "hip/hip_math_constants.h",
    "mma.h": "rocwmma/rocwmma.hpp",
    "nccl.h": "rccl/rccl.h",
    "nvToolsExt.h": "roctracer/roctx.h",
    "nvml.h": "rocm_smi/rocm_smi.h",
    "nvrtc.h": "hip/hiprtc.h",
    "nvtx3/nvToolsExt.h": "roctracer/roctx.h",
    "vector_types.h": "hip/hip_vector_types.h",
}
"""By the name in the #include. None where HIP has nothing like it."""

FOLDERS: dict[str, str | None] = {"cub/": "hipcub/hipcub.hpp", "cuda/": None}
"""The same for whole libraries. A project may well have a cuda/ folder: only libcu++'s names count."""

_LIBCUXX = ("std/", "atomic", "barrier", "functional", "latch", "pipeline", "ptx", "semaphore")


def is_cuda_header(header: str) -> bool:
    return (
        header in EQUIVALENTS
        or header.startswith(("cub/", "cuda/std/"))
        or header in [f"cuda/{name}" for name in _LIBCUXX]
    )


def fix_for(header: str) -> str:
    """The edit that fixes an #include of the CUDA header `header`."""
    if header == "math_constants.h":
        return (
            "set `cuda_compat = true` in rocmenv.toml, or include <hip/hip_math_constants.h> "
            "and write HIP_ for CUDART_"
        )
    equivalent = EQUIVALENTS.get(header) or FOLDERS.get(header.partition("/")[0] + "/")
    if equivalent is None:
        return (
            "HIP has no equivalent: put it, and the code that uses it, under `#ifndef __HIP_PLATFORM_AMD__`"
        )
    return f"include <{equivalent}> in its place when `__HIP_PLATFORM_AMD__` is defined"
