"""What joins the three systems: the demo and the capstone.

What it takes to use the finished system can be imported from here, and README.md maps the rest.
"""

import lazy_loader

from course_systems.capstone import migrations as migrations

# A module loads when one of its names is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "demo": ["Demo", "chart_input", "dance_through", "follower_for", "run_demo"],
        "inputs": ["DemoInput", "input_of", "own_input", "studio_input"],
        "plots": ["course_map", "show_retargeted", "watch_demo"],
    },
)
