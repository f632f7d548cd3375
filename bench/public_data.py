"""The public data sets whose optima are known, in float64 and after --scale range."""

import gzip
import lzma
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import problem
import sparse_data
from problem import Model, Problem
from workloads import Shape

Doubles = NDArray[np.float64]


def idx_labels_path(images: Path) -> Path:
    return images.with_name(images.name.replace("images-idx3", "labels-idx1"))


def read_idx(path: Path, dimensions: int) -> Doubles:
    content = gzip.decompress(path.read_bytes())
    return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).astype(np.float64)


def read(public: Path, shape: Shape) -> tuple[Any, Doubles]:
    """The rows, as an array or as CSR, and the labels, both as the file has them."""
    path = shape.public_path(public)
    if "idx3" in path.name:
        return read_idx(path, 3).reshape(shape.rows, -1), read_idx(idx_labels_path(path), 1)
    if ".csv" in path.suffixes:
        table = np.loadtxt(path, delimiter=";", skiprows=1)
        return table[:, :-1].copy(), table[:, -1]

    from sklearn.datasets import load_svmlight_file

    with lzma.open(path) as file:
        x, labels = load_svmlight_file(file)
    if not shape.sparse:
        return x.toarray(), labels
    arrays = x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)  # as peers want them
    return sparse.csr_array(arrays, x.shape), labels


def mbopt_arguments(public: Path, shape: Shape, folder: Path) -> list[str]:
    """Names the unscaled data to mbopt. A table goes as .npy files, written in `folder`."""
    path = shape.public_path(public)
    if "idx3" in path.name:
        return [str(path), f"--labels={idx_labels_path(path)}"]
    if ".csv" not in path.suffixes:
        return [str(path)]
    rows_path, labels_path = problem.paths(folder, shape)
    for target, array in zip((rows_path, labels_path), read(public, shape), strict=True):
        np.save(target, array.astype(np.float32))
    return [str(rows_path), f"--labels={labels_path}"]


@dataclass(frozen=True)
class Scaled:
    problem: Problem  # its rows are (x - shifts) / divisors
    shifts: Doubles
    divisors: Doubles

    def convert(self, weights: Doubles, intercept: Doubles) -> Model:
        """From the file's units and [outputs, features], as mbopt saves a model."""
        return (weights * self.divisors).T.squeeze(), intercept + weights @ self.shifts


def load(public: Path, shape: Shape) -> Scaled:
    """No value in these sets is negative."""
    x, values = read(public, shape)
    if x.shape != (shape.rows, shape.features):
        raise ValueError(f"{shape.public_path(public)} has the shape {x.shape}")
    if shape.sparse:
        shifts, divisors = sparse_data.scale_range(x)
    else:
        shifts = x.min(axis=0)
        x -= shifts
        divisors = np.where(x.any(axis=0), x.max(axis=0), 1)
        x /= divisors
    labels = np.unique(values, return_inverse=True)[1].astype(np.int32)
    targets = problem.as_targets(labels, shape) if shape.classes else values.astype(np.float32)
    return Scaled(Problem(x, labels, targets), shifts, divisors)
