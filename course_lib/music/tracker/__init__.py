"""The beat tracker behind `course chart`, `dance`, `duet` and `demo`.

A small network gives each frame a chance of being a beat (`network`), and `decoding` chooses the beats: on one exact
tempo if that will do (`steady`), or else by dynamic programming (`moving`). `course train beats` trains the network.
Chapters 2 and 19 build simpler trackers by hand.
"""

import lazy_loader

# torch loads when one of these is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"decoding": ["TEMPOS", "UNSURE", "Beats", "track"]}
)
