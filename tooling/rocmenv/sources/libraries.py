"""Whose header an #include names: ROCm's, CUDA's or PyTorch's."""

import functools
import re

from rocmenv.gpu import catalogue
from rocmenv.sources import cuda_headers

# What PyTorch's hipify rewrites, with the component that the result needs. AMD's hipify tools do more.
_HIPIFIED = {
    r"cuda(_runtime(_api)?|_profiler_api|_fp16|_bf16|_texture_types)?\.h|cuComplex\.h|nvrtc\.h": None,
    r"(cooperative_groups|channel_descriptor|device_functions|(driver|library|vector)_types)\.h": None,
    r"cublas(_v2)?\.h": "hipblas",
    r"cublasLt\.h": "hipblaslt",
    r"curand\w*\.h": "hiprand",
    r"cusparse\.h": "hipsparse",
    r"cusolver\w*\.h": "hipsolver",
    r"cufft(Xt)?\.h": "hipfft",
    r"nccl\.h": "rccl",
    r"cub/.*": "hipcub",
    r"thrust/system/cuda/.*": "rocthrust",
    r"(nvtx3/)?nvToolsExt\.h": "roctracer",
    r"nvml\.h": "rocm-smi",
}


@functools.lru_cache(maxsize=1 << 16)
def component(header: str) -> str | None:
    owner = catalogue.owner_of_header(header)
    return owner.name if owner else None


def is_hip(header: str) -> bool:
    """Whether only a build for AMD includes it."""
    return header.startswith("hip/") or component(header) not in (None, "rocthrust", "half")


@functools.lru_cache(maxsize=1 << 16)
def is_cuda(header: str) -> bool:
    return cuda_headers.is_cuda_header(header)


def is_torch(header: str) -> bool:
    return header.startswith(("torch/", "ATen/", "c10/"))


def is_known(header: str) -> bool:
    return is_hip(header) or is_cuda(header) or is_torch(header)


@functools.lru_cache(maxsize=1024)
def hipified(header: str) -> tuple[bool, str | None]:
    """Whether hipify rewrites a CUDA header, and the component that it then belongs to."""
    for form, name in _HIPIFIED.items():
        if re.fullmatch(form, header):
            return True, name
    return False, None
