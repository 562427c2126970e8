"""DDC's weights, which are downloaded like a recording, and stored as TensorFlow.js stores them."""

import json
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from course_lib.data.tiers import recorded

PARTS = ("feature_extraction", "step_placement", "step_selection")
Weights = dict[str, Tensor]  # by TensorFlow's names, in its shapes: a matrix is (inputs, outputs)


def load_weights() -> Weights | None:
    """The weights of all three parts; or None if they cannot be had, which one line says."""
    folder = recorded("ddc", instead="Leaving out Dance Dance Convolution, for want of its weights")
    if folder is None:
        return None
    return {name: tensor for part in PARTS for name, tensor in read_weights(folder / "ddc" / part).items()}


def read_weights(folder: Path) -> Weights:
    """One file of float32, cut up in the order and the shapes of the manifest beside it."""
    (manifest,) = json.loads((folder / "weights_manifest.json").read_text(encoding="utf-8"))
    values = torch.from_numpy(np.fromfile(folder / manifest["paths"][0], dtype="<f4"))
    shapes = {entry["name"]: entry["shape"] for entry in manifest["weights"]}
    pieces = values.split([math.prod(shape) for shape in shapes.values()])
    return {name: piece.view(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}
