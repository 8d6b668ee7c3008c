"""The reader on written-out binaries: old formats, limits and damage. test_real_binaries.py has clang's."""

import os
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.binaries import code_objects
from rocmenv.binaries.containers import limits
from tests.support.binaries import (
    END,
    STORE,
    archive,
    bundle,
    code_object,
    compressed,
    elf,
    host,
    note,
    record,
)

PACKINGS = [None, *((version, method) for version in (1, 2, 3) for method in ("zlib", "zstd"))]
ARCHS = ["gfx1100", "gfx1151", "gfx11-generic", "gfx90a:sramecc+:xnack-"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("containers") / "file"


@pytest.fixture(scope="module")
def read(path):
    def read(data):
        path.write_bytes(data)
        return list(code_objects.read(path))

    return read


def packed(data, packing):
    return compressed(data, *packing) if packing else data


def empty(found):
    return {kernel.symbol: kernel.empty for kernel in found.kernels}


@given(
    st.lists(st.tuples(st.lists(st.sampled_from(ARCHS), unique=True), st.sampled_from(PACKINGS)), max_size=4),
    st.sampled_from([0, 1, 4096, 10_000]),
)
def test_every_code_object_of_every_bundle_is_found(read, bundles, gap):
    found = read(host(*(packed(bundle(*archs), packing) for archs, packing in bundles), gap=gap))
    assert [one.arch for one in found] == [arch for archs, _ in bundles for arch in archs]


@pytest.mark.parametrize("packing", PACKINGS)
def test_images_larger_than_a_chunk_come_back_whole(path, packing):
    images = {arch: code_object(arch) + arch.encode() * 200_000 for arch in ARCHS[:2]}
    path.write_bytes(packed(bundle(images=images), packing) * 2)
    assert list(code_objects.images(path)) == 2 * list(images.items())


def test_a_magic_inside_a_code_object_starts_no_bundle(read):
    assert len(read(host(bundle(images={"gfx1100": code_object() + bundle("gfx1101")})))) == 1


def test_the_code_is_believed_before_its_label(read):
    assert read(bundle(images={"gfx1200": code_object("gfx906")}))[0].arch == "gfx906"


def test_archives_name_their_members(read, path):
    content = host(bundle("gfx1100"))
    members = [("/", b"\0"), ("//", b"a long name.hip.o/\n"), ("/0", content), ("notes.txt/", b"odd")]
    found = read(archive([*members, ("short.o/", content), ("#1/8", b"bsd.o\0\0\0" + content)]))
    assert [one.file for one in found] == [
        f"{path}({name})" for name in ("a long name.hip.o", "short.o", "bsd.o")
    ]


def test_debug_files_and_host_objects_hold_nothing(read):
    assert read(elf([(".hip_fatbin", 8, b"not stored", 0), (".text", 1, bundle("gfx1100"), 0)])) == []


def test_assembly_states_no_target_or_sizes_and_has_a_note_for_each_kernel(read):
    kernels = {"first": END, "second": STORE + END, "third": END}
    notes = b"".join(note({"amdhsa.kernels": [record(symbol)]}) for symbol in kernels)
    [found] = read(code_object(kernels=kernels, notes=notes, flags=0x41, sized=False))
    assert (found.arch, empty(found)) == ("gfx1100", {"first": True, "second": False, "third": True})


@pytest.mark.parametrize(("preload", "is_empty"), [(2, True), (0, False)])
def test_an_old_preload_prologue_is_a_trap_that_never_runs(read, preload, is_empty):
    words = [0xBF920002, *[0xBF800000] * 63, 0xBF810000]
    assert empty(read(code_object("gfx942", {"k": words}, preload=preload))[0]) == {"k": is_empty}


def test_a_generation_that_we_cannot_decode_raises_no_alarm(read):
    assert empty(read(code_object("gfx1300"))[0]) == {"stub": False, "real": False}


def with_record(**changes):
    return code_object(notes=note({"amdhsa.kernels": [record("stub", **changes)]}))


def nested(depth):
    return archive([("inner.a/", nested(depth - 1))]) if depth else code_object()


BAD = {
    "empty": (b"", "not-a-binary", "is empty"),
    "text": (b"INPUT(libx.so.1)\n", "not-a-binary", "no program"),
    "not PE": (b"MZ" + bytes(100), "binary-damaged", "no PE header"),
    "stray bytes": (host(bundle("gfx1100") + b"?" * 40), "binary-damaged", "there is none"),
    "no code": (bundle(images={"gfx1100": b"text"}), "binary-damaged", "neither a code object"),
    "member": (archive([("x.o/", code_object()[:-9])]), "binary-damaged", "in x.o"),
    "metadata": (code_object(notes=note(b"\xc1")), "binary-damaged", "MessagePack"),
    "deep metadata": (code_object(notes=note(b"\x91" * 5000)), "binary-damaged", "MessagePack"),
    "no symbol": (code_object(notes=note({"amdhsa.kernels": [{}]})), "binary-damaged", "no symbol"),
    "arguments": (with_record(args=[7]), "binary-damaged", "arguments"),
    "wide metadata": (with_record(args=[{}] * (1 << 20)), "binary-unsupported", "one kernel's metadata"),
    "NUL, found by fuzzing": (b"!<thin>\n" + b"a\0b/".ljust(48) + b"0         `\n", "binary-damaged", "NUL"),
    "number": (with_record(vgpr_count="many"), "binary-damaged", "not a number"),
    "claims less": (compressed(bundle() + bytes(1 << 22), claims=99), "binary-damaged", "stated size"),
    "claims more": (compressed(bundle(), 2, "zlib", claims=999), "binary-damaged", "stated size"),
    "version 2": (code_object(notes=note(b"---", b"AMD\0", 10)), "binary-unsupported", "version 2"),
    "future": (b"CCOB\4\0\1\0" + bytes(40), "binary-unsupported", "version 4"),
    "huge": (compressed(bundle(), claims=1 << 50), "binary-unsupported", "the limit is 16.0 GiB"),
    "bomb": (compressed(bundle(), claims=3 << 30), "binary-unsupported", "the limit is 2.0 GiB"),
    "entries": (bundle()[:24] + struct.pack("<Q", 1 << 60), "binary-unsupported", "1,024 entries"),
    "nesting": (nested(limits.NESTING + 1), "binary-unsupported", "nesting"),
}


@pytest.mark.parametrize(("data", "code", "words"), BAD.values(), ids=BAD)
def test_a_bad_file_is_refused_with_its_cause(read, data, code, words):
    with pytest.raises(UserError) as raised:
        read(data)
    assert raised.value.code == code
    assert words in raised.value.message


def test_nesting_up_to_the_limit_is_read(read):
    assert len(read(nested(limits.NESTING))) == 1


@pytest.mark.parametrize(
    "limit", ["FILE_BYTES", "IMAGE_BYTES", "METADATA_BYTES", "SECTIONS", "PARTS", "KERNELS", "SYMBOLS"]
)
def test_each_limit_is_enforced(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UserError, match="cannot be read"):
        read(host(bundle("gfx1100")))


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop.a").write_bytes(b"!<thin>\n" + f"{'loop.a/':<48}{0:<10}`\n".encode())
    for name, words in (("pipe", "regular"), (".", "folder"), ("absent", "No such"), ("loop.a", "nesting")):
        with pytest.raises(UserError, match=words):
            list(code_objects.read(tmp_path / name))


WHOLE = [code_object(), host(bundle(*ARCHS)), *(packed(bundle("gfx1100"), packing) for packing in PACKINGS)]


@given(st.sampled_from(WHOLE), st.floats(0, 0.99))
def test_a_file_cut_short_is_never_taken_for_whole(read, data, share):
    with pytest.raises(UserError):
        read(data[: int(len(data) * share)])


@settings(max_examples=100)
@given(
    st.sampled_from(WHOLE),
    st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=8)), max_size=4),
)
def test_any_damage_gives_a_result_or_a_user_error(read, data, edits):
    changed = bytearray(data)
    for share, new in edits:
        at = int(len(data) * share)
        changed[at : at + len(new)] = new
    try:
        assert all(one.arch for one in read(bytes(changed)))
    except UserError as error:
        assert error.fix
