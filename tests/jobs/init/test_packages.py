"""What `init` does about a library or a module that a build misses."""

from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.needs import Needs
from tests.jobs.init.test_loose import left_out
from tests.jobs.init.test_trial import FLAGS, tried
from tests.support.overlays import fill
from tests.support.sources import bare, target

# It has a HIP compile without the seconds that CMake takes to detect that language.
START = "cmake_minimum_required(VERSION 3.24)\nproject(p CXX)\n"
BUILD = f"""add_custom_command(OUTPUT k.o COMMAND hipcc {FLAGS} -c ${{CMAKE_SOURCE_DIR}}/k.hip -o k.o)
add_custom_target(p ALL DEPENDS k.o)
"""
FETCHES = """include(FetchContent)
FetchContent_Declare(nlohmann_json GIT_REPOSITORY https://example.invalid/nlohmann/json.git)
FetchContent_MakeAvailable(nlohmann_json)
"""
UNKNOWN = """if(NOT "$ENV{nativeBuildInputs} $ENV{buildInputs}" MATCHES numactl)
  message(FATAL_ERROR "Could NOT find Placement")
endif()
"""


def test_a_download_that_fails_is_met_from_nixpkgs(project, source):
    fill(project.root, {"CMakeLists.txt": START + FETCHES + BUILD, "k.hip": bare()})
    _, config = tried(project, "--from", source)
    assert config["packages"] == ["nlohmann_json"]
    assert "-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS" in config["target"][0]["capture"]


def test_a_download_is_known_by_its_repository():
    def missed(error):
        return Result([], "", f"CMake Error at a:9 (b):\n  {error}\n", "").missed()

    url = "https://example.invalid/google/googletest"
    assert missed(f"Failed to clone repository: '{url}.git'") == [Needs(packages=frozenset(["gtest"]))]
    assert missed(f"error: downloading '{url}/archive/v1.zip' failed") == missed(f"Failed to clone {url}")
    assert missed(f"See {url} for help") == []


def test_a_package_that_init_does_not_know_is_asked_for_and_then_taken(project, source):
    fill(project.root, {"CMakeLists.txt": START + UNKNOWN + BUILD, "k.hip": '#include "made.h"\n' + bare()})
    run = project.rocmenv("init", "--arch", "gfx1100", "--from", source).succeeded()
    assert "left out: Placement, which init does not know" in run.stdout
    assert "[[target]]" not in (project.root / "rocmenv.toml").read_text()

    again = project.rocmenv("init", "--package", "numactl", "--json").succeeded()
    assert "--package had no effect" in again.finding("usage")["message"]

    (project.root / "rocmenv.toml").unlink()
    project.write("made.h", "")
    _, config = tried(project, "--package", "numactl")
    assert (config["packages"], "capture" in config["target"][0]) == (["numactl"], True)


def test_a_wrong_package_is_an_error_and_nothing_is_written(project, source):
    fill(project.root, {"k.hip": bare()})
    for name, problem in (("absent", "is not in this nixpkgs"), ('a"b', "is not the name of a package")):
        run = project.rocmenv("init", "--arch", "gfx1100", "--from", source, "--package", name, "--json")
        assert problem in run.json["findings"][0]["message"]
        assert not (project.root / "rocmenv.toml").exists()


def test_an_inner_build_for_the_host_alone_is_no_gap(shell):
    host = "cmake_minimum_required(VERSION 3.21)\nproject(t NONE)\nset(USES hip)\n"
    fill(shell.root, {"k.hip": bare(), "client/CMakeLists.txt": host, "gpu/CMakeLists.txt": host})
    shell.write("gpu/more.hip", bare(name="more"))
    assert left_out(shell) == ["the build in gpu, which gave: 0 HIP compiles"]


def test_a_flag_that_the_compiler_refuses_is_not_taken_for_a_missing_package(shell):
    text = START + 'set(CMAKE_CXX_FLAGS "${P_FLAG}")\nfind_package(Threads REQUIRED)\n'
    fill(shell.root, {"CMakeLists.txt": text})
    shell.configure(rest=target(cmake=".", cmake_args=["-DP_FLAG=-fonly-for-amd"]))
    finding = shell.rocmenv("smoke", "--json").finding("compile-error")
    assert finding["message"].startswith("the project gives the compiler -fonly-for-amd, which it refuses")
    shell.configure(rest=target(cmake="."))
    assert shell.rocmenv("smoke", "--json").codes == ["no-gpu-code"]


def test_with_no_target_the_sources_that_were_dropped_are_still_named(shell):
    stops = 'project(p NONE)\nmessage(FATAL_ERROR "-- ERROR!: libplace Not Found")\nset(USES hip)\n'
    fill(shell.root, {"CMakeLists.txt": START.partition("project")[0] + stops})
    shell.write("k.hip", '#include "place.h"\n' + bare())
    sources, package = left_out(shell)
    assert sources == "k.hip (place.h is not found)"
    assert package.startswith("libplace, which init does not know")


def test_a_part_that_cannot_be_downloaded_is_turned_off(shell):
    fetches = """option(BUILD_WITH_TUNER "" ON)
if(BUILD_WITH_TUNER)
  execute_process(COMMAND git clone https://example.invalid/someone/Tuner.git ${CMAKE_BINARY_DIR}/tuner
    COMMAND_ERROR_IS_FATAL ANY)
endif()
"""
    fill(shell.root, {"CMakeLists.txt": START + fetches + BUILD, "k.hip": bare()})
    _, config = tried(shell)
    assert "-DBUILD_WITH_TUNER=OFF" in config["target"][0]["capture"]


def test_a_package_that_nixpkgs_has_by_the_same_name_is_taken(project, source):
    text = START + UNKNOWN.replace("Placement", "NumaCtl") + BUILD
    fill(project.root, {"CMakeLists.txt": text, "k.hip": bare()})
    _, config = tried(project, "--from", source)
    assert (config["packages"], "capture" in config["target"][0]) == (["numactl"], True)


def test_the_platform_is_given_where_an_error_names_it(shell):
    asks = 'if(NOT HIP_PLATFORM STREQUAL amd)\n  message(FATAL_ERROR "Unexpected HIP_PLATFORM")\nendif()\n'
    fill(shell.root, {"CMakeLists.txt": START + asks + BUILD, "k.hip": bare()})
    _, config = tried(shell)
    assert "-DHIP_PLATFORM=amd" in config["target"][0]["capture"]
