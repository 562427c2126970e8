"""The parts from which the two networks are built."""

from course_systems.itgpt.layers.attention import Attention, Cache, EncoderLayer, Memory, extend_memory, mlp
from course_systems.itgpt.layers.blocks import Block, RelativeBias
from course_systems.itgpt.layers.rvq import DECAY, RARE, RVQ, residual_quantise

__all__ = [
    "DECAY",
    "RARE",
    "RVQ",
    "Attention",
    "Block",
    "Cache",
    "EncoderLayer",
    "Memory",
    "RelativeBias",
    "extend_memory",
    "mlp",
    "residual_quantise",
]
