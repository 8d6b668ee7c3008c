"""A launch size that the host pass works out from another constant than the kernel sees."""

import re
from collections.abc import Iterator

from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.findings import wording
from rocmenv.sources import constants
from rocmenv.sources.constants import NAME, Definitions
from rocmenv.sources.preprocessor.expression import number

_LAUNCH = re.compile(r"<<<([^;]{1,400}?)>>>|\bhipLaunchKernelGGL\s*\([^;,]{1,300},([^;]{1,200})")
_ARCH_MACRO = re.compile(r"__(?:GFX|gfx)\d|__AMDGCN_WAVEFRONT_SIZE")
_MOST_NAMES = 200


def find(texts: Texts) -> Iterator[Note]:
    launching = [
        path for path, code in texts.written.items() if "<<<" in code or "hipLaunchKernelGGL" in code
    ]
    if not launching:
        return
    written = constants.definitions(texts.written.values())
    by_arch = constants.definitions(code for code in texts.written.values() if _ARCH_MACRO.search(code))
    suspects = {name for name, values in by_arch.items() if len(values) > 1}
    suspects |= {
        name for name, values in written.items() if {32, 64} <= {number(v.strip("()")) for v in values}
    }
    if not any(names & suspects for path in launching for _, names in _sizes(texts.written[path], written)):
        return
    on_host, on_gpu = (constants.definitions(side.values()) for side in (texts.on_host, texts.on_gpu))
    differing = {name for name in suspects if _differs(name, on_host, on_gpu)}
    for path in launching:
        code = texts.on_host.get(path, "")
        for offset, names in _sizes(code, on_host):
            if name := min(names & differing, default=None):
                values = ["/".join(sorted(side[name])) for side in (on_host, on_gpu)]
                message = (
                    f"the launch size uses {name}, which is {values[0]} in the host pass and {values[1]} in "
                    "the kernel: the host pass has no arch macros"
                )
                said = wording.wave_size(message)._replace(
                    fix="in host code, take the wave size from hipDeviceProp_t's warpSize"
                )
                yield texts.note(said, path, line_at(code, offset))


def _differs(name: str, on_host: Definitions, on_gpu: Definitions) -> bool:
    """A name with several definitions on one side is local to functions, which we cannot tell apart."""
    host, gpu = on_host.get(name, set()), on_gpu.get(name, set())
    return len(host) == len(gpu) == 1 and host != gpu


def _sizes(code: str, known: Definitions) -> Iterator[tuple[int, set[str]]]:
    """Each launch's offset, and the names that its sizes depend on."""
    for launch in _LAUNCH.finditer(code):
        before = code[max(launch.start() - 3000, 0) : launch.start()]
        names = list(dict.fromkeys(NAME.findall(_grid_and_block(launch[1] or launch[2]))))
        for name in names:
            local = re.findall(rf"\b{name}\s*(?:=(?!=)|[({{])([^;]*);", before)[-1:] if name in before else []
            used = NAME.findall(" ".join(set(local) or known.get(name, set())))
            if len(names) < _MOST_NAMES:
                names += [other for other in dict.fromkeys(used) if other not in names]
        yield launch.start(), set(names)


def _grid_and_block(arguments: str) -> str:
    depth = commas = 0
    for index, character in enumerate(arguments):
        if character in "({":
            depth += 1
        elif character in ")}":
            depth -= 1
        elif character == "," and depth == 0:
            commas += 1
        if commas == 2:
            return arguments[:index]
    return arguments
