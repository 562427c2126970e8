"""Placement, the first stage: when to step."""

from course_systems.itgpt.additions.consensus import consensus
from course_systems.itgpt.placement.conditions import ScalarEmbedding, scaled_conditions
from course_systems.itgpt.placement.diagnostic import (
    BPM_CLASSES,
    METER_CLASSES,
    Diagnostic,
    Reader,
    binarise,
    condition_classes,
    diagnostic_loss,
    ordinal_loss,
)
from course_systems.itgpt.placement.hierarchy import GatedCompression, Level, within_chunks
from course_systems.itgpt.placement.model import Placement, load_placement
from course_systems.itgpt.placement.sizes import THRESHOLD, PlacementSizes

__all__ = [
    "BPM_CLASSES",
    "METER_CLASSES",
    "THRESHOLD",
    "Diagnostic",
    "GatedCompression",
    "Level",
    "Placement",
    "PlacementSizes",
    "Reader",
    "ScalarEmbedding",
    "binarise",
    "condition_classes",
    "consensus",
    "diagnostic_loss",
    "load_placement",
    "ordinal_loss",
    "scaled_conditions",
    "within_chunks",
]
