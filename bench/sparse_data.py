"""Sparse data sets, each as LIBSVM text for mbopt and as CSR arrays for the peers."""

import lzma
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from workloads import Shape

BLOCK_ROWS = 10_000


def text_path(folder: Path, shape: Shape) -> Path:
    return folder / f"{shape.name}.svm"


def arrays_path(folder: Path, shape: Shape) -> Path:
    return folder / f"{shape.name}.npz"


def write_text(
    file: BinaryIO, x: sparse.csr_array, labels: NDArray[np.int32], after_label: str = ""
) -> None:
    """Writes rows with indices from 1. Tables of spellings make it 10 times as fast as printing."""
    indices = np.array([b" %d:" % (column + 1) for column in range(x.shape[1])])
    for top in range(0, x.shape[0], BLOCK_ROWS):
        block = x[top : top + BLOCK_ROWS]
        distinct, ids = np.unique(block.data, return_inverse=True)
        values = np.array([b"%g" % value for value in distinct.tolist()])
        pairs = np.rec.fromarrays([indices[block.indices], values[ids]])
        padded, ends = pairs.tobytes(), (block.indptr.astype(np.int64) * pairs.itemsize).tolist()
        for label, start, end in zip(labels[top:].tolist(), ends, ends[1:], strict=False):
            row = padded[start:end].translate(None, b"\0")
            file.write(b"%d%s%s\n" % (label, after_label.encode(), row))


def zipf_ranks(
    random: np.random.Generator, lengths: NDArray[np.int64], features: int
) -> NDArray[np.int64]:
    """Rank r has a chance of about 1 / r. A repeat moves up to the next rank that its row lacks."""
    places = np.arange(lengths.max())
    used = places < lengths[:, None]
    ranks = ((features - len(places)) ** random.random(used.shape)).astype(np.int64) - 1
    ranks = np.sort(np.where(used, ranks, features), axis=1)
    distinct: NDArray[np.int64] = np.maximum.accumulate(ranks - places, axis=1) + places
    return distinct[used]


def generate_zipf(shape: Shape) -> tuple[sparse.csr_array, NDArray[np.int32]]:
    """Rows have half to 1.5 times the mean length, and the same lengths at any number of features.

    Common features lie anywhere among the columns, as they do after hashing.
    """
    random = np.random.default_rng([shape.rows, shape.entries])
    mean = shape.entries // shape.rows
    offsets = random.integers(-mean // 2, mean // 2 + 1, shape.rows // 2)
    lengths = mean + np.concatenate([offsets, -offsets])
    column_of = random.permutation(shape.features).astype(np.int32)
    blocks = np.split(lengths, range(BLOCK_ROWS, shape.rows, BLOCK_ROWS))
    columns = np.concatenate([column_of[zipf_ranks(random, b, shape.features)] for b in blocks])
    values = random.integers(1, 1001, len(columns), dtype=np.int16) / np.float32(1000)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    x = sparse.csr_array((values, columns, starts), (shape.rows, shape.features))
    x.sort_indices()
    scores = x @ random.standard_normal(shape.features, dtype=np.float32)
    margins = 3 * (scores - scores.mean()) / scores.std() + 1
    return x, (margins > random.logistic(size=shape.rows)).astype(np.int32)


def prepare(folder: Path, shape: Shape, public: Path) -> None:
    """Writes both files, unless an earlier run has left them in `folder`."""
    text, arrays = text_path(folder, shape), arrays_path(folder, shape)
    if text.exists() and arrays.exists():
        return
    if shape.source:
        from sklearn.datasets import load_svmlight_file

        text.write_bytes(lzma.decompress(shape.public_path(public).read_bytes()))
        x, spelt = load_svmlight_file(str(text), dtype=np.float32)
        labels = np.unique(spelt, return_inverse=True)[1].astype(np.int32)
    else:
        x, labels = generate_zipf(shape)
        with text.open("wb") as file:
            write_text(file, x, labels)
    unfinished = arrays.with_suffix(".part.npz")
    starts, columns = x.indptr.astype(np.int32), x.indices.astype(np.int32)  # as peers want them
    np.savez(unfinished, values=x.data, columns=columns, starts=starts, labels=labels)
    unfinished.rename(arrays)


def scale_range(x: sparse.csr_array) -> tuple[NDArray[Any], NDArray[Any]]:
    """--scale range in place, for values that are never negative. Gives shifts and divisors."""
    (rows, features), values, columns = x.shape, x.data, x.indices
    shifts, highest = np.zeros((2, features), values.dtype)
    for column in np.flatnonzero(np.bincount(columns) == rows):
        own = columns == column
        shifts[column] = values[own].min()
        values[own] -= shifts[column]
    np.maximum.at(highest, columns, values)
    divisors = np.where(highest > 0, highest, 1)
    values /= divisors[columns]
    return shifts, divisors


def load(folder: Path, shape: Shape) -> tuple[sparse.csr_array, NDArray[np.int32]]:
    """Gives the rows after --scale range, and their classes."""
    with np.load(arrays_path(folder, shape)) as saved:
        arrays, labels = (saved["values"], saved["columns"], saved["starts"]), saved["labels"]
    x = sparse.csr_array(arrays, (shape.rows, shape.features))
    scale_range(x)
    return x, labels


def with_ones(x: sparse.csr_array) -> sparse.csr_array:
    """Adds a last column for the intercept."""
    return sparse.hstack([x, sparse.csr_array(np.ones((x.shape[0], 1), np.float32))], format="csr")
