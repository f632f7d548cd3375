"""Holds `x @ weights.T + intercept` to mbopt's predictions: MODEL LIBSVM_FILE PREDICTIONS."""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

model_path, data_path, predictions_path = sys.argv[1:]
model = load_file(model_path)
with safe_open(model_path, "numpy") as file:
    metadata = file.metadata()

lines = Path(data_path).read_text().splitlines()
x = np.zeros((len(lines), model["weights"].shape[1]))
for row, line in enumerate(lines):
    for entry in line.split()[1:]:
        index, value = entry.split(":")
        x[row, int(index) - int(metadata["index_base"])] = float(value)

found = x @ model["weights"].T + model["intercept"]
classes = json.loads(metadata["classes"])
if len(classes) == 2:
    found = np.hstack([np.zeros_like(found), found])
if classes:
    found = np.exp(found) / np.exp(found).sum(axis=1, keepdims=True)

expected = np.loadtxt(predictions_path, ndmin=2)
print(f"{Path(data_path).name}: {np.abs(found - expected).max():.1e}")
np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
