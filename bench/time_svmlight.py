"""Times scikit-learn's reader of LIBSVM text. Run as a script, it prints one line of JSON."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from child import run_child
from results import Failure, Load, LoadOutcome

TIMEOUT_SECONDS = 600


def time_svmlight(path: Path) -> LoadOutcome:
    """Once, since it takes long enough for that to be steady."""
    ended = run_child([sys.executable, __file__, path], TIMEOUT_SECONDS)
    return Load(**json.loads(ended.output)) if ended.status == 0 else Failure(ended.reason)


def main() -> None:
    import sklearn
    from sklearn.datasets import load_svmlight_file

    start = time.perf_counter()
    x, _ = load_svmlight_file(sys.argv[1], dtype=np.float32)
    rows, features = x.shape
    load = Load(time.perf_counter() - start, rows, features, sklearn.__version__)
    print(json.dumps(asdict(load)))


if __name__ == "__main__":
    main()
