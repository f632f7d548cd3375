"""PyTorch on sparse rows: EmbeddingBag with sparse gradients, and the loss's slope by hand.

Each batch's entries are gathered and on the device beforehand. The steps are plain calls, because
the sizes of sparse gradients depend on the data, which keeps them out of a CUDA graph.
"""

from functools import partial

import torch

import sparse_data
from peers import Task, Train
from peers.torch_fused import THREADS
from problem import Floats
from workloads import BETA1, BETA2, EPS

VERSION: str = torch.__version__

OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adagrad": partial(torch.optim.Adagrad, eps=EPS),
    "adam": partial(torch.optim.SparseAdam, betas=(BETA1, BETA2), eps=EPS),
}


def prepare(task: Task) -> list[Train]:
    workload = task.workload
    assert task.batches is not None and workload.shape.outputs == 1
    rows = sparse_data.with_ones(task.problem.x[task.batches.ravel()])
    batches = []
    for step, ids in enumerate(task.batches):
        x = rows[step * workload.batch : (step + 1) * workload.batch]
        arrays = (x.indices, x.indptr[:-1], x.data, task.problem.targets[ids, None])
        batches.append([torch.from_numpy(array).to(task.device) for array in arrays])

    bag = torch.nn.EmbeddingBag(rows.shape[1], 1, mode="sum", sparse=True, device=task.device)

    def train(threads: int) -> tuple[Floats, Floats]:
        torch.set_num_threads(threads)
        torch.nn.init.zeros_(bag.weight)
        optimizer = OPTIMIZERS[workload.optimizer](bag.parameters(), workload.rate)
        for columns, starts, values, targets in batches:
            optimizer.zero_grad()
            scores = bag(columns, starts, values)
            scores.backward(scores.detach().sigmoid().sub_(targets).div_(workload.batch))
            optimizer.step()
        result = bag.weight.detach().cpu().numpy()[:, 0]
        return result[:-1], result[-1]

    return [partial(train, threads) for threads in THREADS[task.device]]
