import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.sources.preprocessor.expression import evaluate

MACROS = {"ONE": "1", "SUM": "1 + 2", "LOOP": "LOOP + 1", "EMPTY": "", "OPAQUE": True, "OFF": False}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SUM * 3", 7),
        ("defined OFF || defined(EMPTY)", 1),
        ("not OFF and true", 1),
        ("0x10 + 010 + 0b11 + 1'000ull", 1027),
        ("-7 / 2 == -3 && -7 % 2 == -1", 1),
        ("OFF ? 1 : ONE ? 2 : 3", 2),
        ("LOOP", 1),
        ("OFF >= 800", 0),
        ("WHO && OFF", 0),
        ("WHO(1, (2)) || ONE", 1),
        ("defined(OPAQUE)", 1),
        ("OPAQUE", None),
        ("!defined(WHO)", None),
        ("1 / 0", None),
        ("1 << 999", None),
        ("09", None),
        ("1 +", None),
        ("1 1", None),
        ("", None),
        pytest.param("(" * 2000 + "1" + ")" * 2000, None, id="deep"),
    ],
)
def test_values(text, value):
    assert evaluate(text, MACROS.get) == value


def test_macros_that_double_at_each_step_are_given_up_on():
    assert evaluate("M60", lambda name: f"M{int(name[1:]) - 1} + M{int(name[1:]) - 1}") is None


EXPRESSIONS = st.recursive(
    st.sampled_from(["0", "1", "2", "A", "B", "defined(A)", "defined B"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||", "==", "<", "+", "*"]), inner)
        | st.builds("!{}".format, inner)
        | st.builds("({} ? {} : {})".format, inner, inner, inner)
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_a_verdict_holds_whatever_the_unknown_macros_are(text):
    verdict = evaluate(text, lambda name: None)
    for a, b in itertools.product([False, "0", "3"], repeat=2):
        value = evaluate(text, {"A": a, "B": b}.get)
        assert value is not None
        assert verdict in (None, value)
