"""The arguments to try next on a CMake project, from what its last configure step told."""

import re

from rocmenv.gpu import archs
from rocmenv.jobs.init import cmake_files
from rocmenv.jobs.init.cmake_result import Result
from rocmenv.sources.builds import vendor

Arguments = dict[str, str]

COMPILER, FLAGS = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS"
# CMake 4 refuses a project that asks for less than 3.5, and names this way round it.
_FLOOR = "CMAKE_POLICY_VERSION_MINIMUM"
_AMD = re.compile(r"(?i)hip|rocm|amd(gpu)?")
_SELECTOR = re.compile(
    r"(?i)(?!CMAKE_|HIP_|BLA_)(\w+_)?(MODEL|BACKEND|PLATFORM|RUNTIME|DEVICE|GPU|ACCEL\w*|API|VENDOR|LANG(UAGE)?)(_TYPE)?"
)
_FEATURE = re.compile(r"(?i)(?:\w+_)?(?:USE|ENABLE|WITH)_(\w+)")
# In the order in which they are turned on: examples are the least likely to need another library.
_SIDE_PARTS = [re.compile(rf"(?i)(\w+_)?({names})") for names in ("EXAMPLES?|SAMPLES?", "TESTS?|TESTING")]


def after(arguments: Arguments, result: Result) -> list[Arguments]:
    """For one that does not work yet, best first. hipcc comes late, since it makes HIP of any C++."""
    if _FLOOR not in arguments and (floor := re.search(rf"-D{_FLOOR}=([\d.]*\d)", result.complaint)):
        return [{_FLOOR: floor[1]}]
    is_selected = any(
        cmake_files.HIP_OPTION.fullmatch(name) or _AMD.fullmatch(value) for name, value in arguments.items()
    )
    steps = [] if is_selected else _selecting(result)
    if re.search(r"(?i)hip|roc", result.complaint) or not (result.hip or result.complaint):
        steps += _places_of_rocm(result)
    steps += _without(result.sought, result)
    if result.hip or re.search(r"(?i)arch|gfx|gpu", result.complaint):
        steps += _arch_settings(result)
    is_for_the_compiler = re.search(r"(?i)hip|rocm|clang|cxx_compiler|c\+\+ compiler", result.complaint)
    if not result.hip and (is_for_the_compiler or not result.lacks_something):
        steps.append({COMPILER: "hipcc"})
    if not all(entry.archs for entry in result.hip):
        steps.append({FLAGS: "--offload-arch={arch}"})
    if not (result.complaint or any(part.fullmatch(name) for part in _SIDE_PARTS for name in arguments)):
        # A library of headers has its kernels compiled only by its examples or tests.
        groups = (list(filter(part.fullmatch, result.switches(on=False))) for part in _SIDE_PARTS)
        steps += [{min(names, key=len): "ON"} for names in groups if names]
    return [step for step in steps if arguments.keys().isdisjoint(step)]


def improving(arguments: Arguments, result: Result) -> list[Arguments]:
    """For one that compiles HIP. hipcc is second, as it makes HIP of the plain C++ too."""
    steps = [{COMPILER: name} for name in ("amdclang++", "hipcc") if result.needs_clang]
    steps += _places_of_rocm(result)[:1] if result.uses_usual_install else []
    # The back end may be off, and what was compiled only an example beside it.
    steps += [] if arguments else _selecting(result)[:1]
    return [step for step in steps if arguments.keys().isdisjoint(step)]


def _selecting(result: Result) -> list[Arguments]:
    """The ways to select HIP: by the commands that CMake ran, then by its cache and its errors."""
    steps = [cmake_files.switches(result.calls)]
    steps += [
        {name: "ON"}
        for name in sorted(result.switches(on=False), key=len)
        if cmake_files.HIP_OPTION.fullmatch(name)
    ]
    steps += [
        {name: value} for name in result.texts for value in filter(_AMD.fullmatch, result.choices(name))
    ]
    # A variable that has no default is in no cache, but the error names it, or the files test it.
    tested = [
        word.strip("${}") for command, words in result.calls if command in ("if", "elseif") for word in words
    ]
    names = dict.fromkeys([*re.findall(r"\b[A-Z]\w*[A-Z]\b", result.complaint), *result.texts, *tested])
    selectors = [
        name
        for name in names
        if _SELECTOR.fullmatch(name) and name.isupper() and vendor.of(name) is not False
    ]
    values = dict.fromkeys(
        filter(_AMD.fullmatch, [*tested, *(word for _, words in result.calls for word in words)])
    )
    steps += [{name: value} for name in selectors[:2] for value in list(values)[:2]]
    # The shell has no nvcc.
    no_cuda = {name: "OFF" for name in result.switches(on=True) if cmake_files.CUDA_OPTION.fullmatch(name)}
    return [step | no_cuda for step in steps if step]


def _places_of_rocm(result: Result) -> list[Arguments]:
    """The variables that name the usual install, which is absent or another ROCm."""
    places = {}
    for name, setting in result.cache.items():
        usual = re.fullmatch(r"/opt/rocm[\w.-]*(/[\w/]*)?", setting.value)
        if usual and setting.kind in ("PATH", "STRING") and name != "CMAKE_INSTALL_PREFIX":
            places[name] = "{rocm}" + (usual[1] or "").removesuffix("/hip")
    steps = [places] if places else []
    if re.search(r'(?i)Unknown CMake command "hip_|FindHIP\.cmake', result.log):
        steps.append({"CMAKE_MODULE_PATH": "{rocm}/lib/cmake/hip"})
    return steps


def _without(libraries: list[str], result: Result) -> list[Arguments]:
    """Turn off the option for a library that CMake cannot find, and that the shell could not gain."""
    for library in map(str.upper, libraries):
        for name in result.switches(on=True):
            feature = _FEATURE.fullmatch(name.upper())
            if feature and library.endswith(feature[1]) and not cmake_files.HIP_OPTION.fullmatch(name):
                return [{name: "OFF"}]
    return []


def _arch_settings(result: Result) -> list[Arguments]:
    """The project's own variables for the arch: one that holds it, or an option for each."""
    used = " ".join(word for _, words in result.calls for word in words)
    for name, setting in result.texts.items():
        is_for_amd = re.search(archs.PROCESSOR, f"{setting.value} {setting.help}") or name in result.complaint
        if is_for_amd and cmake_files.is_arch_variable(name) and name in used:
            return [{name: "{arch}"}]
    for name in result.switches():
        if found := re.fullmatch(rf"(?i)(\w*)({archs.PROCESSOR})", name):
            return [{found[1] + ("{ARCH}" if found[2].isupper() else "{arch}"): "ON"}]
    named = filter(cmake_files.is_arch_variable, re.findall(r"\b[A-Z][A-Z\d]*_\w+", result.complaint))
    return [{name: "{arch}"} for name in named if name in used and vendor.of(name) is not False][:1]
