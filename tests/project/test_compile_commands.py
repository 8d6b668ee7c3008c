"""scan reads compile_commands.json with smoke's reader."""

import json

import pytest

from tests.support.sources import target


@pytest.mark.parametrize("place", ["build", "build/compile_commands.json"])
@pytest.mark.parametrize(
    "command", ["hipcc -DFAST -c k.hip", "hipcc @f.rsp -c k.hip", "clang++ -DFAST -c k.hip"]
)
def test_scan_sees_the_flags_of_an_entry(project, place, command):
    project.write("k.hip", "#ifdef FAST\n#include <cuda_runtime.h>\n#endif\n")
    project.write("f.rsp", "-DFAST")
    entry = {"directory": str(project.root), "file": "k.hip", "command": command}
    project.write("build/compile_commands.json", json.dumps([entry]))
    project.configure(rest=target(compile_commands=place))
    assert project.rocmenv("scan", "--json").finding("cuda-header")["severity"] == "error"
