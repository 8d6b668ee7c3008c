import pytest

from rocmenv.kinds.cmake.custom_commands import hip_sources


@pytest.mark.parametrize(
    ("command", "sources"),
    [
        ("cd /b && /rocm/bin/hipcc -c /s/k.cxx -o k.o", ["/s/k.cxx"]),
        ("cd /b && amdclang++ -x hip -c /s/k.hip", ["/s/k.hip"]),
        ("/bin/cmake -E env A=1 hipcc -c k.cu", ["k.cu"]),
        ("cmake -D verbose=OFF -P /b/lib_generated_k.cpp.o.cmake", ["k.cpp"]),
        ("cd /b && clang-format -i /home/u/hipcc-demo/a.cpp", []),
        ("clang-tidy --extra-arg=--offload-arch=gfx942 k.hip", []),
        ("cmake -DCMAKE_CXX_COMPILER=hipcc -S third/foo.cpp", []),
        ("clang++ -c host.cpp", []),
    ],
)
def test_only_a_call_of_the_compiler_counts(command, sources, tmp_path):
    (tmp_path / "build.ninja").write_text(f"build x: CUSTOM_COMMAND\n  COMMAND = {command}\n")
    assert list(map(str, hip_sources(tmp_path / "build.ninja"))) == sources
