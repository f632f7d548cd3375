"""scikit-learn: SGDClassifier in float32, with its input checks and stopping rule off."""

import sklearn
from sklearn.linear_model import SGDClassifier

from peers import Task, Train
from problem import Floats
from workloads import L2

VERSION: str = sklearn.__version__


def prepare(task: Task) -> list[Train]:
    sklearn.set_config(assume_finite=True)
    model = SGDClassifier(
        loss="log_loss",
        alpha=L2,
        learning_rate="constant",
        eta0=task.workload.rate,
        max_iter=task.steps // task.workload.shape.rows,
        tol=None,
        random_state=0,
    )

    def train() -> tuple[Floats, Floats]:
        model.fit(task.problem.x, task.problem.labels)
        return model.coef_[0], model.intercept_

    return [train]
