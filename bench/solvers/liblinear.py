"""LIBLINEAR: train() in the system's shared library, which leaves out the reading of a file."""

import ctypes as c
from collections.abc import Callable
from ctypes.util import find_library
from functools import partial

import numpy as np
from scipy import sparse

from problem import Model, Problem
from solvers import BIASES, TOLERANCES, Fit, Solver, cost, tolerance
from workloads import Optimum

if not (PATH := find_library("linear")):
    raise ImportError("there is no liblinear.so; Debian's liblinear-tools brings it")
library = c.CDLL(PATH)
library.train.restype = c.c_void_p
library.get_decfun_coef.restype = library.get_decfun_bias.restype = c.c_double

RELEASE = c.c_int.in_dll(library, "liblinear_version").value
VERSION = f"{RELEASE / 100:.2f}"
FIRST_WITH_FREE_BIAS = 240  # -R, for the primal solvers

# The numbers of -s, by loss.
PRIMAL = {"logistic": 0, "squared-hinge": 2, "squared": 11}
PRIMAL_L1 = {"logistic": 6, "squared-hinge": 5}
DUAL = {"logistic": 7, "squared-hinge": 1, "hinge": 3, "squared": 12}

NODE = np.dtype([("index", np.intc), ("value", np.float64)], align=True)
SILENCE = c.CFUNCTYPE(None, c.c_char_p)(lambda text: None)


class Rows(c.Structure):
    _fields_ = (
        ("count", c.c_int),
        ("features", c.c_int),
        ("labels", c.c_void_p),
        ("rows", c.c_void_p),
        ("bias", c.c_double),
    )


class Parameter(c.Structure):
    """As from 2.40. Earlier releases end at `nu`, whose zero they read as a null `init_sol`."""

    _fields_ = (
        ("solver_type", c.c_int),
        ("eps", c.c_double),
        ("C", c.c_double),
        ("nr_weight", c.c_int),
        ("weight_label", c.c_void_p),
        ("weight", c.c_void_p),
        ("p", c.c_double),
        ("nu", c.c_double),
        ("init_sol", c.c_void_p),
        ("regularize_bias", c.c_int),
        ("w_recalc", c.c_bool),
    )


def fetch(model: c.c_void_p, workload: Optimum) -> Model:
    """Also frees the model."""
    labels = (c.c_int * 2)()
    library.get_labels(model, labels)
    positive = list(labels).index(1) if workload.shape.classes else 0
    indices = range(1, workload.shape.features + 1)
    weights = np.array([library.get_decfun_coef(model, index, positive) for index in indices])
    intercept = np.array(library.get_decfun_bias(model, positive))
    library.free_and_destroy_model(c.byref(model))
    return weights, intercept


def prepare(problem: Problem, workload: Optimum, number: int, bias: int, free_bias: bool) -> Fit:
    count, features = problem.x.shape
    # Each row ends with the bias, and then with a node whose index is -1.
    endings = sparse.csr_array(np.full((count, 2), float(bias)))
    x = sparse.hstack([sparse.csr_array(problem.x), endings], format="csr")
    nodes = np.empty(x.nnz, NODE)
    nodes["index"], nodes["value"] = np.where(x.indices > features, -1, x.indices + 1), x.data
    offsets = NODE.itemsize * x.indptr[:-1].astype(np.uintp)
    labels = problem.targets.astype(np.float64)
    loss_factor = 0.5 if workload.loss == "squared" else 1  # its squared loss lacks the half
    library.set_print_string_function(SILENCE)

    def fit(effort: int) -> Callable[[], Model]:
        starts = offsets + np.uintp(nodes.ctypes.data)
        rows = Rows(count, features + 1, labels.ctypes.data, starts.ctypes.data, bias)
        parameter = Parameter(
            number, tolerance(effort), loss_factor * cost(workload), regularize_bias=not free_bias
        )
        library.srand(1)  # the coordinate solvers shuffle with rand()
        model = c.c_void_p(library.train(c.byref(rows), c.byref(parameter)))
        return partial(fetch, model, workload)

    return fit


def solvers(problem: Problem, workload: Optimum, device: str) -> list[Solver]:
    found = []
    for numbers in (PRIMAL_L1,) if workload.l1 else (PRIMAL, DUAL):
        if (number := numbers.get(workload.loss)) is None:
            continue
        variants = {f"-B {bias}": (bias, False) for bias in BIASES}
        if numbers is not DUAL and RELEASE >= FIRST_WITH_FREE_BIAS:
            variants = {"-B 1 -R": (1, True)} | variants
        found += [
            Solver(
                f"-s {number}", name, TOLERANCES, partial(prepare, problem, workload, number, *how)
            )
            for name, how in variants.items()
        ]
    return found
