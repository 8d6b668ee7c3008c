"""Which archs rocBLAS and hipBLASLt ship kernels for. The installed files say, not the catalogue."""

import re

from rocmenv.gpu import archs
from rocmenv.gpu.catalogue import COMPONENTS, FAMILY_CODE
from rocmenv.toolchain.model import Toolchain

_INDEX = re.compile(rf"TensileLibrary_(?:lazy_)?({archs.PROCESSOR})(?:-xnack[+-])?\.(?:dat|yaml)")


def shipped_archs(toolchain: Toolchain, component: str) -> list[str]:
    """The archs that have a Tensile index under <component>/[<version>/]library/[<arch>/]."""
    homes = [folder / component for folder in (*toolchain.lib_dirs, toolchain.root / "bin")]
    files = (
        file
        for home in homes
        for pattern in ("library", "library/gfx*", "*/library")
        for file in home.glob(f"{pattern}/TensileLibrary_*gfx*.[dy]a*")
    )
    return sorted({match[1] for file in files if (match := _INDEX.match(file.name)) and file.exists()})


def served_archs(toolchain: Toolchain, component: str) -> list[str]:
    """`shipped_archs`, and the archs that nixpkgs' build runs on their family's kernels."""
    shipped = shipped_archs(toolchain, component)
    if not (COMPONENTS[component].family_code and toolchain.is_from_nixpkgs(component)):
        return shipped
    return sorted({*shipped, *(member for member, code in FAMILY_CODE.items() if code in shipped)})
