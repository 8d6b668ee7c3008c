"""Runs in the user's Python: translates CUDA to HIP with the hipify of their torch.

Its argument is a folder with request.json, which gets reply.json.
"""

from __future__ import annotations

import importlib.util
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from .messages import TranslateRequest, Translations

_RUNTIME = '#include "hip/hip_runtime.h"\n'
_MENTIONS_CUDA = re.compile(rb"(?i)cuda|cublas|cudnn|nccl|nvtx")
# What torch's build writes from a template. The optional libraries are taken to be absent.
_CONFIGURED = {
    "c10/hip/impl/hip_cmake_macros.h": "#pragma once\n#define C10_HIP_BUILD_SHARED_LIBS\n",
    "ATen/hip/HIPConfig.h": """#pragma once
#define AT_ROCM_ENABLED() 1
#define AT_CUDNN_ENABLED() 0
#define AT_CUSPARSELT_ENABLED() 0
#define AT_HIPSPARSELT_ENABLED() 0
#define AT_MAGMA_ENABLED() 0
#define NVCC_FLAGS_EXTRA ""
""",
}


def load_hipify(torch: Path) -> Any:
    """Without torch itself, whose import takes seconds."""
    spec = importlib.util.spec_from_file_location("hipify", torch / "utils/hipify/__init__.py")
    assert spec and spec.loader
    sys.modules["hipify"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["hipify"])
    return importlib.import_module("hipify.hipify_python")


def hipify_alone(tool: Any, name: str, text: str, scratch: Path, keep_launches: bool) -> tuple[str, str]:
    """The lines that hipify puts first, and the rest. Alone in a folder, a file keeps its includes' names."""
    folder = tempfile.mkdtemp(dir=scratch)
    path = Path(folder, Path(name).name)
    path.write_bytes(text.encode())
    results = tool.hipify(
        project_directory=folder,
        output_directory=folder,
        extra_files=[str(path)],
        hipify_extra_files_only=True,
        is_pytorch_extension=True,
        hip_clang_launch=keep_launches,
        show_progress=False,
    )
    result = results[str(path)]
    written = result["hipified_path"] if isinstance(result, dict) else result.hipified_path
    if written is None:  # It is hipify's own output.
        return "", text
    body = Path(written).read_text(encoding="utf-8").removeprefix(tool.HIPIFY_C_BREADCRUMB)
    if body.startswith(_RUNTIME) and not re.match(r'#include "(cuda|hip/hip)_runtime\.h"', text):
        return _RUNTIME, body.removeprefix(_RUNTIME)
    return "", body


def translate_file(tool: Any, name: str, text: str, scratch: Path) -> tuple[str, str]:
    added, body = hipify_alone(tool, name, text, scratch, keep_launches=False)
    if body.count("\n") == text.count("\n"):
        return added, body
    # Rewriting a launch has joined lines, which would misplace every finding after it.
    return hipify_alone(tool, name, text, scratch, keep_launches=True)


def translate_headers(tool: Any, torch: Path, output: Path, scratch: Path) -> None:
    """What a ROCm build of torch adds to its include folder, or changes in it."""
    include, tree = torch / "include", scratch / "pytorch"
    # hipify goes by a file's place in torch's source tree.
    places = {"c10": tree, "torch": tree, "ATen": tree / "aten/src", "THC": tree / "aten/src"}
    copied = {}
    for top, place in places.items():
        for path in (include / top).rglob("*"):
            name = path.relative_to(include)
            if path.is_file() and _is_translated(name, path):
                (place / name).parent.mkdir(parents=True, exist_ok=True)
                copied[shutil.copyfile(path, place / name)] = path.read_bytes()
    tool.hipify(project_directory=str(tree), output_directory=str(tree), show_progress=False)
    for path in tree.rglob("*"):
        if path.is_file() and path.read_bytes() != copied.get(path):
            name = path.relative_to(places["ATen"] if places["ATen"] in path.parents else tree)
            _write(output / name, path.read_bytes())
    for header, text in _CONFIGURED.items():
        _write(output / header, text.encode())


def _is_translated(name: Path, path: Path) -> bool:
    if name.parts[0] == "torch":
        return bool(_MENTIONS_CUDA.search(path.read_bytes()))
    return name.parts[0] == "THC" or "cuda" in name.parts


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main(arguments: list[str]) -> None:
    scratch = Path(arguments[0])
    request: TranslateRequest = json.loads((scratch / "request.json").read_bytes())
    torch = Path(request["torch"])
    tool = load_hipify(torch)
    if request["headers"]:
        translate_headers(tool, torch, Path(request["headers"]), scratch)
    reply: Translations = {
        name: translate_file(tool, name, text, scratch) for name, text in request["files"].items()
    }
    (scratch / "reply.json").write_text(json.dumps(reply))
