"""The data: the course's couples and solos, the papers' data sets, and the windows that are cut from them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "couples": ["at_speed"],
        "frame": ["Frame", "follower_in_frame", "leader_frame", "to_frame", "to_world"],
        "synthetic_music": ["soundtrack"],
        "windows": ["window_starts"],
    },
)
