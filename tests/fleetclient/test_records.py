import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fleetclient.records import in_order, read_records
from fleetmodel import FleetSpec, Transitions

SPEC = FleetSpec(name="f", state=["z", "a", "m"], action=["u"])
SPELLINGS = [
    lambda block, names: block,
    lambda block, names: block.tolist(),
    lambda block, names: tuple(map(tuple, block)),
    lambda block, names: [dict(zip(names, row, strict=True)) for row in block],
    lambda block, names: dict(zip(names[::-1], block.T[::-1], strict=True)),
    lambda block, names: block.squeeze(),
    lambda block, names: pd.DataFrame(block[:, ::-1], columns=list(names[::-1])).squeeze(),
    lambda block, names: pl.DataFrame(dict(zip(names[::-1], block.T[::-1], strict=True))),
    lambda block, names: [pd.Series(row[::-1], list(names[::-1])) for row in block],
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(float, st.tuples(st.integers(1, 5), st.just(7)), elements=st.floats()),
    st.lists(st.sampled_from(SPELLINGS), min_size=3, max_size=3),
)
def test_rows_mean_the_same_however_they_are_spelled_and_whether_or_not_the_spec_has_arrived(block, spellings):
    parts = zip(spellings, np.hsplit(block, [3, 4]), ["zam", "u", "zam"], strict=True)
    state, action, next_state = (spell(part, names) for spell, part, names in parts)
    good = np.isfinite(block).all(axis=1)
    for spec in (SPEC, None):
        records, faults = read_records(spec, Transitions(state=state, action=action, next_state=next_state))
        read = [
            in_order(each.state, SPEC.state)
            + in_order(each.action, SPEC.action)
            + in_order(each.next_state, SPEC.state)
            for each in records
        ]
        assert (read, sorted(faults)) == (block[good].tolist(), np.flatnonzero(~good).tolist())


@pytest.mark.parametrize(
    ("state", "message"), [([{"a": 1, "z": 2}, [2, 1]], "every row of state by name"), ([0] * 65, "too many for a row")]
)
def test_without_a_spec_what_is_ambiguous_is_refused(state, message):
    with pytest.raises(ValueError, match=message):
        read_records(None, Transitions(state=state, next_state=state))
