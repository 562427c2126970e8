"""Viewers and plots. Each draws at once and returns nothing, so a cell may call several.

What chapters use most can be imported from here.
"""

import lazy_loader

# A module loads when one of its names is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "bodies": ["figure_body", "stick_figure"],
        "diagrams": ["diagram"],
        "plots": [
            "plot_bars",
            "plot_curves",
            "plot_matrices",
            "plot_panels",
            "plot_training",
            "show_table",
        ],
        "viewer": ["show_poses", "watch", "watch_couple", "watch_gif"],
        "widgets": ["choice", "explore", "slider", "switch"],
    },
)
