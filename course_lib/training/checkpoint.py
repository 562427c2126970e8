"""Checkpoints: one safetensors file that holds tensors, a format version and settings, and runs no code."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.migrations.checkpoints import migrate
from course_lib.training.extending import in_words, own_code

FORMAT_VERSION = 3  # an earlier one is migrated as it is loaded

Model = TypeVar("Model", bound=nn.Module)


@dataclass
class Checkpoint:
    kind: str  # the recipe whose model this is, such as "hfsq"
    settings: dict[str, Any]
    tensors: dict[str, Tensor]  # a state dict; normalisers are buffers, so they are in it
    notes: dict[str, Any] = field(default_factory=dict)  # the step, its validation scores, and so on
    own: dict[str, str] = field(default_factory=dict)  # the names of the user's code in the run, by role


def save_checkpoint(path: Path, checkpoint: Checkpoint, half: bool = False) -> None:
    """Write all of the file or none of it. `half` keeps matrices as float16, which halves its size."""
    tensors = {
        name: tensor.detach().cpu().clone().contiguous() for name, tensor in checkpoint.tensors.items()
    }
    if half:
        tensors = {
            name: t.half() if t.is_floating_point() and t.ndim > 1 else t for name, t in tensors.items()
        }
    header = {
        "format": FORMAT_VERSION,
        "kind": checkpoint.kind,
        "settings": checkpoint.settings,
        "notes": checkpoint.notes,
        "own": checkpoint.own,
    }
    header["sha256"] = _checksum(header, tensors)
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(save(tensors, {"course": json.dumps(header)}))
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place


def _checksum(header: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def load_checkpoint(path: Path, kind: str, *other_kinds: str) -> Checkpoint:
    """Read a checkpoint of an expected kind. Float16 tensors come back as float32."""
    way_out = "Give the model.safetensors of a run made by `course train`."
    if not path.is_file():
        raise CourseError(f"{path}: there is no such file. {way_out}")
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["course"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT_VERSION
        parts = [] if newer else [header[name] for name in ("kind", "settings", "notes")]
        own = {str(role): str(name) for role, name in dict(header.get("own", {})).items()}
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        raise CourseError(
            f"{path}: it is damaged, or is not one of the course's checkpoints. {way_out}"
        ) from None
    if newer:
        raise CourseError(f"{path}: a newer version of the course wrote it. Update the course to open it.")
    if (stated := header.pop("sha256", None)) and stated != _checksum(header, tensors):
        raise CourseError(f"{path}: it is damaged: its checksum does not match. Copy or download it again.")
    own_kind, settings, notes = parts
    if own_kind not in (kind, *other_kinds):
        raise CourseError(f"{path}: it is a checkpoint of {own_kind!r}, where {kind!r} is needed. {way_out}")
    tensors = {
        name: t.float() if t.is_floating_point() and t.itemsize == 2 else t for name, t in tensors.items()
    }
    may_be_minus_infinity = own or own_kind.endswith(" state")  # a user's mask, or a run's best score so far
    for name, tensor in tensors.items():
        if (
            tensor.is_floating_point()
            and not (tensor < torch.inf if may_be_minus_infinity else tensor.isfinite()).all()
        ):
            raise CourseError(
                f"{path}: it is damaged: the weights {name} are not finite. Copy it or train it again."
            )
    saved = Checkpoint(own_kind, settings, tensors, notes, own)
    migrate(saved, header["format"])
    return saved


def with_weights(model: Model, saved: Checkpoint, path: Path, argument: str = "model") -> Model:
    """`model` with the weights that were read from `path`, if it has the classes that they were trained in.

    `argument` is the loader's parameter through which a user hands a class in.
    """
    now = own_code(model)
    lacking = {role: name for role, name in saved.own.items() if now.get(role) != name}
    if classes := {role: name for role, name in lacking.items() if role.partition(".")[0] == "model"}:
        raise CourseError(
            f"{path}: it was trained with {in_words(classes)}, which is not the course's own. "
            f"Load or evaluate it in Python, and hand the class in: {argument}={next(iter(classes.values()))}."
        )
    if tried := {role: name for role, name in lacking.items() if role.startswith("use(")}:
        print(
            f"warning: {path} was trained with {in_words(tried)}, which is not in use now.", file=sys.stderr
        )
    try:
        model.load_state_dict(saved.tensors)
    except RuntimeError as error:
        fault = str(error).splitlines()[1].strip()[:200]
        raise CourseError(
            f"{path}: its weights do not fit this network ({fault}). Hand in the one that it trained, as {argument}=."
        ) from None
    vars(model)["trained_with"] = saved.own
    return model
