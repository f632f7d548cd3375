"""The libraries that mbopt is compared with.

Each has a module here with its `VERSION` and a `prepare(task)` that returns one `Train` for each
way worth trying. The fastest counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

from problem import Floats, Indices, Problem
from workloads import Workload

# Trains from zero, waits for the device, and returns the weights and the intercept.
Train = Callable[[], tuple[Floats, Floats]]

BOUNDED_STEPS = 2048


@dataclass(frozen=True)
class Task:
    problem: Problem
    workload: Workload
    device: str
    steps: int
    batches: Indices | None  # [steps, batch]; None for a full batch or a peer that shuffles


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    devices: tuple[str, ...]
    bounded_on: tuple[str, ...] = ()  # where a whole run would take too long
    only_plain_sgd: bool = False  # one row at a time, in whole epochs that it shuffles itself

    def takes(self, workload: Workload) -> bool:
        return not self.only_plain_sgd or (
            (workload.batch, workload.optimizer, workload.shape.outputs) == (1, "sgd", 1)
            and workload.steps % workload.shape.rows == 0
        )

    def steps(self, workload: Workload, device: str) -> int:
        return min(workload.steps, BOUNDED_STEPS) if device in self.bounded_on else workload.steps


PEERS = {
    "jax": Peer("JAX", "jax_scan", ("cpu", "cuda"), bounded_on=("cuda",)),
    "torch": Peer("PyTorch", "torch_fused", ("cpu", "cuda"), bounded_on=("cpu", "cuda")),
    "sklearn": Peer("scikit-learn", "sklearn_sgd", ("cpu",), only_plain_sgd=True),
}
