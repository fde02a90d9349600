"""An evaluation's answers, in sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from fleetmodel.evaluation.results import Errors, Evaluation, MemberResult
from fleetmodel.evaluation.scores import typical

TIE = 0.03
"""Errors that differ by less than this share count as equal."""
ODD = 0.5
"""A member whose best correlation with another is below this resembles none."""
MAX_NAMES = 8


def findings(result: Evaluation) -> list[str]:
    one = overall(signal.one_step for signal in result.signals)
    if np.isnan(one.fleet):
        return ["No state signal changes in the held-out rows, so there is nothing to predict.", *_actions(result)]
    many = overall(signal.many_steps[-1] for signal in result.signals)
    ahead = f", and {result.steps} steps ahead it is {_versus(many.fleet, 1)}" * (result.steps > 1 and many.fleet > 0)
    covered = f", and {many.coverage:.0%} after {result.steps} steps" * bool(ahead)
    return [
        *_sharing(result, one),
        *_newcomer(result),
        f'Against "nothing changes", the error one step ahead is {_versus(one.fleet, 1)}{ahead}.',
        f"The 95% intervals hold {one.coverage:.0%} of the held-out measurements{covered}."
        + " They are too narrow: do not rely on them." * (one.coverage < 0.9),
        *_odd_ones(result),
        *_actions(result),
    ]


def overall(by_signal: Iterable[Errors]) -> Errors:
    """Over all signals, with each error as a share of that of "nothing changes"."""
    return _overall_of_each([by_signal])[0]


def by_attention(result: Evaluation) -> list[tuple[MemberResult, Errors]]:
    """Each member with its overall errors: the flagged first, then those that gain least from the fleet."""
    errors = _overall_of_each(member.one_step.values() for member in result.members)
    members = zip(result.members, errors, strict=True)
    return sorted(members, key=lambda each: (not each[0].flag, -np.nan_to_num(each[1].fleet / each[1].alone)))


def _overall_of_each(groups: Iterable[Iterable[Errors]]) -> list[Errors]:
    table = typical(np.array([[[*vars(errors).values()] for errors in group] for group in groups]).swapaxes(0, 1))
    table[:, :4] /= table[:, 3:4]
    return [Errors(*row) for row in table.tolist()]


def _sharing(result: Evaluation, one: Errors) -> Iterator[str]:
    if len(result.members) == 1:
        yield "The log has one member, so there is nobody to share with."
        return
    ratios = [errors.fleet / errors.alone for _, errors in by_attention(result)]
    gains, losses = sum(ratio < 1 - TIE for ratio in ratios), sum(ratio > 1 + TIE for ratio in ratios)
    ratio = one.fleet / one.alone
    verdict = "helps" if ratio < 1 - TIE else "hurts" if ratio > 1 + TIE else "makes little difference to"
    pooling_wins = one.fleet > (1 + TIE) * one.pooled
    pooled = f", and {_versus(one.fleet, one.pooled)} than with all rows pooled" * (not pooling_wins)
    yield (
        f"Sharing {verdict} the members in this log: the error is {_versus(one.fleet, one.alone)} than alone{pooled}. "
        f"Of {len(ratios):,} members, it is better for {gains or 'none'} and worse for {losses or 'none'}."
    )
    if pooling_wins:
        advice = ' Try sharing = "pooled" in the spec\'s [model] table.' * (one.pooled < one.alone)
        yield (
            "Pooling all rows, as if the members were one machine, does better than the fleet model here: "
            f"its error is {_versus(one.pooled, one.fleet)}.{advice}"
        )


def _newcomer(result: Evaluation) -> Iterator[str]:
    curve = {size: overall(signal.newcomer[size] for signal in result.signals) for size in result.signals[0].newcomer}
    size = max((size for size in curve if size <= 10 and curve[size].fleet > 0), default=None)
    if size is None:
        return
    first = curve[size]
    text = f"For a newcomer with {size} transitions, the error is {_versus(first.fleet, first.alone)} than alone."
    if first.fleet < (1 - TIE) * first.alone and size < max(curve):
        needed = next((later for later in curve if later > size and curve[later].alone <= first.fleet), None)
        text += f" Alone it is {f'as good after {needed}' if needed else f'still behind that after {max(curve)}'}."
    yield text


def _odd_ones(result: Evaluation) -> Iterator[str]:
    if flagged := [member.member for member in result.members if member.flag]:
        yield f"Flagged as faulty, so that the others do not learn from them: {_listed(flagged)}."
    sound = [member for member in result.members if not member.flag and member.correlation < ODD]
    if 0 < len(sound) < len(result.members) / 2:
        yield f"Unlike every other member: {_listed([member.member for member in sound])}."


def _actions(result: Evaluation) -> Iterator[str]:
    for check in result.actions:
        if not check.revealed:
            cause = "it never changes" if check.constant > check.ruled else "it follows from the other signals"
            example = "" if check.constant > check.ruled else ", as under a thermostat"
            yield (
                f"The log cannot reveal what {check.action} does: in {max(check.constant, check.ruled)} of "
                f"{check.members} members checked, {cause}{example}. The errors here hold for the present controller "
                "only. Before trusting a policy, log some steps with that action varied at random."
            )


def _versus(error: float, other: float) -> str:
    ratio = error / other
    if ratio >= 2:
        return f"{ratio:.1f} times higher"
    return "no different" if abs(ratio - 1) < 0.005 else f"{abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMES]) + f" and {len(names) - MAX_NAMES} more" * (len(names) > MAX_NAMES)
