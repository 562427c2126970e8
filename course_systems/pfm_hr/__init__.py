"""PFM-HR: a pose prior, the Pose Geometry Score, and a simulated Unitree G1 that learns to track motion.

What it takes to use the finished system can be imported from here, and README.md maps the rest.
"""

import lazy_loader

from course_systems.pfm_hr import migrations as migrations

# A module loads when one of its names is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "clip_files": ["read_clip"],
        "clips": ["Clip", "Reference"],
        "data": ["available_skills", "corpus_clips", "skill_clip", "studio"],
        "pgs": ["control_poses", "jittered", "score_motion"],
        "policy": ["VALIDATION_SEED", "load_policy", "measure", "play", "shipped_policies"],
        "ppo": ["Learner", "LearnerSettings"],
        "prior": ["load_prior"],
        "robot": ["CONTROL_HZ", "State", "angle_between", "stand"],
        "plots": [
            "pfm_hr_map",
            "plot_clouds",
            "plot_ellipses",
            "plot_histograms",
            "plot_landscapes",
            "plot_paths",
            "plot_seed_bands",
            "plot_seed_curves",
            "plot_seed_dots",
            "plot_steps",
            "redraw_curves",
            "show_filmstrips",
            "show_robot_poses",
            "watch_robots",
        ],
    },
)
