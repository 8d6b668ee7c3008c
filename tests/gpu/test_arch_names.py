import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.gpu.archs import matches, parse_archs, serves
from rocmenv.gpu.catalogue import ARCHS


@given(st.text("gfxGFX019a-:+ ,;nckeri", max_size=20) | st.sampled_from(list(ARCHS)))
def test_parsing_refuses_or_gives_a_fixed_point(text):
    try:
        archs = parse_archs([text])
    except UserError as error:
        assert text not in ARCHS
        assert error.fix
    else:
        assert parse_archs(archs) == archs


@pytest.mark.parametrize(
    ("built", "wanted", "expected"),
    [
        ("gfx90a", "gfx90a:xnack+", True),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack+", True),
        ("gfx90a:xnack-", "gfx90a:xnack+", False),
        ("gfx11-generic", "gfx1151", True),
        ("gfx1100", "gfx11-generic", False),
        ("gfx1100", "gfx1101", False),
    ],
)
def test_which_code_serves_which_gpu(built, wanted, expected):
    assert serves(built, wanted) is expected


@pytest.mark.parametrize(
    ("patterns", "selected"),
    [
        (["gfx103*"], ["gfx1030", "gfx1036"]),
        (["gfx10*", "!gfx1030"], ["gfx1036"]),
        (["!gfx1*"], ["gfx90a:xnack+"]),
        (["gfx90a"], ["gfx90a:xnack+"]),
        ([], []),
    ],
)
def test_globs(patterns, selected):
    assert [a for a in ("gfx1030", "gfx1036", "gfx1200", "gfx90a:xnack+") if matches(a, patterns)] == selected


def test_spirv_and_a_strict_stepping_are_names():
    assert parse_archs(["AMDGCNSPIRV,gfx1250-strict"]) == ["amdgcnspirv", "gfx1250-strict"]
    for name in ("gfx1100-strict", "amdgcnspirv:xnack+"):
        with pytest.raises(UserError):
            parse_archs([name])
