import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.sources import c_text

PIECES = st.sampled_from([*"\"'\\/*\n#() aR1", "//", "/*", "*/", 'R"x(', ')x"', "\\\n"])


@pytest.mark.parametrize(
    "text",
    [
        "a // hidden\nb",
        "a // one \\\nhidden\nb",
        "a /* hidden\n hidden **/ b",
        'a "hidden \\" // hidden" b',
        'a R"x(hidden )" \n hidden)x" b',
        'a u8R"(hidden " hidden)" b',
        'a FOR"(hidden" b',
        'a \'"\' b "hidden"',
        "a '\\'' b // hidden",
        "a 1'000'000 b /* hidden */",
        "a don't\nb // hidden",
        'a "hidden\nb',
        "a b /* hidden",
    ],
)
def test_only_code_is_left(text):
    code = c_text.blank(text)
    assert "hidden" not in code
    assert {"a", "b"} <= set(code.split())


def test_directives_span_continuations_and_comments():
    code = c_text.blank('#if A \\\n && B /* one\ntwo */ || C\nx # y\n/* */ # endif\n"\\\n#no"\n')
    found = [(d.name, d.rest.split()) for d in c_text.directives(code)]
    assert found == [("if", ["A", "&&", "B", "||", "C"]), ("endif", [])]


@given(st.lists(PIECES, max_size=30).map("".join))
def test_offsets_are_kept(text):
    code = c_text.blank(text)
    assert all(new in (old, " ", '"') for old, new in zip(text, code, strict=True))
    assert all(code[d.start : d.end].endswith(d.rest) for d in c_text.directives(code))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_encodings_and_line_ends(tmp_path, encoding):
    (tmp_path / "a.h").write_bytes("é\r\nb\rc\n".encode(encoding))
    assert c_text.read(tmp_path / "a.h") == "é\nb\nc\n"


def test_what_is_not_source_is_refused(tmp_path):
    (tmp_path / "binary").write_bytes(b"a\0b")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", c_text.MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, why in (("binary", "binary"), ("huge", "limit"), ("pipe", "regular")):
        with pytest.raises(OSError, match=why):
            c_text.read(tmp_path / name)
