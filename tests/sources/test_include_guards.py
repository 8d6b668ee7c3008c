import pytest

from rocmenv.sources.include_guards import collisions
from tests.support.project import CASES


@pytest.fixture
def pair(tmp_path):
    def write(first, second):
        paths = [tmp_path / "a.h", tmp_path / "b.h"]
        for path, text in zip(paths, (first, second), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return paths

    return write


def test_a_fork_collides_with_upstream():
    (finding,) = collisions(sorted((CASES / "headers").rglob("*.hpp")))
    assert (finding.code, finding.severity, finding.line) == ("guard-collision", "error", 1)
    assert finding.file.endswith("fork/status.hpp")
    assert finding.also[0].endswith("upstream/status.hpp:1")
    assert "LIB_STATUS_H_" in finding.message


@pytest.mark.parametrize(
    "form",
    [
        "/* licence\n#if 0 */\n#ifndef G\n#define G\nint @;\n#endif // G\n",
        "#if !defined(G)\n#define G 1\nint @;\n#endif",
        "#pragma once\n#include <x>\n  #  ifndef G\n  #  define G\n#if A\nint @;\n#else\n#endif\n#endif\n",
        "#ifndef G\n#define G\n#define SIZE_@ 1\n#endif\n",
        "#ifndef NOMINMAX\n#define NOMINMAX\n#endif\n#ifndef G\n#define G\nint @;\n#endif\n",
        "#ifndef G_H\n#define G_H\nint @;\n#endif\n#ifdef G_IMPLEMENTATION\nint body;\n#endif\n",
        "\ufeff#ifndef G\r\n#define G\r\nint @;\r\n#endif\r\n",
    ],
)
def test_guards_as_people_write_them(pair, form):
    assert len(collisions(pair(form.replace("@", "a"), form.replace("@", "b")))) == 1


@pytest.mark.parametrize(
    "form",
    [
        "#ifndef X\n#define X 1\n#endif\nint @;\n",
        "#pragma once\n#define @\n#ifndef X\n#define X 1\n#endif\n",
        "#ifndef X\n#define X 64\nint @;\n#endif\n",
        "#ifndef X\n#define X\nint one;\n#else\nint @;\n#endif\n",
        "#ifndef X\n#define Y\nint @;\n#endif\n",
        "#ifndef NOMINMAX\n#define NOMINMAX\n#include <windows.h>\n#endif\nint @;\n",
        "#ifndef X\n#define X\nint @;\n",
    ],
)
def test_defaults_and_other_conditions_are_no_guards(pair, form):
    assert collisions(pair(form.replace("@", "a"), form.replace("@", "b"))) == []


def test_copies_and_links_do_not_collide(pair, tmp_path):
    text = '#ifndef G\n#define G\nauto name = "one";\n#endif\n'
    (tmp_path / "link.h").symlink_to("a.h")
    assert collisions([*pair(text, text), tmp_path / "link.h", tmp_path / "gone.h"]) == []
    assert collisions(pair(text, b"// \xa9 2025\r\n" + text.encode())) == []
    assert collisions(pair(text, text.replace("one", "two"))) != []
