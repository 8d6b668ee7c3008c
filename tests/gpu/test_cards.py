"""Cards in place of archs, and suggestions that are near or absent."""

import re

import pytest

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import suggestion
from rocmenv.gpu.archs import parse_archs
from rocmenv.gpu.catalogue import ARCHS, MODELS
from rocmenv.gpu.present import resolve_archs


@pytest.mark.parametrize(
    ("typed", "archs"),
    [
        ("7900xtx", ["gfx1100"]),
        ("MI300X,gfx1030", ["gfx942", "gfx1030"]),
        ("Radeon RX 9070 XT", ["gfx1201"]),
        ("mi250x 7700xt 7700s", ["gfx90a", "gfx1101", "gfx1102"]),
    ],
)
def test_a_card_names_its_arch(typed, archs):
    assert resolve_archs([typed]) == archs


def test_every_card_has_a_catalogued_arch_and_can_be_typed():
    assert all(resolve_archs([model])[0] == arch in ARCHS for model, arch in MODELS.items())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("mi300x", "gfx942"), ("gfx7900", "gfx1100"), ("h100", None), ("6800m", None), ("banana", None)],
)
def test_a_config_is_told_the_arch_of_a_card_and_nothing_far_fetched(typed, meant):
    with pytest.raises(UserError) as error:
        parse_archs([typed])
    assert re.findall(r'did you mean "(\w+)"', error.value.fix) == ([meant] if meant else [])


def test_a_far_name_gets_the_list():
    assert suggestion("atention", ["attention", "gemm"]) == 'did you mean "attention"?'
    assert suggestion("softmax", ["attention", "gemm"]) == "use one of these: attention, gemm"
