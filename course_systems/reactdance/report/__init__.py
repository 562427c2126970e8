"""The metrics put to work: a table of all of them for a set of dances, and the faults of long ones."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "cost": ["cpu_seconds"],
        "long_dances": ["distance_by_quarter", "repeated", "seam_ratio"],
        "scores": ["real_fids", "real_floor", "score_dances"],
    },
)
