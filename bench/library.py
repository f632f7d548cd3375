"""libmbopt through ctypes: its options and errors, and a model on NumPy's arrays."""

import ctypes as c
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Library:
    def __init__(self, path: Path) -> None:
        self.calls = c.CDLL(str(path.resolve()))
        self.calls.mbopt_last_error.restype = c.c_char_p

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.calls.mbopt_last_error().decode())

    def make_options(self, settings: Mapping[str, str]) -> c.Array[c.c_double]:
        """An mbopt_options, whose size is the largest that the library accepts."""
        options = (c.c_double * 256)()
        for size in range(c.sizeof(options), 0, -8):
            self.calls.mbopt_options_init(options, c.c_size_t(size))
            if self.calls.mbopt_options_check(options) == 0:
                break
        for name, value in settings.items():
            self.check(self.calls.mbopt_options_set(options, name.encode(), value.encode()))
        return options

    def wrap(self, x: Floats, labels: Floats | None) -> c.c_void_p:
        data = c.c_void_p()
        rows, features = map(c.c_int64, x.shape)
        given = None if labels is None else labels.ctypes
        self.check(
            self.calls.mbopt_data_from_dense(
                x.ctypes, rows, features, features, given, c.byref(data)
            )
        )
        return data

    def train(self, x: Floats, labels: Floats, options: c.Array[c.c_double]) -> c.c_void_p:
        """The caller frees the model."""
        data, model = self.wrap(x, labels), c.c_void_p()
        self.check(self.calls.mbopt_train(data, options, c.byref(model)))
        self.calls.mbopt_data_free(data)
        return model

    def predict_classes(self, model: c.c_void_p, x: Floats) -> object:
        data, classes = self.wrap(x, None), np.empty(len(x), np.int32)
        first, count = c.c_int64(0), c.c_int64(len(x))
        self.check(self.calls.mbopt_predict_classes(model, data, first, count, classes.ctypes))
        self.calls.mbopt_data_free(data)
        return classes
