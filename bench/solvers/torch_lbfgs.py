"""PyTorch: full-batch torch.optim.LBFGS in float32, with gradients by hand.

For a hinge or an l1 penalty it gets a subgradient, which is often enough for 1%.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from problem import Model, Problem
from solvers import ITERATIONS, Fit, Layout, Solver, layouts
from workloads import Optimum

VERSION: str = torch.__version__

HISTORY = 10  # each pair costs several launches an iteration, and the default is 100


def losses_and_slopes(
    loss: str, scores: torch.Tensor, targets: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Both arguments are [rows, outputs]."""
    if loss == "squared":
        errors = scores - targets
        return errors.square() / 2, errors
    if loss == "logistic" and scores.shape[1] > 1:
        logarithms = scores.log_softmax(dim=1)
        return -logarithms * targets, logarithms.exp() - targets
    if loss == "logistic":
        return torch.nn.functional.softplus(scores) - scores * targets, scores.sigmoid() - targets
    signs = 2 * targets - 1
    shortfalls = (1 - signs * scores).relu()
    if loss == "hinge":
        return shortfalls, -signs * shortfalls.sign()
    return shortfalls.square(), -2 * signs * shortfalls


def as_csr_tensor(x: Any, device: str) -> torch.Tensor:
    return torch.sparse_csr_tensor(x.indptr, x.indices, x.data, x.shape, device=device)


def prepare(problem: Problem, workload: Optimum, layout: Layout, device: str) -> Fit:
    torch.set_float32_matmul_precision("highest")  # no TF32
    shape, rows = workload.shape, layout.of(problem.x)
    if layout.sparse:
        x, transposed = as_csr_tensor(rows, device), as_csr_tensor(rows.T.tocsr(), device)
    else:
        x = torch.from_numpy(rows).to(device)
        transposed = x.T
    targets = torch.from_numpy(problem.targets).to(device).reshape(shape.rows, -1)
    model = torch.zeros(shape.features + 1, shape.outputs, device=device)
    weights, intercept = model[:-1], model[-1]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def evaluate() -> torch.Tensor:
        losses, slopes = losses_and_slopes(workload.loss, x @ weights + intercept, targets)
        model.grad = torch.cat([transposed @ slopes, slopes.sum(dim=0, keepdim=True)]) / shape.rows
        objective = losses.sum(dtype=torch.float64) / shape.rows
        if workload.l2:
            model.grad[:-1].add_(weights, alpha=workload.l2)
            objective += workload.l2 / 2 * weights.square().sum()
        if workload.l1:
            model.grad[:-1].add_(weights.sign(), alpha=workload.l1)
            objective += workload.l1 * weights.abs().sum()
        return objective

    def fit(effort: int) -> Callable[[], Model]:
        model.zero_()
        torch.optim.LBFGS(
            [model],
            max_iter=effort,
            max_eval=25 * effort,
            tolerance_grad=0,
            tolerance_change=1e-12,
            history_size=HISTORY,
            line_search_fn="strong_wolfe",
        ).step(evaluate)
        if device == "cuda":
            torch.cuda.synchronize()
        return lambda: (weights.cpu().numpy().squeeze(), intercept.cpu().numpy())

    fit(3)  # loads the kernels
    return fit


def solvers(problem: Problem, workload: Optimum, device: str) -> list[Solver]:
    return [
        Solver(
            "L-BFGS", layout.name, ITERATIONS, partial(prepare, problem, workload, layout, device)
        )
        for layout in layouts(workload.shape)
        if layout.dtype == "float32"
    ]
