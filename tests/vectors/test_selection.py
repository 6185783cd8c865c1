from fnmatch import fnmatchcase
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from ascend_sim.vectors import selection


@given(
    st.lists(st.text("ab", min_size=1, max_size=3), unique=True), st.lists(st.text("ab*?[]", max_size=4), min_size=1)
)
def test_selection_is_that_of_fnmatch_in_the_order_of_the_set(names, globs):
    cases = [SimpleNamespace(name=name, op="cast") for name in names]
    if matching := [glob for glob in globs if any(fnmatchcase(name, glob) for name in names)]:
        expected = [case for case in cases if any(fnmatchcase(case.name, glob) for glob in matching)]
        assert selection.select(cases, (), matching) == expected
    if matching != globs:
        with pytest.raises(sim.InvalidArgument, match="no case matches"):
            selection.select(cases, (), globs)


@pytest.mark.parametrize("ending", ["", "*"])
def test_ten_times_the_cases_take_about_ten_times_the_work(monkeypatch, ending):
    steps = []

    class Case:
        op = "cast"

        def __init__(self, number):
            self._name = f"case{number:05}"

        @property
        def name(self):
            steps.append(1)
            return self._name

    def work(count):
        cases = [Case(number) for number in range(count)]
        globs = [case.name + ending for case in cases]
        steps.clear()
        assert selection.select(cases, "cast", globs) == cases
        return len(steps)

    monkeypatch.setattr(selection, "fnmatchcase", lambda *pair: steps.append(1) or fnmatchcase(*pair))
    assert work(500) <= 11 * work(50)
