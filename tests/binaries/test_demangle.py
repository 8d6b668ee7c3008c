import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.binaries import demangle
from rocmenv.binaries.kernel import Kernel

NAMES = {
    "plain_c": ("plain_c", "plain_c"),
    "_Z5scalePfPKf": ("scale(float*, float const*)", "scale"),
    "_ZL5localPi": ("local(int*)", "local"),
    "_ZN2ns4gemmILi16EDF16_EEvPT0_PDF16b": ("void ns::gemm<16, _Float16>(_Float16*, __bf16*)", "ns::gemm"),
    "_Z9toDF16_okPDF16_": ("toDF16_ok(_Float16*)", "toDF16_ok"),
    "_ZN12_GLOBAL__N_11kEPf.intern.9c1": ("(anonymous namespace)::k(float*)", "(anonymous namespace)::k"),
    "_ZN2nsL6hiddenEPi": ("ns::hidden(int*)", "ns::hidden"),
    "_ZN2ns3BoxIPFviEE4fillEPi": ("ns::Box<void (*)(int)>::fill(int*)", "ns::Box::fill"),
}


@pytest.fixture(autouse=True)
def forgetful(monkeypatch):
    monkeypatch.setattr(demangle, "_known", {})
    monkeypatch.setattr(demangle, "_stuck", set())


def kernel(symbol):
    return Kernel(symbol, False, False, 32, 0, 0, 0, neighbours=list(NAMES))


@pytest.mark.parametrize("tool", ["c++filt", "llvm-cxxfilt-22", "the C++ runtime"])
def test_every_demangler_gives_the_same_names(tool, tmp_path, monkeypatch):
    if tool != "the C++ runtime":
        (tmp_path / tool.removesuffix("-22")).symlink_to(shutil.which(tool) or pytest.skip(f"no {tool}"))
        monkeypatch.setattr("sys.executable", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {symbol: (kernel(symbol).name, kernel(symbol).template_name) for symbol in NAMES} == NAMES
    assert [kernel(symbol).bare_name for symbol in NAMES][-3:] == ["k", "hidden", "fill"]


def test_with_no_demangler_the_name_is_the_qualified_one(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("sys.executable", "")
    *free, _ = NAMES
    assert [kernel(symbol).name for symbol in free] == [NAMES[symbol][1] for symbol in free]


def test_a_symbol_that_expands_without_end_is_given_up_on(monkeypatch):
    monkeypatch.setattr(demangle, "_SECONDS", 0.2)
    doubling = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    assert kernel(f"_Z4bomb1AIiiE{doubling}").name == "bomb"


@pytest.mark.parametrize(
    ("symbol", "from_rocm"),
    [
        ("_ZN7rocprim6detail17trampoline_kernelIiEEvT_", True),
        ("_ZN4mine6thrust23THRUST_200805_400200_NS1kEPi", True),
        ("_ZN4mine7rocprim1kEPi", False),
        ("_Z7rocprimPi", False),
        ("_Z4minePN7rocprim4plusE", False),
    ],
)
def test_rocms_kernels_are_told_by_their_namespace(symbol, from_rocm):
    assert kernel(symbol).from_rocm == from_rocm


@given(st.lists(st.text("abé_E1", max_size=12).map("k{}".format), min_size=1, max_size=4))
def test_scopes_are_read_back(parts):
    encoded = "".join(f"{len(part.encode())}{part}" for part in parts)
    assert demangle.scopes(f"_ZN{encoded}IiEEv3Foo") == parts


@given(st.text("NLB019aIE<>(). :", max_size=20), st.text("a:<>()[] ", max_size=20))
def test_any_symbol_has_a_name(tail, demangled):
    assert demangle.template_name(f"_Z{tail}", demangled)
