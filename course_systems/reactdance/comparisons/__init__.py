"""Two other papers' ideas in our own network, as baselines: diffusion on raw joints, and predicting the next code."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"raw_joints": ["train_on_joints"]})
