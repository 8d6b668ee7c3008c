"""The arguments to try next on a CMake project, from what its last configure step told."""

import re

from rocmenv.gpu import archs, catalogue
from rocmenv.jobs.init import cmake_files
from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.needs import is_for_a_library
from rocmenv.sources.builds import vendor

Arguments = dict[str, str]
COMPILER, FLAGS = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS"

# CMake 4 refuses a project that asks for less than 3.5, and names this way round it.
_FLOOR = "CMAKE_POLICY_VERSION_MINIMUM"
# rocm-cmake's package was renamed from ROCM. A project that finds the new name may still test the old.
_OLD_NAME = "ROCM_FOUND"
_AMD = re.compile(r"(?i)hip|rocm|amd(gpu)?")
_AMD_VALUE = re.compile(r"(?i)(\w+_)?(hip|rocm|amd(gpu)?)")
_SELECTOR = re.compile(
    r"(?i)(?!CMAKE_|HIP_|BLA_)(\w+_)?(MODEL|BACKEND|PLATFORM|RUNTIME|DEVICE|GPU|ACCEL\w*|API|VENDOR|LANG(UAGE)?)(_TYPE)?"
)
_COMPARED = re.compile(r'(\w+)\}?"?\s+STREQUAL\s+"?((?i:hip|rocm))["\s)]')
_FEATURE = re.compile(r"(?i)(?:\w+_)?(?:USE|ENABLE|WITH)_(\w+)")
_PATH_OF_A_LIBRARY = re.compile(r"(?:\w+_)?([A-Za-z0-9]+)_(?:LIBRAR(?:Y|IES)|INCLUDE_DIRS?|ROOT|DIR)")
_ANY_GPU = re.compile(r"(?i)(\w+_)?(GPU|ACCEL|DEVICE|OFFLOAD)(_SUPPORT)?")
_PLACE_OF_ROCM = re.compile(r"\$\{(ROCM_(?:PATH|ROOT|DIR|HOME|PREFIX)|HIP_(?:PATH|ROOT_DIR))\}")
_NUMBERED = re.compile(r"(?i)(\d+)\s*[-=:]\s*(?:hip|rocm)\b|\b(?:hip|rocm)\s*[=(]\s*(\d+)")
# In the order in which they are turned on: examples are the least likely to need another library.
_SIDE_PARTS = [
    re.compile(rf"(?i)(\w+_)?({names})")
    for names in (
        "EXAMPLES?|SAMPLES?",
        "TESTS?|TESTING",
        "BENCH(MARKS?)?",
        "DOCS?|DOCUMENTATION|FORTRAN|PYTHON|BINDINGS?|WRAPPERS?",
    )
]


def after(arguments: Arguments, result: Result, text: str) -> list[Arguments]:
    """Best first. `text` is that of the CMake files. hipcc comes late, since it makes HIP of any C++."""
    is_selected = any(_selects_hip(name, value, result) for name, value in arguments.items())
    if _FLOOR not in arguments and (floor := re.search(rf"-D{_FLOOR}=([\d.]*\d)", result.complaint)):
        return [{_FLOOR: floor[1]}]
    if _OLD_NAME not in arguments and _fetches_what_it_has(result, text):
        return [{_OLD_NAME: "ON"}]
    steps = []
    if not (is_selected or result.hip):
        steps += _offered(result)
    if "HIP_PLATFORM" in result.complaint:
        steps.append({"HIP_PLATFORM": "amd"})
    if re.search(r"(?i)hip|roc", result.complaint) or not (result.hip or result.error):
        steps += places_of_rocm(result, text)
    if '"OFF/' in result.complaint:
        steps += _for_unset_folders(arguments, result, text)
    if result.error:
        steps += _without([*result.sought, *result.download], result) or _without_side_parts(result)
        steps += _named_in_the_error(result)
    if any(map(catalogue.other_package_of, result.download)) and "FetchContent_MakeAvailable" in text:
        steps.append({"FETCHCONTENT_TRY_FIND_PACKAGE_MODE": "ALWAYS"})
    if not (is_selected or result.hip):
        steps += _guessed(result, text)
    if result.hip or re.search(r"(?i)arch|gfx|gpu", result.complaint):
        steps += _arch_settings(result, text)
    if not (result.hip or result.error) or (is_selected and "hip::" in result.complaint):
        switches = [*result.switches(on=False), *_undeclared(result, text)]
        steps += [{name: "ON"} for name in switches if _ANY_GPU.fullmatch(name)][:1]
    is_for_the_compiler = re.search(r"(?i)hip|rocm|clang|cxx_compiler|c\+\+ compiler", result.complaint)
    refuses_a_flag = "which it refuses" in (result.error or "")
    if not result.hip and (is_for_the_compiler or refuses_a_flag or not result.lacks_something):
        steps.append({COMPILER: "hipcc"})
    if not all(entry.archs for entry in result.hip):
        steps.append({FLAGS: "--offload-arch={arch}"})
    if not result.error:
        steps += _with_side_parts(result)
    if not (is_selected or result.hip):
        steps += _named_after_a_library(result)
    return [step for step in steps if arguments.keys().isdisjoint(step)]


def can_do_without(result: Result) -> bool:
    """Whether an option turns off what the configure step misses."""
    return bool(_without(result.sought, result))


def _fetches_what_it_has(result: Result, text: str) -> bool:
    is_there = "ROCmCMakeBuildTools" in result.packages(found=True)
    return is_there and "rocm-cmake" in result.complaint and _OLD_NAME in text


def _selects_hip(name: str, value: str, result: Result) -> bool:
    is_option = bool(cmake_files.HIP_OPTION.fullmatch(name) or is_for_a_library(name))
    is_option = is_option and cmake_files.is_on(value)
    return is_option or bool(_AMD_VALUE.fullmatch(value)) or value == _value_for_hip(name, result)


def _no_cuda(result: Result) -> Arguments:
    return {name: "OFF" for name in result.switches(on=True) if cmake_files.CUDA_OPTION.fullmatch(name)}


def _offered(result: Result) -> list[Arguments]:
    """The ways to select HIP that the cache shows."""
    options = [name for name in result.switches(on=False) if cmake_files.HIP_OPTION.fullmatch(name)]
    steps = [{name: "ON"} for name in sorted(options, key=len)]
    for name, setting in result.texts.items():
        value = _value_for_hip(name, result)
        # A project may have CUDA in its own name, and so in that of each variable.
        if value and value != setting.value and (result.choices(name) or vendor.of(name) is not False):
            steps.append({name: value})
    return [step | _no_cuda(result) for step in steps]


def _undeclared(result: Result, text: str) -> list[str]:
    """The switches that the files test, and that no option() puts in the cache."""
    tested = re.findall(r"(?i:if)\s*\(\s*(?:\$\{)?(\w+)\}?\s*\)", text)
    switches = [name for name in tested if _FEATURE.fullmatch(name) or name.upper().endswith("_GPU")]
    return [name for name in switches if name not in result.cache]


def _named_after_a_library(result: Result) -> list[Arguments]:
    """Such as P_HIPBLAS, in a project whose GPU back end began with that library."""
    names = [name for name in result.switches(on=False) if is_for_a_library(name)]
    return [{name: "ON"} | _no_cuda(result) for name in sorted(names, key=len)[:2]]


def _value_for_hip(name: str, result: Result) -> str | None:
    """Of a STRING entry, by its list of choices or by its help text."""
    if name not in result.texts or name.startswith(("CMAKE_", "HIP_")):
        return None
    help = result.texts[name].help
    if listed := list(filter(_AMD_VALUE.fullmatch, result.choices(name))):
        return listed[0]
    if numbered := _NUMBERED.search(help):
        return numbered[1] or numbered[2]
    words = list(filter(_AMD.fullmatch, re.findall(r"\w+", help)))
    return words[0] if words and _SELECTOR.fullmatch(name) else None


def _guessed(result: Result, text: str) -> list[Arguments]:
    """A variable that has no default is in no cache, but the error names it, or the files test it."""
    named = re.findall(r"\b[A-Z]\w*[A-Z]\b", result.complaint)
    tested = re.findall(r"(?i:if)\s*\(\s*NOT\s+(?:DEFINED\s+)?(\w+)\s*\)", text)
    names = dict.fromkeys([*named, *(name for name in result.texts if not result.choices(name)), *tested])
    selectors = [name for name in names if _SELECTOR.fullmatch(name) and vendor.of(name) is not False]
    values = dict.fromkeys(re.findall(r'(?i)(?<=[\s(";])(?:hip|rocm|amd)(?=[\s)";])', text))
    # The values may be named after the variable, as BACKEND_HIP is.
    steps = [
        {name: own[0]} for name in selectors if (own := re.search(rf"\b{name}_(HIP|ROCM)\b(?!\s*\}})", text))
    ]
    compared = [(name, value) for name, value in _COMPARED.findall(text) if name.isupper()]
    steps += [{name: value} for name, value in dict.fromkeys(compared) if _SELECTOR.fullmatch(name)][:2]
    steps += [{name: value} for name in selectors[:2] for value in list(values)[:2]]
    return [step | _no_cuda(result) for step in steps]


def places_of_rocm(result: Result, text: str) -> list[Arguments]:
    """The variables for ROCm's folder, where they are unset or name the usual install."""
    # One that is declared with option() has OFF for its folder.
    unset = (n for n in _PLACE_OF_ROCM.findall(text) if n not in result.cache or n in result.switches())
    places = dict.fromkeys(unset, "{rocm}")
    for name, setting in result.cache.items():
        usual = re.fullmatch(r"/opt/rocm[\w.-]*(/[\w/]*)?", setting.value)
        if usual and setting.kind in ("PATH", "STRING") and name != "CMAKE_INSTALL_PREFIX":
            places[name] = "{rocm}" + (usual[1] or "").removesuffix("/hip")
    steps = [places] if places else []
    if re.search(r'(?i)Unknown CMake command "hip_|FindHIP\.cmake', result.log):
        steps.append({"CMAKE_MODULE_PATH": "{rocm}/lib/cmake/hip"})
    return steps


def _for_unset_folders(arguments: Arguments, result: Result, text: str) -> list[Arguments]:
    """option() gives OFF to a folder that the user does not name. The shell finds its libraries anyway."""
    names = [name for name in result.switches(on=False) if f"${{{name}}}/" in text and name not in arguments]
    step = {name: "{rocm}" if name in _PLACE_OF_ROCM.findall(text) else "" for name in names}
    return [step] if step else []


def _without(libraries: list[str], result: Result) -> list[Arguments]:
    """Turn off the option for a library that CMake cannot find, and that the shell could not gain."""
    for library in map(str.upper, libraries):
        for name in result.switches(on=True):
            feature = _FEATURE.fullmatch(name.upper())
            if feature:
                is_for_it = library.endswith(feature[1]) or feature[1] == f"{library}LIB"
            else:
                is_for_it = name.upper().partition("_")[2] == library
            if is_for_it and not cmake_files.HIP_OPTION.fullmatch(name) and not _ANY_GPU.fullmatch(name):
                return [{name: "OFF"}]
    return []


def _named_in_the_error(result: Result) -> list[Arguments]:
    """An error that names an option most often asks for its other value. Turning off comes first."""
    words = dict.fromkeys(re.findall(r"(?:-D)?(\w+)", result.complaint))
    on, off = result.switches(on=True), result.switches(on=False)
    steps = [{name: "OFF"} for name in words if name in on and not cmake_files.HIP_OPTION.fullmatch(name)]
    # An error that asks for a library's path is met by doing without the library.
    paths = list(filter(None, map(_PATH_OF_A_LIBRARY.fullmatch, words)))
    steps += [step for path in paths for step in _without([path[1]], result)]
    off = [name for name in off if not _PATH_OF_A_LIBRARY.fullmatch(name)]
    steps += [{name: "ON"} for name in words if name in off and vendor.of(name) is not False]
    return steps[:3]


def _without_side_parts(result: Result) -> list[Arguments]:
    """Tests, examples and bindings are what most often needs a download, or another library."""
    if not result.lacks_something or re.search(r"(?i)nvcc|cudatoolkit", result.complaint):
        return []
    names = [name for name in result.switches(on=True) if any(part.fullmatch(name) for part in _SIDE_PARTS)]
    # The examples stay if they can, as they may hold the only kernels.
    others = [name for name in names if not _SIDE_PARTS[0].fullmatch(name)]
    return [dict.fromkeys(group, "OFF") for group in (others, names) if group]


def _with_side_parts(result: Result) -> list[Arguments]:
    """A library of headers has its kernels compiled only by its examples, tests and benchmarks."""
    groups = (list(filter(part.fullmatch, result.switches(on=False))) for part in _SIDE_PARTS[:3])
    return [{min(names, key=len): "ON"} for names in groups if names]


def _arch_settings(result: Result, text: str) -> list[Arguments]:
    """The project's own variables for the arch: one that holds it, or an option for each."""
    for name, setting in result.texts.items():
        is_for_amd = re.search(archs.PROCESSOR, f"{setting.value} {setting.help}") or name in result.complaint
        if is_for_amd and cmake_files.is_arch_variable(name) and name in text:
            return [{name: "{arch}"}]
    for name in result.switches():
        if found := re.fullmatch(rf"(?i)(\w*)({archs.PROCESSOR})", name):
            return [{found[1] + ("{ARCH}" if found[2].isupper() else "{arch}"): "ON"}]
    named = filter(cmake_files.is_arch_variable, re.findall(r"\b[A-Z][A-Z\d]*_\w+", result.complaint))
    return [{name: "{arch}"} for name in named if name in text and vendor.of(name) is not False][:1]
