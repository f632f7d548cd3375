"""The generated data, and the objective that every side minimises on it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sparse_data
from workloads import DELTA, Optimum, Shape, Workload

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]
Reals = NDArray[np.floating[Any]]
Model = tuple[Reals, Reals]  # the weights and the intercept


def paths(folder: Path, shape: Shape) -> tuple[Path, Path]:
    return folder / f"{shape.name}-x.npy", folder / f"{shape.name}-y.npy"


def generate(folder: Path, shape: Shape) -> None:
    """Saves uniform rows, with labels from a softmax model of them, or noisy linear targets."""
    random = np.random.default_rng([shape.rows, shape.features, shape.classes])
    x = random.random((shape.rows, shape.features), dtype=np.float32)
    x -= 0.5
    columns = shape.classes or 1
    truth = random.standard_normal((shape.features, columns), dtype=np.float32)
    scores = x @ truth * (8 / math.sqrt(shape.features)) + np.linspace(0, 1, columns)
    scores += random.gumbel(size=scores.shape)
    labels = scores.argmax(axis=1) if shape.classes else scores[:, 0] / np.sqrt(np.mean(scores**2))
    x *= 10  # leaves mbopt's default scaling some work to do
    rows_path, labels_path = paths(folder, shape)
    np.save(rows_path, x)
    np.save(labels_path, labels.astype(np.int32 if shape.classes else np.float32))


@dataclass(frozen=True)
class Problem:
    x: Any  # a NumPy array, or SciPy's CSR
    labels: Indices
    targets: Floats  # values, or labels as probabilities: [rows], or [rows, classes] from 3 classes

    def objective(self, workload: Workload | Optimum, weights: Reals, intercept: Reals) -> float:
        """`weights` is [features] for one output, else [features, classes]."""
        scores = (self.x @ weights + intercept).astype(np.float64)
        if workload.loss == "squared":
            total = np.square(scores - self.targets).sum() / 2
        elif workload.loss == "huber":
            distances = np.abs(scores - self.targets)
            capped = np.minimum(distances, DELTA)
            total = (capped * (distances - capped / 2)).sum()
        elif workload.loss in ("hinge", "squared-hinge"):
            shortfalls = np.maximum(0, 1 - (2 * self.targets - 1) * scores)
            total = (shortfalls if workload.loss == "hinge" else np.square(shortfalls)).sum()
        else:
            one_output = scores.ndim == 1
            normalisers = np.logaddexp(0, scores) if one_output else np.logaddexp.reduce(scores, 1)
            total = normalisers.sum() - (scores * self.targets).sum()
        penalty = workload.l2 / 2 * np.square(weights, dtype=np.float64).sum()
        penalty += workload.l1 * np.abs(weights).sum(dtype=np.float64)
        return float(total / len(scores) + penalty)


def as_targets(labels: Indices, shape: Shape) -> Floats:
    targets = labels if shape.outputs == 1 else np.eye(shape.classes, dtype=np.float32)[labels]
    return targets.astype(np.float32)


def load(folder: Path, shape: Shape) -> Problem:
    if shape.sparse:
        x, labels = sparse_data.load(folder, shape)
    else:
        x, labels = (np.load(path) for path in paths(folder, shape))
        x /= np.maximum(x.max(axis=0), -x.min(axis=0))  # --scale range, on columns that span zero
    return Problem(x, labels, as_targets(labels, shape))
