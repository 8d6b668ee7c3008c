"""What `init` does about a library or a module that a build misses."""

from tests.jobs.init.test_left_out import left_out
from tests.jobs.init.test_trial import FLAGS, tried
from tests.support.overlays import fill
from tests.support.sources import bare, target

# It has a HIP compile without the seconds that CMake takes to detect that language.
START = "cmake_minimum_required(VERSION 3.24)\nproject(p CXX)\n"
BUILD = f"""add_custom_command(OUTPUT k.o COMMAND hipcc {FLAGS} -c ${{CMAKE_SOURCE_DIR}}/k.hip -o k.o)
add_custom_target(p ALL DEPENDS k.o)
"""
UNKNOWN = """if(NOT "$ENV{nativeBuildInputs} $ENV{buildInputs}" MATCHES numactl)
  message(FATAL_ERROR "Could NOT find Placement")
endif()
"""


def test_a_package_that_init_does_not_know_is_asked_for_and_then_taken(project, source):
    fill(project.root, {"CMakeLists.txt": START + UNKNOWN + BUILD, "k.hip": '#include "made.h"\n' + bare()})
    run = project.rocmenv("init", "--arch", "gfx1100", "--from", source).succeeded()
    assert ("Could NOT find Placement" in run.stdout, "--package NAME" in run.stdout) == (True, True)
    assert "[[target]]" not in (project.root / "rocmenv.toml").read_text()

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
    assert left_out(shell) == []
    assert '"gpu/*.hip"' in (shell.root / "rocmenv.toml").read_text()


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
    build, sources = left_out(shell)
    assert ("libplace Not Found" in build, sources.startswith("k.hip (init could not run")) == (True, True)
