"""scikit-learn: SGDClassifier in float32, with its input checks and stopping rule off."""

from functools import partial

import sklearn
from sklearn.linear_model import SGDClassifier

from peers import Task, Train
from problem import Floats

VERSION: str = sklearn.__version__


def prepare(task: Task) -> list[Train]:
    sklearn.set_config(assume_finite=True)
    model = SGDClassifier(
        loss="hinge" if task.workload.loss == "hinge" else "log_loss",
        alpha=task.workload.l2,
        learning_rate="constant",
        eta0=task.workload.rate,
        max_iter=task.steps // task.workload.shape.rows,
        tol=None,
        random_state=0,
    )

    def train(jobs: int) -> tuple[Floats, Floats]:
        model.set_params(n_jobs=jobs).fit(task.problem.x, task.problem.labels)
        return model.coef_.T.squeeze(), model.intercept_

    # With several classes it can fit them on all cores.
    return [
        partial(train, jobs) for jobs in ((1,) if task.workload.shape.outputs == 1 else (1, -1))
    ]
