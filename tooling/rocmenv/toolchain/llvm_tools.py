"""Finds one of LLVM's programs, of this ROCm if it has one."""

import os
import shutil

from rocmenv.base import process
from rocmenv.toolchain.model import Toolchain


def find(name: str, toolchain: Toolchain | None) -> str | None:
    env = toolchain.env if toolchain else os.environ
    places = [
        os.path.join(env[root], "llvm/bin", name) for root in ("ROCM_PATH", "HIP_PATH") if env.get(root)
    ]
    if toolchain:
        question = [*toolchain.clang, f"-print-prog-name={name}"]
        places.insert(0, process.run(question, env=env, timeout=60).stdout.strip())
    places += [f"/opt/rocm/llvm/bin/{name}", name, *(f"{name}-{major}" for major in range(30, 15, -1))]
    return next(filter(None, (shutil.which(place, path=env.get("PATH")) for place in places)), None)
