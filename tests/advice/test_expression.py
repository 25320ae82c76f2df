import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kennfeld import InputError
from kennfeld._expression import parse, spelt_name

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
COLUMNS = {
    "a": np.array([1.0, 2.0, np.nan]),
    "yield": np.array([10.0, 20.0, 30.0]),
    "Feed rate": np.array([3.0, 2.0, 1.0]),
    "supplier": np.array(["A", "it's", None], dtype=object),
    "line": np.array(["01", "2", "2"]),
    "running": np.array(["True", "False", "True"]),
    "when": np.array(["2024-01-01", "2024-06-01", "NaT"], dtype="datetime64[us]"),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("yield / 10 - Feed rate", [-2, 0, 2]),
        ("-2 ** 2 + 2 ^ -1 * YIELD", [1, 6, 11]),
        ("max(`Feed rate`, 2, yield - 27)", [3, 2, 3]),
        ("5 * (yield > 15)", [0, 5, 5]),
        ("10 < yield <= 20", [0, 1, 0]),
        ("a != 1", [0, 1, 0]),
        ("not (a > 1 or yield > 99)", [1, 0, 0]),
        ("a * 0.1 + 0.2 = 0.3", [1, 0, 0]),
        ("supplier == 'it''s'", [0, 1, 0]),
        ("supplier not in ('A', 'B')", [0, 1, 0]),
        ("supplier == ' a'", [1, 0, 0]),
        ("line in [01]", [1, 0, 0]),
        ("running and line == 2", [0, 0, 1]),
        ("when >= '2024-03-01 06:00'", [0, 1, 0]),
    ],
)
def test_expressions_mean_what_they_say(text, expected):
    np.testing.assert_array_equal(parse(text, COLUMNS).evaluate(COLUMNS), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yeild > 1", "Did you mean 'yield'"),
        ("a >", "ends early"),
        ("a 3", "unexpected"),
        ("__import__('os')", "not a column"),
        ("a.real", "Cannot read"),
        ("supplier + 1", "not a number"),
        ("supplier < 'B'", "compared only"),
        ("a == 'A'", "a is a number"),
        ("when > 2024", "in quotes"),
        ("sqrt(a, a)", "one value"),
        ("(" * 500 + "a" + ")" * 500, "nested"),
        ("abs(" * 500 + "a" + ")" * 500, "nested"),
        ("0<(" * 30 + "a" + ")<1" * 30, "terms"),
        ("a+" * 6000 + "a", "characters"),
    ],
    ids=lambda value: value[:16],
)
def test_wrong_expressions_are_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, COLUMNS).evaluate(COLUMNS)


formulas = st.recursive(
    st.sampled_from(["x", "y", "2.0", "0.5"]),
    lambda inner: st.tuples(
        st.sampled_from(["{} + {}", "{} - {}", "{} * {}", "({}) / (3 + abs({}))", "-({}) * ({})"]), inner, inner
    ).map(lambda parts: parts[0].format(*parts[1:])),
    max_leaves=8,
)


@quick
@given(formulas)
def test_arithmetic_and_its_linear_form_agree_with_python(text):
    values = {"x": 1.7, "y": -0.6}
    expression, expected = parse(text, values), eval(text, dict(values))
    assert expression.evaluate(values) == pytest.approx(expected)
    if form := expression.linear({}):
        assert sum(weight * values[name] for name, weight in form[0].items()) + form[1] == pytest.approx(expected)


@quick
@given(st.text(min_size=1) | st.sampled_from(["in", "not", "OR", "min", "true"]))
def test_any_column_name_can_be_quoted(name):
    assert parse(f"{spelt_name(name)} + 1", [name]).evaluate({name: 1.0}) == 2


@quick
@given(st.lists(st.sampled_from([*COLUMNS, *"()[]+-*/^<=,'`1.", "not", "and", "in", "min", "'A'", "true"]), max_size=8))
def test_any_text_gives_a_value_or_an_input_error(words):
    try:
        value = parse(" ".join(words), COLUMNS).evaluate(COLUMNS)
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert value.shape in ((), (3,))
