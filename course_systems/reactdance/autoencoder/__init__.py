"""The motion autoencoder: three body streams, each with an encoder, an HFSQ and a decoder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "loading": ["load_autoencoder"],
        "model": ["MotionAutoencoder", "StreamAutoencoder", "UNIT", "reconstruct"],
        "sizes": ["AutoencoderSizes"],
        "streams": ["join_streams", "split_streams"],
    },
)
