from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="scale",
    ext_modules=[
        CUDAExtension(
            "scale",
            ["csrc/module.cpp", "csrc/scale.cu"],
            include_dirs=[str(Path(__file__).resolve().parent / "include")],
            extra_compile_args={"cxx": ["-O2"], "nvcc": ["-O2", "-DBLOCK_SIZE=256"]},
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
