import json

import pytest
from click.testing import CliRunner

from rocmenv.base.errors import UserError
from rocmenv.cli.archs import command
from rocmenv.gpu.catalogue import ARCHS


def archs(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).output


def test_json_has_every_arch_with_its_components():
    rows = {row["arch"]: row for row in json.loads(archs("--json"))["archs"]}
    assert list(rows) == list(ARCHS)
    facts = [rows["gfx950"][key] for key in ("family", "wave_size", "lds_kib", "matrix", "cards")]
    assert facts == ["CDNA4", 64, 160, "mfma", "MI350X, MI355X"]
    assert {"rocwmma", "hipblaslt", "hipblas"} <= set(rows["gfx1200"]["components"])
    assert rows["gfx1102"]["unsupported"] == ["hipblaslt", "hipsparselt"]


def test_a_component_is_limited_by_what_it_needs():
    [row] = json.loads(archs("gfx1031", "--json"))["archs"]
    assert "hipblas" in row["unsupported"]
    assert "rocprim" in row["components"]


def test_archs_are_read_as_people_type_them():
    rows = json.loads(archs("GFX1200, gfx90a:xnack+", "gfx1200", "--json"))["archs"]
    assert [(row["arch"], row["wave_size"]) for row in rows] == [("gfx1200", 32), ("gfx90a:xnack+", 64)]


@pytest.mark.parametrize("arguments", [(), tuple(ARCHS)], ids=["table", "in full"])
def test_text_fits_80_columns(arguments):
    text = archs(*arguments)
    assert max(map(len, text.splitlines())) <= 80
    assert all(word in text for word in (*ARCHS, "RX 9060", "wmma-gfx12", "rocwmma"))


@pytest.mark.parametrize(("typed", "meant"), [("gxf1031", "gfx1031"), ("gfx1209", "gfx120")])
def test_an_unknown_arch_gets_the_nearest(typed, meant):
    with pytest.raises(UserError) as raised:
        archs(typed)
    assert raised.value.code == "arch-unknown"
    assert meant in raised.value.fix
