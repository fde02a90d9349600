import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel.planning.actions import ActionSpace
from fleetmodel.spec import Signal

SPACE = ActionSpace([Signal(name="valve", low=2, high=5), Signal(name="gear", values=(4, -1, 0))])


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(), st.floats())
def test_any_numbers_become_a_legal_action(valve, gear):
    legal = SPACE.legal(np.array([valve, gear]))
    assert 2 <= legal[0] <= 5
    assert legal[1] in (4, -1, 0)
    assert (SPACE.legal(legal) == legal).all()


def test_the_legal_action_is_the_nearest():
    assert SPACE.legal(np.array([[3.5, 1.9], [9, 2.1], [0, -0.6]])).tolist() == [[3.5, 0], [5, 4], [2, -1]]


def test_the_grid_has_every_combination():
    assert {tuple(row) for row in SPACE.grid(3)} == {(valve, gear) for valve in (2, 3.5, 5) for gear in (4, -1, 0)}
