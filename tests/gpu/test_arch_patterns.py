"""A misspelt arch pattern, or an empty --arch, is an error and never a silent default."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rocmenv.gpu import archs
from tests.support.project import CHECKOUT
from tests.support.sources import target


@pytest.mark.parametrize("pattern", ["gxf12*", "!gxf1200", "!gfx120", "rdna?", "gfxx*"])
@pytest.mark.parametrize("key", ["archs", "allow_empty"])
def test_a_misspelt_pattern_is_refused_at_its_line(project, key, pattern):
    project.write("k.hip", "")
    value = [pattern] if key == "archs" else {"stub": [pattern]}
    project.configure(["gfx1200"], rest=target(sources="k.hip", **{key: value}))
    run = project.rocmenv("scan", "--json")
    assert (run.status, run.finding("arch-unknown")["line"]) == (2, 6)


@pytest.mark.parametrize(
    "pattern", ["gfx12*", "!gfx1200", "*", "*-generic", "gfx13*", "gfx90a:xnack?", "!GFX9*"]
)
def test_a_sound_pattern_is_kept(pattern):
    assert archs.parse_patterns([pattern]) == [pattern.lower()]


@pytest.mark.parametrize("command", ["scan", "smoke", "init", "doctor"])
def test_an_empty_arch_is_refused(project, command):
    run = project.rocmenv(command, "--arch", "", "--json")
    assert (run.status, run.finding("usage")["message"]) == (2, "--arch is empty")


NIX = re.search(r'if match "(gfx.*)" name == null then', (CHECKOUT / "overlays/names.nix").read_text())[1]
GUARD = (CHECKOUT / "tooling/rocmenv/data/cmake/RocmenvRequire.cmake").read_text()
CMAKE = re.search(r'if\(NOT glob MATCHES "(.*)"\)', GUARD)[1].replace("\\\\", "\\").replace("?[]", "?\\[]")


@given(st.from_regex(r"gfx[0-9]{1,4}[a-g]?(-[0-9]{1,2})?(-generic|-strict)?", fullmatch=True))
@example("gfx1250-strict")
def test_the_nix_and_cmake_copies_of_the_form_agree_with_ours(name):
    is_arch = bool(re.fullmatch(archs.PROCESSOR, name))
    assert bool(re.fullmatch(NIX, name)) == is_arch
    assert bool(re.match(CMAKE, name)) == is_arch
