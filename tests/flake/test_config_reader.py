"""Nix and Python read a config alike."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.gpu.catalogue import ARCHS, COMPONENT_NAMES
from rocmenv.project import config
from tests.support.project import CHECKOUT

pytestmark = pytest.mark.testbed

READ = """{ reader, folder, name ? null }:
let
  lib = import /opt/testbed/nixpkgs/lib.nix;
  read = name: import (/. + reader) { inherit lib; config = /. + "${folder}/${name}"; };
in
if name != null then read name
else builtins.mapAttrs (name: _: (builtins.tryEval (read name)).value) (builtins.readDir folder)
"""
ODD_ARCHS = [
    "gfx90a:xnack+",
    "gfx942:xnack-:sramecc+",
    "gfx1250",
    "gfx1100:xnack+",
    "gfx90a:xnack",
    "gfx11",
    "gxf900",
]
ODD_COMPONENTS = ["rocdecode", "rocwma", "hipcc", "tensile", "hip-common", "hip_blas", "${x}", "hipblas.dev"]


def typed(usual, odd):
    name = st.one_of(*[st.sampled_from(sorted(usual))] * 4, st.sampled_from(odd))
    spelt = st.builds(lambda n, case: case(n), name, st.sampled_from([str, str.upper, str.title]))
    piece = st.builds(str.__add__, spelt, st.sampled_from([",", ";", " ", ", ", "\t"]))
    text = st.builds(
        lambda lead, parts: lead + "".join(parts),
        st.sampled_from(["", " "]),
        st.lists(piece, min_size=1, max_size=2),
    )
    return text | st.lists(text, min_size=1, max_size=3) | st.lists(spelt, max_size=3)


@st.composite
def configs(draw):
    lines = [f"archs = {json.dumps(draw(typed(ARCHS, ODD_ARCHS)))}"]
    lines += [f"components = {json.dumps(draw(typed(COMPONENT_NAMES, ODD_COMPONENTS)))}"] * draw(
        st.integers(0, 1)
    )
    extras = ["", "# é", "cuda_compat = true", "cuda_compat = 1", 'watch = ["a"]', 'tuning = "t"', "arch = 1"]
    tables = [
        "",
        "",
        "[overrides]\nrocWMMA = '../${a} b'",
        "[overrides]\nhalf = 'a'\nHALF = 'b'",
        "[overrides]\nhalf = 1",
        "[overrides]\ntuning = 't'",
    ]
    lines += [draw(st.sampled_from(extras)), draw(st.sampled_from(tables)), ""]
    return draw(st.sampled_from(["", "\ufeff"])) + "\n".join(lines).replace(
        "\n", draw(st.sampled_from(["\n", "\r\n"]))
    )


def in_nix(project, *arguments):
    project.write("read.nix", READ)
    values = [
        "--argstr",
        "reader",
        CHECKOUT / "overlays/config.nix",
        "--argstr",
        "folder",
        project.root / "configs",
    ]
    return project.run("nix-instantiate", "--eval", "--strict", "--json", "read.nix", *values, *arguments)


def in_python(path):
    try:
        return config.load(path).model_dump(
            include={"archs", "components", "cuda_compat", "overrides", "packages"}
        )
    except UserError:
        return False


def test_they_accept_the_same_configs_with_the_same_result(project):
    paths = []

    @settings(max_examples=300)
    @given(configs())
    def gather(text):
        paths.append(project.write(f"configs/{len(paths)}.toml", text))

    gather()
    by_nix = in_nix(project).succeeded().json
    assert by_nix == {path.name: in_python(path) for path in paths}
    assert 50 < sum(map(bool, by_nix.values())) < len(paths) - 50


@pytest.mark.parametrize(
    "text",
    ['# arch\narch = "gfx1100"', '\narchs = ["GXF1031"]', 'archs = "gfx1100"\ncomponents = ["rocwma"]'],
)
def test_they_name_the_same_place_and_the_same_nearest_name(project, text):
    with pytest.raises(UserError) as caught:
        config.load(project.write("configs/rocmenv.toml", text))
    said = in_nix(project, "--argstr", "name", "rocmenv.toml").stderr
    assert f"rocmenv: rocmenv.toml:{caught.value.line}: " in said
    assert caught.value.fix[1:].partition("?")[0] in said
