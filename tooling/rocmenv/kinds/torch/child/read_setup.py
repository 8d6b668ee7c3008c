"""Runs in the user's Python: how a ROCm build of torch would compile the extensions of a script.

Its argument is a folder with request.json, which gets reply.json. It starts in the script's folder.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import re
import runpy
import shlex
import sys
import sysconfig
import traceback
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from .loads import Loads
from .messages import Extensions, Failure, Group, SetupReply, SetupRequest
from .watch import Watch

GPU_SUFFIXES = (".cu", ".cuh", ".hip")
CXX_SUFFIXES = (".cpp", ".cc", ".cxx")
_CALLS_SETUP = re.compile(rb"\bext_modules\b")
Listed = dict[str, list[str]]
"""The name of each extension, with all its sources."""


class Captured(BaseException):
    """Ends a step once its arguments are known. A script's `except Exception` lets it through."""


def capture(*_: Any, **arguments: Any) -> None:
    raise Captured(arguments)


def pose_as_rocm(torch: Any, request: SetupRequest, watch: Watch) -> None:
    """Make torch answer as its ROCm build does on a machine with one GPU of the arch."""
    if not torch.version.hip:
        torch.version.hip = torch.version.rocm = request["rocm_version"]
        torch.version.cuda = None
    arch = request["arch"]
    number = arch.partition(":")[0][3:]

    def properties(*_: Any, **__: Any) -> SimpleNamespace:
        watch.may_depend_on_arch = True
        return SimpleNamespace(name=arch, gcnArchName=arch, major=int(number[:-2]), minor=int(number[-2], 16))

    # Before the GPU appears, so that nothing tries to use it while it is imported.
    with mock.patch.object(torch.cuda, "_is_compiled", return_value=True):
        import_module("torch.utils.cpp_extension")
    torch.cuda.is_available = lambda: True
    torch.cuda.device_count = lambda: 1
    torch.cuda.current_device = lambda: 0
    torch.cuda.get_device_properties = properties
    torch.cuda.get_arch_list = lambda: [properties().gcnArchName]


def leave_sources_untranslated(builder: Any) -> None:
    """CUDAExtension would hipify every file now. rocmenv does it later, for those that have changed."""
    hipify = import_module("torch.utils.hipify.hipify_python")
    original = builder.CUDAExtension

    def extension(*arguments: Any, **keywords: Any) -> Any:
        with mock.patch.object(hipify, "hipify", return_value={}):
            return original(*arguments, **keywords)

    builder.CUDAExtension = extension


def setup_arguments(script: Path) -> dict[str, Any]:
    """Run it as far as its call of setup(), which is where a download or a build would start."""
    for name in ("setuptools", "distutils.core"):
        vars(import_module(name))["setup"] = capture
    sys.argv = [script.name, "build_ext"]
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Captured as call:
        return dict(call.args[0])
    return {}


def hip_sources(sources: list[str]) -> dict[str, list[str]]:
    """By the prefix of torch's name for their flags. A setup.py may have hipcc compile its C++ too."""
    is_all_hip = os.path.basename(os.environ.get("CXX", "").partition(" ")[0]) == "hipcc"
    suffixes = {"cuda_": GPU_SUFFIXES, "": CXX_SUFFIXES if is_all_hip else ()}
    groups = {
        prefix: sorted(os.path.abspath(s) for s in sources if s.endswith(ends))
        for prefix, ends in suffixes.items()
    }
    return {prefix: sources for prefix, sources in groups.items() if sources}


def compile_calls(builder: Any, build_ext: Any, extensions: list[Any], scratch: Path) -> list[dict[str, Any]]:
    """What the command `build_ext` would have Ninja compile, for each extension. Nothing is built."""
    calls: list[dict[str, Any]] = []

    def note(**arguments: Any) -> None:
        calls.append(arguments)
        command.compiler.link_shared_object = mock.Mock()
        if len(calls) == len(extensions):
            raise Captured

    builder.is_ninja_available = lambda: True
    builder._write_ninja_file_and_compile_objects = note
    command = build_ext(import_module("setuptools").Distribution({"ext_modules": extensions}))
    if not isinstance(command, builder.BuildExtension):
        raise RuntimeError(
            "its build_ext is not derived from torch's, so give the build as a `capture` target"
        )
    command._check_abi = lambda: ("c++", "0")
    command.build_temp = command.build_lib = str(scratch / "build")
    command.force = command.use_ninja = True
    command.ensure_finalized()
    command.parallel = None
    with contextlib.suppress(Captured):
        command.run()
    return calls


def flags_in(call: dict[str, Any], prefix: str) -> list[str]:
    return shlex.split(" ".join([*call[f"{prefix}cflags"], *call[f"{prefix}post_cflags"]]))


def read(request: SetupRequest, scratch: Path, watch: Watch) -> Extensions:
    torch = import_module("torch")
    is_rocm = bool(torch.version.hip)
    pose_as_rocm(torch, request, watch)
    builder = import_module("torch.utils.cpp_extension")
    leave_sources_untranslated(builder)
    os.environ.update(request["env"])
    watch.start()
    script = Path(request["script"])
    sys.path.insert(0, str(script.parent))
    if script.name == "setup.py" or _CALLS_SETUP.search(script.read_bytes()):
        listed, compiles = of_setup(builder, script, scratch)
    else:
        listed, compiles = of_loads(Loads(builder, script, Path(request["top"])), script, scratch)
    folder = torch.__path__[0]
    is_apart = not Path(folder, "include/pybind11").is_dir() and importlib.util.find_spec("pybind11")
    headers = Path(sysconfig.get_path("include"))
    config = headers.parent / (sysconfig.get_config_var("MULTIARCH") or "none") / headers.name
    return Extensions(
        torch=folder,
        is_rocm=is_rocm,
        pybind11=import_module("pybind11").get_include() if is_apart else None,
        python_config=str(config) if config.is_dir() else None,
        groups=compiles,
        sources=listed,
    )


def of_loads(loads: Loads, script: Path, scratch: Path) -> tuple[Listed, list[Group]]:
    sys.argv = [script.name]
    loads.run_script()
    compiles = []
    for call in loads.calls:
        if sources := sorted(source for source in call.sources if source.endswith(GPU_SUFFIXES)):
            flags, defaults = (loads.flags(call, scratch, with_its_own) for with_its_own in (True, False))
            compiles.append(Group(sources=sources, flags=flags, defaults=defaults, hipified=call.hipified))
    return {call.name: call.sources for call in loads.calls}, compiles


def of_setup(builder: Any, script: Path, scratch: Path) -> tuple[Listed, list[Group]]:
    arguments = setup_arguments(script)
    extensions = list(arguments.get("ext_modules") or [])
    listed = {extension.name: list(map(os.path.abspath, extension.sources)) for extension in extensions}
    build_ext = (arguments.get("cmdclass") or {}).get("build_ext", builder.BuildExtension)
    has_gpu_code = any(hip_sources(sources) for sources in listed.values())
    groups = []
    for call in compile_calls(builder, build_ext, extensions, scratch) if has_gpu_code else ():
        for prefix, sources in hip_sources(call["sources"]).items():
            (plain,) = compile_calls(
                builder, builder.BuildExtension, [builder.CUDAExtension("plain", sources)], scratch
            )
            groups.append(
                Group(
                    sources=sources,
                    flags=flags_in(call, prefix),
                    defaults=flags_in(plain, prefix),
                    hipified=None,
                )
            )
    return listed, groups


def describe(error: BaseException, top: str, script: str) -> Failure:
    """The error, at the last line of the project's own that it came through."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [place for place in places if place[0].startswith(top + os.sep) and "-packages" not in place[0]]
    file, line = own[-1] if own else (script, None)
    first_line = str(error).strip().partition("\n")[0]
    module = error.name if isinstance(error, ModuleNotFoundError) else None
    return Failure(error=f"{type(error).__name__}: {first_line}", file=file, line=line, missing_module=module)


def main(arguments: list[str]) -> None:
    scratch = Path(arguments[0])
    request: SetupRequest = json.loads((scratch / "request.json").read_bytes())
    watch, extensions, failure = Watch(request["top"]), None, None
    try:
        if importlib.util.find_spec("torch"):
            extensions = read(request, scratch, watch)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        failure = describe(error, request["top"], request["script"])
    reply = SetupReply(
        extensions=extensions,
        failure=failure,
        variables=watch.variables,
        may_depend_on_arch=watch.may_depend_on_arch,
    )
    (scratch / "reply.json").write_text(json.dumps(reply))
