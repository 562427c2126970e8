"""Ways to judge a generated follower. Chapter 9 shows how each is fooled, and `report` gathers them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "accuracy": ["mpjpe"],
        "contact": ["hand_contact"],
        "features": ["STRIDE", "WINDOW"],
        "frechet": ["frechet_distance"],
        "penetration": ["nearest_on_segment"],
        "physics": ["physical_foot_contact"],
        "rhythm": ["beat_alignment"],
    },
)
