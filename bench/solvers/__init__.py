"""The libraries whose solvers mbopt races to the optimum.

Each has a module here with its `VERSION` and a `solvers(problem, workload, device)` that lists
every way worth trying. The likely winners come first, since the rest are dropped once they lose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from problem import Model
from workloads import Optimum, Shape

# Fits from zero at a given effort, and waits for the device. What it returns fetches the model.
Fit = Callable[[int], Callable[[], Model]]

# LIBLINEAR's intercept is the weight of a constant feature. A larger constant lightens the penalty
# on it, but slows the solvers.
BIASES = (1, 10, 100)

MOST_DENSE_VALUES = 10**8  # for a dense copy of sparse rows
MOST_FLOAT64_VALUES = 2 * 10**7  # beyond the caches, twice the bytes only take longer


def tolerance(effort: int) -> float:
    return float(16 * 2 ** (-effort / 2))


@dataclass(frozen=True)
class Dial:
    """What a solver's effort means. It counts from 1."""

    most: int
    stride: int = 0  # for a search; 0 where all iterations cost alike, so that it can double them
    is_tolerance: bool = False

    def describe(self, effort: int) -> str:
        if self.is_tolerance:
            return f"tol {tolerance(effort):.2g}"
        return "direct" if self.most == 1 else f"{effort} it."


DIRECT = Dial(1)
ITERATIONS = Dial(8192)
NEWTON_STEPS = Dial(50, stride=1)
TOLERANCES = Dial(50, stride=2, is_tolerance=True)


@dataclass(frozen=True)
class Solver:
    method: str
    variant: str  # the layout of its rows, or how it gets an intercept
    dial: Dial
    prepare: Callable[[], Fit]  # lays the rows out, which is not timed

    @property
    def name(self) -> str:
        return f"{self.method}, {self.variant}"


@dataclass(frozen=True)
class Layout:
    sparse: bool
    dtype: str

    @property
    def name(self) -> str:
        return f"{'CSR' if self.sparse else 'dense'} {self.dtype}"

    def of(self, x: Any) -> Any:
        if self.sparse:
            return x.astype(self.dtype)
        return np.ascontiguousarray(x.toarray() if sparse.issparse(x) else x, self.dtype)


def layouts(shape: Shape) -> list[Layout]:
    values = shape.rows * shape.features
    stored = {True: shape.entries} if shape.sparse else {}
    if values <= MOST_DENSE_VALUES or not shape.sparse:
        stored[False] = values
    return [
        Layout(is_sparse, dtype)
        for is_sparse, count in stored.items()
        for dtype in ("float32", "float64")
        if dtype == "float32" or count <= MOST_FLOAT64_VALUES
    ]


def cost(workload: Optimum) -> float:
    """C, where the objective is C sum(loss) plus |w|^2 / 2 or |w|_1."""
    return 1 / ((workload.l1 or workload.l2) * workload.shape.rows)


@dataclass(frozen=True)
class Library:
    title: str
    module: str
    devices: tuple[str, ...]  # the first is where it runs without being asked for
    threaded: bool = True
    has_softmax: bool = True


LIBRARIES = {
    "liblinear": Library("LIBLINEAR", "liblinear", ("cpu",), threaded=False, has_softmax=False),
    "sklearn": Library("scikit-learn", "sklearn_linear", ("cpu",)),
    "torch": Library("PyTorch", "torch_lbfgs", ("cuda", "cpu")),
}
