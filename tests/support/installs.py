"""ROCm installs outside Nix: real ones made from the test bed's packages, and empty ones of a given shape."""

import os
import re
import shutil
import subprocess
from pathlib import Path

DEBS = Path("/opt/debs")
LLVM = Path("/usr/lib/llvm-22")
MULTIARCH = "lib/x86_64-linux-gnu"
BASE = (
    *("hipcc", "libamdhip64-7", "libamdhip64-dev", "libhiprtc7", "libhiprtc-builtins7", "rocminfo"),
    *("libamd-comgr3", "libamd-comgr-dev", "libhsa-runtime64-1", "libhsa-runtime-dev"),
    *("librocm-core1", "librocm-core-dev", "rocm-device-libs-22"),
)


def debian_usr(folder, *packages):
    """folder/usr, as apt would install HIP and `packages`. The system supplies clang-22."""
    for package in (*BASE, *packages):
        [deb] = DEBS.glob(f"{package}_*.deb")
        subprocess.run(["dpkg-deb", "-x", deb, folder], check=True)
    return folder / "usr"


def opt_rocm(folder, *packages, name="rocm-7.2.4"):
    """folder/opt/<name>, laid out as AMD's packages are, with opt/rocm linked to it. It compiles and links.

    `packages` are more of the test bed's, such as "librocprim-dev".
    """
    root = folder / "opt" / name
    root.parent.mkdir(parents=True, exist_ok=True)
    debian_usr(folder, *packages).rename(root)
    (folder / "opt/rocm").symlink_to(name)
    _flatten_multiarch(root)
    _add_llvm(root)
    (root / ".info").mkdir()
    (root / ".info/version").write_text("7.2.4-86\n")
    for file in (*root.glob("lib/*.so*"), root / "bin/rocminfo"):
        if not file.is_symlink():
            subprocess.run(["patchelf", "--set-rpath", "$ORIGIN/../lib", file], check=True)
    return root


def _flatten_multiarch(root):
    for config in (root / MULTIARCH).rglob("*.cmake"):
        # The CMake packages move one folder nearer to the prefix.
        text = config.read_text().replace(MULTIARCH, "lib").replace("../../../../", "../../../")
        config.write_text(
            re.sub(r'(?m)^get_filename_component\((\w+) "\$\{\1\}" PATH\)\n', "", text, count=1)
        )
    shutil.copytree(root / MULTIARCH, root / "lib", symlinks=True, dirs_exist_ok=True, copy_function=os.link)
    shutil.rmtree(root / MULTIARCH)


def _add_llvm(root):
    debian = root / "lib/llvm-22"
    (debian / "lib/clang/22/amdgcn").rename(root / "amdgcn")
    for config in debian.glob("lib/cmake/*/*.cmake"):
        config.write_text(config.read_text().replace("lib/clang/22/amdgcn", "amdgcn"))
    shutil.copytree(debian / "lib/cmake", root / "lib/cmake", dirs_exist_ok=True)
    shutil.rmtree(debian)
    (root / "lib/llvm/bin").mkdir(parents=True)
    for program in (LLVM / "bin").iterdir():
        (root / "lib/llvm/bin" / program.name).symlink_to(program)
    (root / "llvm").symlink_to("lib/llvm")


def shape(root, *files, texts=None):
    """`root`, holding `files` as empty programs, and `texts` by their paths."""
    for name, text in (dict.fromkeys(files, "") | (texts or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    return root
