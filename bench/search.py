"""Finds the least effort at which a solver comes within the gap."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from solvers import Dial

PRECISION = 0.05  # of a count of iterations
OVERSHOOT = 1.2  # how far past the time to beat a trial may be planned


@dataclass(frozen=True)
class Trial:
    effort: int
    seconds: float
    gap: float


def next_effort(dial: Dial, missed: Trial, to_beat: float) -> int:
    if dial.stride:
        return min(missed.effort + dial.stride, dial.most)
    growth = min(2, OVERSHOOT * to_beat / missed.seconds)
    return min(math.ceil(growth * missed.effort), dial.most)


def least_effort(
    attempt: Callable[[int], Trial], dial: Dial, gap: float, to_beat: float
) -> Trial | str:
    """Raises the effort until it is enough, then bisects. Else says why the solver was dropped."""
    missed, trial = Trial(0, 0, math.inf), attempt(1)
    while not trial.gap <= gap:
        stalled = trial.gap == missed.gap and not dial.is_tolerance
        if stalled or trial.effort == dial.most:
            return f"it gets no closer than {trial.gap:.2%}"
        if trial.seconds > to_beat:
            return f"still {trial.gap:.2%} away after {trial.seconds:.3g} s"
        missed, trial = trial, attempt(next_effort(dial, trial, to_beat))

    enough, too_little = trial, missed.effort
    while enough.effort - too_little > (1 if dial.stride else max(1, PRECISION * enough.effort)):
        trial = attempt((too_little + enough.effort) // 2)
        if trial.gap <= gap:
            enough = trial
        else:
            too_little = trial.effort
    return enough
