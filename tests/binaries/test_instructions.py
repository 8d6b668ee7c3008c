"""The decoder's tables, held against LLVM's disassembler."""

import itertools
import re
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.binaries import code_objects, effects
from rocmenv.binaries.instructions import Does, decode, isa_of
from rocmenv.gpu.catalogue import ARCHS
from tests.support.binaries import END, STORE
from tests.support.clang import FAMILIES, llvm

LINE = re.compile(r"(?m)^\t(\w+)(.*?)// \w+:((?: [0-9A-F]{8})+)")
# Only a store to LDS or scratch ends with the kernel.
OUTLASTS = re.compile(
    r"(?!ds_|scratch_|s_wait_)\w*(store|atomic)"
    r"|s_(trap|call|s(et|wap)_?pc|rfe|sleep|sethalt|mem\w*time)|exp|.* gds$"
)


def disassembled(path):
    for mnemonic, operands, words in LINE.findall(llvm("llvm-objdump", "-d", path)):
        yield f"{mnemonic}{operands}".strip(), [int(word, 16) for word in words.split()]


def disagreements(arch, instructions):
    isa, wrong = isa_of(arch), {}
    for text, words in instructions:
        length, does = decode(isa, *[*words, 0][:2])
        if does is not Does.EFFECT and (length != len(words) or OUTLASTS.match(text)):
            wrong[text.split()[0]] = text
    return wrong


def every_opcode():
    """First words that take each format's opcode field through all its values."""
    yield from (0xBE800000 | op << 8 for op in range(256))
    yield from (top << 16 for top in range(0x8000, 0xC000, 0x80))
    yield from (0xBF000000 | op << 16 for op in range(256))
    yield from (op << 25 for op in range(62))
    for top, shift in itertools.product(
        (0x30, 0x31, 0x36, 0x37, 0x38, 0x3A, 0x3B, 0x3C, 0x3D, 0x3E), (13, 14, 17, 18)
    ):
        for op, rest in itertools.product(range(256), (0, 0x7C, 1 << 15, 1 << 17, 1 << 25 | 0x7C)):
            yield top << 26 | op << shift | rest


@pytest.mark.testbed
@pytest.mark.parametrize("arch", ["gfx803", "gfx950", "gfx1030", "gfx1151", "gfx1201", "gfx1250"])
def test_no_opcode_with_an_effect_is_taken_for_harmless(tmp_path, arch):
    # The zeros are the instruction's other words, or instructions of one word that keep the stream in step.
    source = "".join(f".long {word}, 0, 0\n" for word in sorted(set(every_opcode())))
    llvm(
        "llvm-mc",
        "-triple=amdgcn-amd-amdhsa",
        f"-mcpu={arch}",
        "-filetype=obj",
        "-o",
        tmp_path / "o",
        stdin=source,
    )
    instructions = [item for item in disassembled(tmp_path / "o") if item[1] != [0]]
    assert sum(bool(OUTLASTS.match(text)) for text, _ in instructions) > 50
    assert disagreements(arch, instructions) == {}


def test_lengths_match_on_real_code_of_every_family(shell_env, tmp_path):
    library = Path(shell_env("rocblas")["ROCM_PATH"]) / "lib/librocblas.so"
    left = dict.fromkeys(["gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1151", "gfx1201"], 10_000)
    for arch, image in code_objects.images(library):
        if left.get(arch, 0) > 0 and len(image) < 400_000:
            (tmp_path / "o").write_bytes(image)
            instructions = list(disassembled(tmp_path / "o"))
            assert disagreements(arch, instructions) == {}
            left[arch] -= len(instructions)
        if max(left.values()) <= 0:
            return
    pytest.fail(f"too few instructions were compared: {left}")


def test_every_catalogued_arch_has_a_table_but_those_whose_encodings_are_not_out():
    assert [arch for arch in (*ARCHS, *FAMILIES) if isa_of(arch) is None] == ["gfx1310", "gfx13-generic"]


HARMLESS = [[0xBF800000], [0x7E0002FF, STORE[0]], [0xD7000000, 0x0001FE00, STORE[0]], [0xBE8000FF, END[0]]]


@given(st.lists(st.sampled_from(HARMLESS), max_size=80), st.none() | st.integers(0, 80))
def test_constants_that_look_like_instructions_change_no_verdict(body, store_at):
    if store_at is not None:
        body.insert(store_at, STORE)
    words = [*itertools.chain(*body), *END]
    code = struct.pack(f"<{len(words)}I", *words)
    assert effects.has_no_effect(isa_of("gfx1100"), code) == (store_at is None)
