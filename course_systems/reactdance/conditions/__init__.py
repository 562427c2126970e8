"""What the denoiser is told: the leader's motion and the music, a row for each token."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "beat": ["beat_phase"],
        "leader": ["LeaderEncoder", "leader_features"],
        "music": ["tempo_of"],
    },
)
