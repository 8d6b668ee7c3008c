"""A made-up machine for --sysroot, in the layout that the kernel's KFD driver gives."""

from rocmenv.gpu.kfd import NODES

VERSIONS = {
    "gfx906": 90006,
    "gfx90a": 90010,
    "gfx942": 90402,
    "gfx950": 90500,
    "gfx1030": 100300,
    "gfx1031": 100301,
    "gfx1036": 100306,
    "gfx1100": 110000,
    "gfx1103": 110003,
    "gfx1150": 110500,
    "gfx1151": 110501,
    "gfx1152": 110502,
    "gfx1201": 120001,
}


def put(root, name, text=""):
    path = root / name.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def machine(root, *archs, cpus=1, devices=True):
    """A GPU for each of `archs`; None is one whose kernel reports no arch. Plain files stand for devices."""
    for node in range(cpus):
        put(root, f"{NODES}/{node}/properties", "cpu_cores_count 16\nsimd_count 0\ngfx_target_version 0\n")
    for index, arch in enumerate(archs):
        properties = {
            "cpu_cores_count": 0,
            "simd_count": 96,
            "simd_per_cu": 2,
            "location_id": (3 + index) << 8,
            "drm_render_minor": 128 + index,
            "unique_id": 0xAB00000000000000 + (index << 48),
        } | ({"gfx_target_version": VERSIONS[arch]} if arch else {})
        text = "".join(f"{key} {value}\n" for key, value in properties.items())
        put(root, f"{NODES}/{cpus + index}/properties", text)
        if devices:
            put(root, f"dev/dri/renderD{128 + index}")
    if devices:
        put(root, "dev/kfd")
    return root
