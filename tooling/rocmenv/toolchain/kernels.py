"""Which archs the libraries ship kernels for. The installed files say, not the catalogue."""

import re

from rocmenv.base.errors import UserError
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


def packed_archs(toolchain: Toolchain, component: str) -> list[str] | None:
    """The archs whose kpack files are installed. None unless the library keeps its kernels in such files."""
    from rocmenv.binaries import kpack

    for name in COMPONENTS[component].libraries[:1]:
        files = [
            *(folder / f"lib{name}.so" for folder in toolchain.lib_dirs),
            toolchain.root / f"bin/{name}.dll",
        ]
        try:
            packs = next((kpack.of(file) for file in files if file.is_file()), None)
        except UserError:  # The link says what is wrong with it.
            return None
        return packs.archs if packs else None
    return None
