"""After random edits to a project and its environment, each verdict is held to the project's own build."""

import random
import re
import time

import pytest

from tests.support.overlays import fill
from tests.support.sources import BARE_FLAGS, MINI_HIP, target

ARCH = "gfx942"
FLAGS = " ".join(BARE_FLAGS)
FILES = {
    "mini.h": MINI_HIP,
    ".gitignore": "local.h\n*.o\nsize.h\nown\n",
    "local.h": "#define LOCAL 1\n",
    "size.txt": "4",
    "scale.h": "__device__ inline int scaled(int x) { return x * 3; }\n",
    "a.hip": """#include "mini.h"
#include "local.h"
#include "scale.h"
#include "size.h"
#if __has_include("optional.h")
#include "optional.h"
#endif
__attribute__((constant)) int days[] = {31, 28, 31};
__device__ int unreached(int x) { return x + 7; }
__device__ int (*chosen)(int) = unreached;
__global__ void first(int* out) { *out = scaled(days[*out - 1]) + SIZE + LOCAL + FACTOR + TILE; }
""",
    "b.hip": '#include "mini.h"\n// Fills.\n__global__ void second(int* out) { *out = 5; }\n',
}
# Each is a file, a pattern in it, and what may take its place. No file means a variable.
EDITS = [
    ("a.hip", r"\{31, \w+", ["{31, 29", "{31, 30", "{31, absent"]),
    ("a.hip", r"x \+ \w+", ["x + 8", "x + 9"]),
    ("b.hip", r"= \w+;", ["= 6;", "= 7;", "= absent;"]),
    ("b.hip", r"// \w+", ["// Sets", "// Writes"]),
    ("scale.h", r"x \* \w+", ["x * 4", "x * 5", "x * absent"]),
    ("size.txt", r".+", ["8", "16", "absent"]),
    ("BUILD", r"FACTOR=\w+", ["FACTOR=3", "FACTOR=4", "FACTOR=absent"]),
    ("optional.h", r"(?s).*", ["#undef SIZE\n#define SIZE 99\n", "#error optional\n"]),
]
UNTRACKED_EDITS = [("local.h", r"LOCAL \w+", ["LOCAL 2", "LOCAL absent"]), (None, "TILE", ["32", "absent"])]
GENERATE = 'echo "#define SIZE $(cat size.txt)" > size.h; echo "#define TILE ${TILE:-16}" >> size.h'
COMPILE = f"hipcc -O2 {FLAGS} -DFACTOR=2"
CMAKE = f"""cmake_minimum_required(VERSION 3.21)
project(p HIP)
execute_process(COMMAND sh generate.sh WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})
add_library(p OBJECT a.hip b.hip)
target_compile_options(p PRIVATE -O2 {FLAGS} -DFACTOR=2)
"""
MAKE = f"all:\n\tsh generate.sh\n\t{COMPILE} --offload-arch=$(GPU) -c a.hip b.hip\n"
ENTRY = f'{{"directory": ".", "file": "NAME", "command": "{COMPILE} -c NAME"}}'
PREPARED = {"prepare": "sh generate.sh"}
KINDS = {
    "sources": ("rocmenv.toml", None, {"sources": ["*.hip"], "flags": COMPILE.split()[1:], **PREPARED}),
    "capture": ("Makefile", MAKE, {"capture": "make GPU={arch}"}),
    "command": ("Makefile", MAKE, {"command": "make GPU={arch}", "artifacts": ["*.o"]}),
    "cmake": ("CMakeLists.txt", CMAKE, {"cmake": "."}),
    "compile_commands": (
        "compile_commands.json",
        f"[{ENTRY.replace('NAME', 'a.hip')}, {ENTRY.replace('NAME', 'b.hip')}]",
        {"compile_commands": ".", **PREPARED},
    ),
}


class Subject:
    def __init__(self, shell, kind):
        self.shell, (self.build_file, text, keys) = shell, KINDS[kind]
        fill(shell.root, FILES | {"generate.sh": GENERATE} | ({self.build_file: text} if text else {}))
        shell.configure([ARCH], rest=target(**keys))
        shell.commit()

    def edit(self, name, pattern, new):
        if name is None:
            self.shell.env[pattern] = new
            return
        path = self.shell.root / name.replace("BUILD", self.build_file)
        path.write_text(re.sub(pattern, new, path.read_text()) if path.exists() else new)
        time.sleep(0.02)  # A file that is younger is not cached.

    def plain_code(self):
        """What hipcc makes of it, in a copy. None if that fails."""
        factor = re.search(r"FACTOR=\w+", (self.shell.root / self.build_file).read_text())[0]
        hipcc = (
            f"hipcc -O2 {FLAGS} -D{factor} --offload-arch={ARCH} --cuda-device-only -fuse-cuid=none -S -o -"
        )
        script = f"rm -rf ../own; cp -r . ../own; cd ../own; sh generate.sh; {hipcc} a.hip && {hipcc} b.hip"
        run = self.shell.run("sh", "-c", script)
        return None if run.status else run.stdout

    def verdict(self, *options):
        run = self.shell.rocmenv("smoke", "--json", *options)
        findings = [(each["code"], each["file"], each["line"]) for each in run.json["findings"]]
        return run.status, run.statuses, findings


@pytest.mark.parametrize("kind", KINDS)
def test_a_cached_verdict_is_that_of_no_cache_and_of_hipcc(shell, kind):
    subject, chance, statuses = Subject(shell, kind), random.Random(kind), set()
    subject.verdict()
    for name, pattern, values in [*chance.sample(EDITS, k=3), *UNTRACKED_EDITS]:
        for new in (values[-1], values[0]):  # The last may break it, and the first mends that.
            subject.edit(name, pattern, new)
            cached = subject.verdict()
            assert cached == subject.verdict("--no-cache"), (name, new)
            assert (cached[0] == 0) == (subject.plain_code() is not None), (name, new)
            statuses.add(cached[0])
    assert statuses == {0, 1}


@pytest.mark.parametrize("kind", KINDS)
def test_diff_says_identical_only_of_equal_code_and_no_broken_build_passes(shell, kind):
    subject, chance, seen = Subject(shell, kind), random.Random(kind), set()
    before = subject.plain_code()
    for name, pattern, values in [*EDITS, ("b.hip", r"= \w+;", ["= absent;"])]:  # The last always breaks it.
        shell.run("sh", "-c", "git checkout -q . && git clean -qf").succeeded()
        subject.edit(name, pattern, new := chance.choice(values))
        after, run = subject.plain_code(), shell.rocmenv("diff", "--json")
        assert bool(run.json["identical"]) == (after == before), (name, new)
        statuses = {run.status, subject.verdict("--changed", "HEAD")[0], subject.verdict()[0]}
        assert statuses == {int(after is None)}, (name, new)
        seen.add("broken" if after is None else after == before)
    assert seen == {"broken", True, False}
