"""What a run of the benchmark finds."""

from dataclasses import dataclass, field

from problem import objective_at_zero
from workloads import Workload

MBOPT = "mbopt"  # the column with the engine and the team left on auto

# The sides shuffle differently, so their objectives agree only to within the sampling noise.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Timing:
    epoch_seconds: float  # scaled to as many row accesses as the data has rows
    steps: int
    objective: float
    detail: str  # a peer's version, or what mbopt ran on


@dataclass(frozen=True)
class Failure:
    reason: str
    refused: bool = False  # the side does not take this workload, which is no fault


Outcome = Timing | Failure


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
        return 1.25 * self.workload.shape.bytes + 64e6

    def deviation(self, timing: Timing) -> float | None:
        """The distance from mbopt's objective after as many steps, over mbopt's descent by then."""
        reference = self.references.get(timing.steps)
        if not isinstance(reference, Timing):
            return None
        descent = objective_at_zero(self.workload.shape) - reference.objective
        return abs(timing.objective - reference.objective) / descent if descent > 0 else None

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
        """Over the fastest peer. A result that is not sound has none."""
        ours = self.ours[MBOPT]
        theirs = [peer.epoch_seconds for peer in self.peers.values() if isinstance(peer, Timing)]
        if not (self.sound and theirs and isinstance(ours, Timing)):
            return None
        return min(theirs) / ours.epoch_seconds
