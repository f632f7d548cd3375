"""The generated data, and the objective that every side minimises on it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workloads import L2, Shape

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]


def paths(folder: Path, shape: Shape) -> tuple[Path, Path]:
    return folder / f"{shape.name}-x.npy", folder / f"{shape.name}-y.npy"


def generate(folder: Path, shape: Shape) -> None:
    """Saves uniform rows, with labels drawn from a softmax model of them."""
    random = np.random.default_rng([shape.rows, shape.features, shape.classes])
    x = random.random((shape.rows, shape.features), dtype=np.float32)
    x -= 0.5
    truth = random.standard_normal((shape.features, shape.classes), dtype=np.float32)
    scores = x @ truth * (8 / math.sqrt(shape.features)) + np.linspace(0, 1, shape.classes)
    labels = np.argmax(scores + random.gumbel(size=scores.shape), axis=1)
    x *= 10  # leaves mbopt's default scaling some work to do
    rows_path, labels_path = paths(folder, shape)
    np.save(rows_path, x)
    np.save(labels_path, labels.astype(np.int32))


@dataclass(frozen=True)
class Problem:
    x: Floats
    labels: Indices
    targets: Floats  # the labels as probabilities: [rows] for two classes, else [rows, classes]

    def objective(self, weights: Floats, intercept: Floats) -> float:
        """`weights` is [features] for two classes, else [features, classes]."""
        scores = (self.x @ weights + intercept).astype(np.float64)
        if scores.ndim == 1:
            normalisers = np.logaddexp(0, scores)
        else:
            normalisers = np.logaddexp.reduce(scores, axis=1)
        loss = (normalisers.sum() - (scores * self.targets).sum()) / len(scores)
        return float(loss + L2 / 2 * np.square(weights, dtype=np.float64).sum())


def load(folder: Path, shape: Shape) -> Problem:
    x, labels = (np.load(path) for path in paths(folder, shape))
    x /= np.maximum(x.max(axis=0), -x.min(axis=0))  # --scale range, on columns that span zero
    targets = labels if shape.outputs == 1 else np.eye(shape.classes)[labels]
    return Problem(x, labels, targets.astype(np.float32))


def objective_at_zero(shape: Shape) -> float:
    return math.log(shape.classes)
