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
    suits: Callable[[Workload], bool] = lambda workload: not workload.shape.sparse

    def takes(self, workload: Workload) -> bool:
        is_plain_sgd = (workload.batch, workload.optimizer) == (1, "sgd")
        in_whole_epochs = workload.steps % workload.shape.rows == 0
        return self.suits(workload) and (
            not self.only_plain_sgd or (is_plain_sgd and in_whole_epochs)
        )

    def steps(self, workload: Workload, device: str) -> int:
        return min(workload.steps, BOUNDED_STEPS) if device in self.bounded_on else workload.steps


def is_one_against_the_rest(workload: Workload) -> bool:
    return workload.shape.outputs == 1 or workload.loss == "hinge"


PEERS = {
    "jax": Peer("JAX", "jax_scan", ("cpu", "cuda"), bounded_on=("cuda",)),
    "torch": Peer(
        "PyTorch",
        "torch_fused",
        ("cpu", "cuda"),
        bounded_on=("cpu", "cuda"),
        suits=lambda workload: (
            not workload.shape.sparse
            and workload.loss == "logistic"
            and workload.optimizer in ("sgd", "adam")
        ),
    ),
    "sklearn": Peer(
        "scikit-learn", "sklearn_sgd", ("cpu",), only_plain_sgd=True, suits=is_one_against_the_rest
    ),
    "vw": Peer(
        "Vowpal Wabbit",
        "vowpal_wabbit",
        ("cpu",),
        only_plain_sgd=True,
        suits=lambda workload: workload.shape.sparse and is_one_against_the_rest(workload),
    ),
    "torch-sparse": Peer(
        "PyTorch EmbeddingBag",
        "torch_embedding_bag",
        ("cpu", "cuda"),
        bounded_on=("cpu", "cuda"),
        suits=lambda workload: workload.shape.sparse and workload.l2 == 0,
    ),
}
