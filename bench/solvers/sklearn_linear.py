"""scikit-learn: LogisticRegression, LinearSVC and Ridge, with their input checks off."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from problem import Model, Problem
from solvers import (
    BIASES,
    DIRECT,
    ITERATIONS,
    NEWTON_STEPS,
    TOLERANCES,
    Dial,
    Fit,
    Layout,
    Solver,
    cost,
    layouts,
    tolerance,
)
from workloads import Optimum

VERSION: str = sklearn.__version__

LOGISTIC = {
    "newton-cg": NEWTON_STEPS,
    "lbfgs": ITERATIONS,
    "newton-cholesky": NEWTON_STEPS,
    "sag": ITERATIONS,
    "saga": ITERATIONS,
}
RIDGE = {"cholesky": DIRECT, "svd": DIRECT} | dict.fromkeys(
    ("lsqr", "sparse_cg", "sag", "saga"), ITERATIONS
)
MOST_HESSIAN_ROWS = 10_000

Method = tuple[str, Dial, Any]  # with its estimator


def logistic_regression(workload: Optimum, **settings: object) -> Any:
    if workload.l1:  # `l1_ratio` took over from `penalty` in 1.8
        by_ratio = LogisticRegression().l1_ratio is not None
        settings |= {"l1_ratio": 1} if by_ratio else {"penalty": "l1"}
    return LogisticRegression(C=cost(workload), **settings)


def own_methods(workload: Optimum) -> Iterator[Method]:
    """Those with a true intercept."""
    shape = workload.shape
    if workload.loss == "squared":
        for name, dial in RIDGE.items():
            yield f"Ridge {name}", dial, Ridge(1 / cost(workload), solver=name)
    elif workload.loss == "logistic":
        for name in ["saga"] if workload.l1 else LOGISTIC:
            if name != "newton-cholesky" or shape.outputs * shape.features <= MOST_HESSIAN_ROWS:
                yield name, LOGISTIC[name], logistic_regression(workload, solver=name)


def liblinear_methods(workload: Optimum, bias: int) -> Iterator[Method]:
    """Those that call scikit-learn's own copy of LIBLINEAR."""
    if workload.loss == "squared" or workload.shape.outputs > 1:
        return
    for dual in [False] if workload.l1 else [True] if workload.loss == "hinge" else [False, True]:
        form = "dual" if dual else "primal"
        settings = {"dual": dual, "intercept_scaling": bias, "max_iter": ITERATIONS.most}
        if workload.loss == "logistic":
            model = logistic_regression(workload, solver="liblinear", **settings)
            yield f"liblinear {form}", TOLERANCES, model
        else:
            model = LinearSVC(C=cost(workload), loss=workload.loss.replace("-", "_"), **settings)
            yield f"LinearSVC {form}", TOLERANCES, model


def prepare(problem: Problem, workload: Optimum, layout: Layout, dial: Dial, model: Any) -> Fit:
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    warnings.simplefilter("ignore")  # it is stopped early on purpose
    x = layout.of(problem.x)
    y = problem.labels if workload.shape.classes else problem.targets.astype(layout.dtype)
    model.random_state = 0

    def fit(effort: int) -> Callable[[], Model]:
        if dial.is_tolerance:
            model.tol = tolerance(effort)
        else:
            model.tol, model.max_iter = 1e-15, effort
        model.fit(x, y)
        return lambda: (model.coef_.T.squeeze(), model.intercept_)

    return fit


def solvers(problem: Problem, workload: Optimum, device: str) -> list[Solver]:
    def solver(method: Method, layout: Layout, variant: str) -> Solver:
        name, dial, model = method
        return Solver(name, variant, dial, partial(prepare, problem, workload, layout, dial, model))

    for_liblinear = Layout(workload.shape.sparse, "float64")  # it would convert any other
    return [
        solver(method, for_liblinear, f"bias {bias}")
        for bias in BIASES
        for method in liblinear_methods(workload, bias)
    ] + [
        solver(method, layout, layout.name)
        for method in own_methods(workload)
        for layout in layouts(workload.shape)
    ]
