"""PyTorch: gradients by hand, a fused optimizer, and on a GPU the whole run in one CUDA graph."""

from collections.abc import Callable
from functools import partial

import torch

from peers import Task, Train
from problem import Floats
from workloads import BETA1, BETA2, EPS, L2

VERSION: str = torch.__version__

# Small steps can be faster without the thread pool.
THREADS = {"cpu": {1, torch.get_num_threads()}, "cuda": {1}}


def make_optimizer(task: Task, weights: torch.Tensor) -> torch.optim.Optimizer:
    rate = task.workload.rate
    if task.workload.optimizer == "sgd":
        return torch.optim.SGD([weights], rate, fused=True)
    return torch.optim.Adam(
        [weights], rate, (BETA1, BETA2), EPS, fused=True, capturable=task.device == "cuda"
    )


def as_cuda_graph(run: Callable[[], None]) -> Callable[[], None]:
    # Handles and optimizer state must exist before the capture, and be made on a side stream.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    replay: Callable[[], None] = graph.replay
    return replay


def prepare(task: Task) -> list[Train]:
    torch.set_grad_enabled(False)
    torch.set_float32_matmul_precision("highest")  # no TF32
    features, size = task.workload.shape.features, task.workload.batch
    targets = torch.from_numpy(task.problem.targets).to(task.device)
    batches = None if task.batches is None else torch.from_numpy(task.batches).to(task.device)

    # A column of ones saves the intercept's own kernels. The padding keeps rows 16-byte aligned.
    x = torch.from_numpy(task.problem.x).to(task.device)
    x = torch.nn.functional.pad(x, (0, 4 - features % 4))
    x[:, features] = 1
    penalty = x.new_full(x.shape[1:], L2)
    penalty[features] = 0

    gathered = x.new_empty(size, x.shape[1])
    weights = x.new_zeros(*targets.shape[1:], x.shape[1])
    weights.grad = gradient = torch.zeros_like(weights)
    optimizer = make_optimizer(task, weights)

    def step(batch: torch.Tensor, wanted: torch.Tensor) -> None:
        if weights.ndim == 1:
            slopes = torch.mv(batch, weights).sigmoid_().sub_(wanted)
            gradient.addmv_(batch.T, slopes, beta=0, alpha=1 / size)
        else:
            slopes = torch.mm(batch, weights.T).softmax(dim=1).sub_(wanted)
            gradient.addmm_(slopes.T, batch, beta=0, alpha=1 / size)
        gradient.addcmul_(penalty, weights)
        optimizer.step()

    def run() -> None:
        if batches is None:
            for _ in range(task.steps):
                step(x, targets)
        else:
            for rows, wanted in zip(batches, targets[batches], strict=True):
                step(torch.index_select(x, 0, rows, out=gathered), wanted)

    # A graph holds addresses only, so `run` must stay referenced to keep its tensors alive.
    replay = as_cuda_graph(run) if task.device == "cuda" else None

    def train(threads: int) -> tuple[Floats, Floats]:
        torch.set_num_threads(threads)
        for tensor in (weights, *optimizer.state[weights].values()):
            tensor.zero_()
        (replay or run)()
        result = weights.cpu().numpy()
        return result[..., :features].T, result[..., features]

    return [partial(train, threads) for threads in THREADS[task.device]]
