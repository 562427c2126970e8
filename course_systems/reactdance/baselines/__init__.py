"""What ReactDance is compared with. Nothing in this folder runs in a shipped model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "long_dances": ["autoregressive", "stitched"],
        "simple_followers": ["baseline_followers", "examples", "facing_frame", "leader_context"],
    },
)
