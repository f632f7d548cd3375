"""What a run of the benchmark finds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from workloads import Optimum, Reading, Sweep, Workload

MBOPT = "mbopt"  # the column with the engine and the team left on auto

# The sides shuffle differently, so their objectives agree only to within the sampling noise.
TOLERANCE = 0.1

LEAST_GAP = -1e-5  # the known minima are rounded to six digits


@dataclass(frozen=True)
class Timing:
    epoch_seconds: float  # scaled to as many row accesses as the data has rows
    steps: int
    objective: float
    detail: str  # a peer's version, or what mbopt ran on

    @property
    def seconds(self) -> float:
        return self.epoch_seconds


@dataclass(frozen=True)
class Failure:
    reason: str
    refused: bool = False  # the side does not take this workload, which is no fault


@dataclass(frozen=True)
class SweepTiming:
    seconds: float
    objectives: list[list[float]]  # [batch size][rate], the mean over seeds
    evaluation_seconds: float | None = None  # mbopt's, a part of `seconds`
    detail: str = ""  # JAX's version
    winners: list[str] = field(default_factory=list)  # JAX's fastest variant, by batch size
    trials: list[dict[str, float]] = field(default_factory=list)  # and the seconds of each

    @property
    def vmap_seconds(self) -> float:
        """JAX's steps as it is usually written, with one vmap over rates and one over seeds."""
        return sum(
            min(seconds for name, seconds in trial.items() if name.startswith("vmap"))
            for trial in self.trials
        )


@dataclass(frozen=True)
class Load:
    seconds: float
    rows: int
    features: int
    detail: str = ""  # a peer's version


@dataclass(frozen=True)
class Solve:
    seconds: float
    gap: float  # of its model's objective, in float64
    method: str
    detail: str = ""  # a peer's version
    prepare_seconds: float = 0  # mbopt's, a part of `seconds`
    untried: list[str] = field(default_factory=list)  # solvers that the search had no time for


Outcome = Timing | Failure
SweepOutcome = SweepTiming | Failure
LoadOutcome = Load | Failure
SolveOutcome = Solve | Failure
AnyOutcome = Outcome | SweepOutcome | LoadOutcome | SolveOutcome


def deviation(workload: Workload, objective: float, reference: float) -> float | None:
    """The distance from mbopt's objective, over mbopt's descent. None if there was no descent."""
    descent = workload.objective_at_zero - reference
    return abs(objective - reference) / descent if descent > 0 else None


def speed_up(ours: AnyOutcome, peers: Mapping[str, AnyOutcome]) -> float | None:
    """Over the fastest peer."""
    theirs = [peer.seconds for peer in peers.values() if not isinstance(peer, Failure)]
    return min(theirs) / ours.seconds if theirs and not isinstance(ours, Failure) else None


@dataclass
class Comparison:
    workload: Workload
    ours: dict[str, Outcome] = field(default_factory=dict)
    peers: dict[str, Outcome] = field(default_factory=dict)
    references: dict[int, Outcome] = field(default_factory=dict)  # mbopt, by number of steps
    peak_bytes: int | None = None

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return self.ours | self.peers

    @property
    def memory_limit(self) -> float:
        shape = self.workload.shape
        if shape.sparse:
            return 1.5 * shape.bytes + self.workload.model_bytes + 64e6
        return 1.25 * shape.bytes + 64e6

    def deviation(self, timing: Timing) -> float | None:
        """The distance from mbopt's objective after as many steps, over mbopt's descent by then."""
        reference = self.references.get(timing.steps)
        if not isinstance(reference, Timing):
            return None
        return deviation(self.workload, timing.objective, reference.objective)

    def agrees(self, timing: Timing) -> bool:
        deviation = self.deviation(timing)
        return deviation is not None and deviation <= TOLERANCE

    @property
    def sound(self) -> bool:
        """mbopt ran, and everything that ran solved the same problem."""
        outcomes = self.outcomes.values()
        return all(
            isinstance(outcome, Timing) or outcome.refused for outcome in self.ours.values()
        ) and all(self.agrees(outcome) for outcome in outcomes if isinstance(outcome, Timing))

    @property
    def speed_up(self) -> float | None:
        return speed_up(self.ours[MBOPT], self.peers) if self.sound else None


@dataclass(frozen=True)
class SweepComparison:
    workload: Sweep
    ours: SweepOutcome
    peers: dict[str, SweepOutcome]

    @property
    def outcomes(self) -> dict[str, SweepOutcome]:
        return {MBOPT: self.ours} | self.peers

    def deviations(self, timing: SweepTiming) -> dict[tuple[int, float], float]:
        """By batch size and rate; infinite where either side has no usable objective."""
        if not isinstance(self.ours, SweepTiming):
            return {}
        sweep, found = self.workload, {}
        for batch, *sides in zip(
            sweep.batches, timing.objectives, self.ours.objectives, strict=True
        ):
            for rate, objective, reference in zip(sweep.rates, *sides, strict=True):
                value = deviation(sweep.workload(batch), objective, reference)
                found[batch, rate] = math.inf if value is None or math.isnan(value) else value
        return found

    def mismatches(self, timing: SweepTiming) -> list[tuple[int, float]]:
        return [cell for cell, value in self.deviations(timing).items() if value > TOLERANCE]

    @property
    def sound(self) -> bool:
        """mbopt ran, and everything that ran solved the same problems."""
        return isinstance(self.ours, SweepTiming) and not any(
            self.mismatches(side)
            for side in self.outcomes.values()
            if isinstance(side, SweepTiming)
        )

    @property
    def speed_up(self) -> float | None:
        return speed_up(self.ours, self.peers) if self.sound else None


@dataclass(frozen=True)
class ReadingComparison:
    workload: Reading
    ours: LoadOutcome
    peers: dict[str, LoadOutcome]

    @property
    def outcomes(self) -> dict[str, LoadOutcome]:
        return {MBOPT: self.ours} | self.peers

    @property
    def sound(self) -> bool:
        """mbopt ran, and everything that ran found the same shape."""
        loads = [side for side in self.outcomes.values() if isinstance(side, Load)]
        return isinstance(self.ours, Load) and len({(n.rows, n.features) for n in loads}) == 1

    @property
    def speed_up(self) -> float | None:
        return speed_up(self.ours, self.peers) if self.sound else None


@dataclass(frozen=True)
class OptimumComparison:
    workload: Optimum
    ours: SolveOutcome
    peers: dict[str, SolveOutcome]

    @property
    def outcomes(self) -> dict[str, SolveOutcome]:
        return {MBOPT: self.ours} | self.peers

    def arrived(self, solve: Solve) -> bool:
        return LEAST_GAP <= solve.gap <= self.workload.gap

    @property
    def sound(self) -> bool:
        """mbopt ran, and everything that ran ended within the gap above the minimum."""
        solves = [side for side in self.outcomes.values() if isinstance(side, Solve)]
        return isinstance(self.ours, Solve) and all(map(self.arrived, solves))

    @property
    def speed_up(self) -> float | None:
        return speed_up(self.ours, self.peers) if self.sound else None


AnyComparison = Comparison | SweepComparison | ReadingComparison | OptimumComparison
