"""What is read, what is left out, and what is silenced."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.sources import c_text

PTX = 'asm("bar.sync 0;");'


def test_gitignore_at_every_level(found):
    ignores = {".gitignore": "out/\n*.gen.hip\n\\\n[z-a]\n", "src/.gitignore": "/local.hip\n!keep.gen.hip\n"}
    names = [
        "out/a.hip",
        "a.gen.hip",
        "src/local.hip",
        "src/keep.gen.hip",
        "src/in/local.hip",
        "b/a.hip",
        "mine.hip",
    ]
    others = {"b/CMakeCache.txt": "", ".git/info/exclude": "mine.hip"}
    kept = ["error ptx-asm src/in/local.hip:1", "error ptx-asm src/keep.gen.hip:1"]
    assert found(ignores | others | dict.fromkeys(names, PTX)) == found({}, "src") == kept
    assert found({}, "out") == found({}, "out/a.hip") == ["error ptx-asm out/a.hip:1"]


@pytest.mark.parametrize(
    "glob", ["third", "src/third/", "./src/third/*", "**/third/**", "*.gen.hip", "@/src/third"]
)
def test_exclude(scan, project, glob):
    files = {"src/third/a.gen.hip": f"#include <rocfft/rocfft.h>\n{PTX}", "src/a.hip": PTX}
    report = scan(files, exclude=[glob.replace("@", str(project.root))])
    assert ([f.file for f in report.findings], report.components) == (["src/a.hip"], {})


def test_an_ignored_header_is_silent_but_still_defines_macros(found):
    files = {"third/a.h": f"#define FAST 1\n{PTX}", "a.hip": f'#include "third/a.h"\n#if FAST\n{PTX}\n#endif'}
    assert found(files | {".rocmenvignore": "third/\n", ".gitignore": ".*"}) == ["error ptx-asm a.hip:3"]


def test_comments(scan):
    lines = [
        f"{PTX} // rocmenv: ignore[ptx-asm]",
        PTX,
        "/* rocmenv: ignore[wave-size, ptx-asm] it is never launched */",
        PTX,
        f"{PTX} // rocmenv: ignore",
        f"{PTX} // rocmenv: ignore[warp-mask]",
    ]
    report = scan({"a.hip": "\n".join(lines), "CMakeLists.txt": "set(A /opt/rocm) # rocmenv: ignore"})
    assert ([f.line for f in report.findings], report.silenced) == ([2, 6], 4)


def test_a_baseline_survives_line_shifts_but_hides_nothing_new(scan, found, project, monkeypatch):
    baseline = project.root / "baseline.json"
    assert scan({"src/a.hip": PTX}, write_baseline=baseline).silenced == 1
    assert json.loads(baseline.read_text())["format"] == 1
    monkeypatch.chdir("src")
    assert found({"src/a.hip": f"\n\n   {PTX}"}, baseline=baseline) == []
    more = {"src/a.hip": f'asm("trap;");\n{PTX}\n{PTX}', "src/b.hip": PTX}
    assert found(more, baseline=baseline) == [
        f"error ptx-asm {at}" for at in ("a.hip:1", "a.hip:3", "b.hip:1")
    ]


@pytest.mark.parametrize(
    "text", [None, "", "[]", '{"format": 2}', '{"format": 1, "findings": [{"code": []}]}']
)
def test_a_bad_baseline(scan, text):
    with pytest.raises(UserError, match="the baseline"):
        scan({} if text is None else {"b.json": text}, baseline=Path("b.json"))


def test_files_as_they_come(found, project):
    (project.root / "loop").symlink_to(".")
    (project.root / "self.hip").symlink_to("self.hip")
    (project.root / "link.hip").symlink_to("latin.hip")
    os.mkfifo(project.root / "pipe.hip")
    os.truncate(project.write("huge.h", ""), c_text.MAX_BYTES + 1)
    files = {
        "latin.hip": f'// é\r\n#include "pipe.hip"\r\n{PTX}\r\n'.encode("latin-1"),
        "bom.hip": f"\ufeff#if 0\n{PTX}\n#endif",
        "binary.hip": b"\x7fELF\0" + PTX.encode(),
        "old.py": 'print "#include <a.h>"',
    }
    skipped = [f"info file-skipped {name}" for name in ("binary.hip", "huge.h", "old.py")]
    assert found(files) == ["error ptx-asm latin.hip:3", *skipped]


PIECES = [
    *"\n\n\n\"'(){}<>;,=#\\ ",
    *(
        "#if ",
        "#else",
        "#endif",
        "#define ",
        '#include "',
        "a.hip",
        "/*",
        "asm(",
        "__any_sync(",
        "warpSize",
        "mask",
    ),
    *(
        "constexpr ",
        "__builtin_amdgcn_mfma_f32(",
        "{% if ",
        "%}",
        "if(",
        "set(",
        "file(GLOB a ",
        "/opt/rocm",
        "${a}",
    ),
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_findings_that_lie_within_it(scan, text):
    report = scan(dict.fromkeys(["a.hip", "a.hip.jinja", "CMakeLists.txt", "Makefile", ".gitignore"], text))
    assert all(1 <= finding.line <= text.count("\n") + 1 for finding in report.findings)
