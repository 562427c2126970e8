"""A policy as an ONNX file, the form in which a robot's computer would run it.

The prior, the critic and the discriminator only serve training, so none of them is in it.
"""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from course_lib.files import replacing
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.env.control import ABSOLUTE_SCALE, RESIDUAL_SCALE, ActionKind
from course_systems.pfm_hr.env.observation import OBSERVATION_SIZE
from course_systems.pfm_hr.policy.network import Policy, run_on
from course_systems.pfm_hr.robot import CONTROL_HZ

FORMAT_VERSION = 1
OPSET = 18  # the oldest that torch's exporter writes


def export_policy(policy: Policy, path: Path) -> None:
    """Write a graph from "observation" (N, 159) to "action" (N, 29), with what a controller needs to know."""
    import onnx

    network = copy.deepcopy(policy).cpu().eval()
    run_on(network.actor, torch.device("cpu"), torch.float32)
    with _quiet_exporter():
        program = torch.onnx.export(
            network,
            (torch.zeros(2, OBSERVATION_SIZE),),
            input_names=["observation"],
            output_names=["action"],
            dynamic_shapes=({0: torch.export.Dim("N")},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, which name the folders of this computer

    scale = RESIDUAL_SCALE if policy.actions == "residual" else ABSOLUTE_SCALE
    facts = {
        "format": FORMAT_VERSION,
        "control_hz": CONTROL_HZ,
        "joints": g1.JOINTS,
        "actions": policy.actions,
        "action_scale": scale.tolist(),
        "kp": g1.KP.tolist(),
        "kd": g1.KD.tolist(),
    }
    onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It remarks on packages that a policy does not use, and on torch's own deprecations."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logger.setLevel(level)


class OnnxPolicy:
    """The policy in a file from `course export`, as `play` can use it. Nothing of torch takes part."""

    def __init__(self, path: Path) -> None:
        import onnx
        from onnx.reference import ReferenceEvaluator

        model = onnx.load(path)
        facts = {fact.key: fact.value for fact in model.metadata_props}
        self.actions: ActionKind = json.loads(facts["actions"])
        self.session = ReferenceEvaluator(model)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Observations (N, O) to actions (N, 29)."""
        return self.session.run(["action"], {"observation": observations})[0]  # type: ignore[index]
