"""The small readers behind smoke, without a compiler."""

import json
import shlex
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.building import commands, schedule
from rocmenv.building.cache import identity
from rocmenv.building.cache.inputs import Files, Trace
from rocmenv.building.prefix.leading import start_of
from rocmenv.building.probes import reference
from rocmenv.project import compile_commands, flags
from tests.support.overlays import fill

TEXT = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=12)
RUNTIME = "#include <hip/hip_runtime.h>\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "\ufeff/* a */ // b\r\n" + RUNTIME + "# include<hip/hip_fp16.h>\nint x;\n#include <vector>",
            ["hip/hip_runtime.h", "hip/hip_fp16.h"],
        ),
        ("#define X\n" + RUNTIME, []),
        ("#if 0\n" + RUNTIME, []),
        ("// continued \\\n" + RUNTIME, []),
        ("/*\n" + RUNTIME + "*/", []),
        ("/* a */ int x; /* b */\n" + RUNTIME, []),
        ('#pragma once\n#include "common.h"\n', ["common.h"]),
    ],
)
def test_leading_includes(source, expected):
    assert [include.name for include in start_of(source.encode()).includes] == expected


def test_portable_flags():
    line = "--offload-arch=gfx906 -DA -o a.o -MD -MT a.o -MF a.d -x hip -c -Xclang -include-pch -Xclang a.pch"
    line += " -Xclang -include -Xclang a.h -mllvm -o -Xarch_gfx906 -O1 --rocm-path=/opt/rocm -Iinc -std=c++20"
    kept = "-DA -Xclang -include -Xclang a.h -mllvm -o -Xarch_gfx906 -O1 -Iinc -std=c++20"
    assert list(flags.portable(line.split())) == kept.split()


def test_both_forms_of_an_entry_give_the_same_flags(tmp_path):
    @settings(max_examples=50)
    @given(
        st.lists(TEXT.map("-DX={}".format), max_size=4),
        st.sampled_from([[], ["ccache"], ["env", "CC=gcc", "sccache"]]),
    )
    def check(defines, launcher):
        (tmp_path / "flags.rsp").write_bytes(shlex.join(defines).encode())
        start = [*launcher, "/opt/rocm/bin/amdclang++"]
        forms = [
            {"arguments": [*start, *defines, "a.hip"]},
            {"command": shlex.join([*start, *defines, "./a.hip"])},
        ]
        forms.append({"arguments": [*start, "@flags.rsp", str(tmp_path / "a.hip")]})
        (tmp_path / "db.json").write_text(
            json.dumps([{"directory": ".", "file": "a.hip"} | form for form in forms])
        )
        assert [entry.words for entry in compile_commands.read(tmp_path / "db.json")] == [defines] * 3

    check()


def test_any_json_is_read_or_refused(tmp_path):
    keys = st.sampled_from(["directory", "file", "command", "arguments"])
    values = (
        st.none()
        | st.integers()
        | st.sampled_from(["a", "'", "", "@loop", "cc @loop"])
        | st.lists(st.none() | TEXT, max_size=2)
    )
    (tmp_path / "loop").write_text("@loop @loop")

    @given(st.lists(st.dictionaries(keys, values), max_size=2) | values)
    def check(data):
        (tmp_path / "db.json").write_text(json.dumps(data))
        try:
            assert len(compile_commands.read(tmp_path / "db.json")) == len(data)
        except UserError as error:
            assert error.code == "target-invalid"

    check()


@settings(max_examples=40)
@given(TEXT | st.sampled_from(["$(echo x)", "a'b\"c", "a b"]))
def test_a_placeholder_stays_text_in_any_quoting(value):
    argv = commands.argv_of(
        """printf '%s|' {rocm}/a "b {rocm}" 'c {rocm}' '${rocm}{other}'""", {"rocm": value}
    )
    assert subprocess.check_output(argv).decode() == f"{value}/a|b {value}|c {value}|${{rocm}}{{other}}|"


def test_a_file_that_changes_during_the_run_is_not_vouched_for(tmp_path):
    header = fill(tmp_path, {"a.h": "1"}) / "a.h"
    trace = Trace([str(header)], [], [])
    time.sleep(0.03)
    files = Files()
    assert files.digests(trace)
    header.write_text("2")
    assert files.digests(trace) is None


@pytest.mark.parametrize("probe", reference.REFERENCES)
def test_the_comparison_with_the_reference(probe):
    values, tolerance = reference.REFERENCES[probe]

    def mismatch(printed):
        return reference.mismatch(probe, "noise\nvalues " + " ".join(map(str, printed)))

    assert mismatch(value * (1 + tolerance / 2) for value in values) is None
    assert "output 255 is" in mismatch([*values[:-1], values[-1] * (1 + 3 * tolerance)])
    assert "256 of 256 outputs unwritten" in mismatch(["-nan"] * len(values))
    assert "256 of 256 outputs off" in mismatch([0] * len(values))
    assert "255 values" in mismatch(values[1:])
    assert "0 values" in mismatch(["junk"])


@pytest.mark.parametrize(
    "files",
    [
        {"proc/meminfo": "MemAvailable: 1500000 kB"},
        {"sys/fs/cgroup/memory.max": "1000"},
        {"sys/fs/cgroup/cpu.max": "50000 100000"},
    ],
)
def test_jobs_are_limited_by_memory_and_quota(tmp_path, monkeypatch, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    fill(tmp_path, {"sys/fs/cgroup/cpu.max": "max 100000", "proc/meminfo": "MemAvailable: 99000000 kB"})
    assert schedule.default_jobs(tmp_path) == 9
    assert schedule.default_jobs(fill(tmp_path, files)) == 1


def test_the_cache_key_covers_the_engine_and_fails_without_it(tmp_path, monkeypatch):
    for name in ("building", "kinds", "binaries", "gpu"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.py").write_text("")
    monkeypatch.setattr(identity, "PACKAGE", tmp_path)
    digests = {identity.own_source()}
    for name in ("building", "kinds", "binaries", "gpu"):
        (tmp_path / name / "a.py").write_text(name)
        digests.add(identity.own_source())
    assert len(digests) == 5
    (tmp_path / "binaries/a.py").unlink()
    with pytest.raises(FileNotFoundError):
        identity.own_source()
