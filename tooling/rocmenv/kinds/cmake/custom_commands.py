"""The HIP compiles among the custom commands of a CMake project, which no compile_commands.json lists."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.project.file_types import CXX_SUFFIXES, GPU_SUFFIXES

_COMMAND = re.compile(r"(?m)^  COMMAND = (.*)")
# hip_add_library calls the compiler from a script, which is named after the source.
_SCRIPT = re.compile(r'-P "?([^"]+_generated_([^"]+)\.o\.cmake)')
_SOURCE_OF_A_SCRIPT = re.compile(r'(?m)^set\(source_file "(.+)"\)')
_COMPILER = re.compile(
    r"(?:\S*(?:cmake -E env|ccache) )?(?:\w+=\S* )*"
    r"(?:\S*/)?(?:hipcc |(?:amd)?clang(?:\+\+)?(?:-\d+)? .*(?:--offload-arch=|-x ?hip\b))"
)


def hip_sources(ninja_file: Path) -> Iterator[Path]:
    """One for each command that compiles HIP."""
    for command in _COMMAND.findall(_text(ninja_file)):
        if script := _SCRIPT.search(command):
            named = _SOURCE_OF_A_SCRIPT.search(_text(ninja_file.parent / script[1]))
            yield Path(os.path.normpath(named[1] if named else script[2]))
            continue
        calls = [call for call in command.split(" && ") if _COMPILER.match(call)]
        words = (word.strip('"') for call in calls for word in call.split())
        if source := next((word for word in words if word.endswith(GPU_SUFFIXES + CXX_SUFFIXES)), None):
            yield Path(source)


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""
