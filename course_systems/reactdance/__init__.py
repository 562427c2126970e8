"""ReactDance: a follower's dance from a leader and music.

What it takes to use the finished system can be imported from here, and README.md maps the rest.
"""

import lazy_loader

from course_systems.reactdance import migrations  # noqa: F401  (registers them)

# A module loads when one of its names is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "cleanup": ["cleaned_up"],
        "additions.partner": ["partner"],
        "additions.solo.choreography": ["dance_to_song"],
        "additions.solo.listening": ["song_energy"],
        "additions.solo.model": ["load_solo"],
        "sampling.solo": ["generate_solo"],
        "autoencoder.loading": ["load_autoencoder"],
        "data.couples": ["single_poses"],
        "data.frame": ["follower_in_frame", "leader_frame", "to_frame", "to_world"],
        "data.synthetic_music": ["soundtrack"],
        "diffusion.loading": ["load_duet", "load_first_duet"],
        "experiments.parts": ["TIMES", "denoising_errors"],
        "metrics.accuracy": ["mpjpe"],
        "metrics.liveliness": ["mean_speed", "pose_spread"],
        "metrics.physics": ["fast_share", "jerk"],
        "metrics.rhythm": ["tempo_fit"],
        "plots.codes": ["plot_codebooks", "plot_grid", "plot_usage"],
        "plots.dancers": ["plot_blocks", "plot_joint", "plot_joint_rows", "plot_paths"],
        "plots.guidance": ["plot_spectra", "plot_trade_off"],
        "plots.metrics": ["plot_clouds", "plot_motion_beats"],
        "plots.overview": ["reactdance_map"],
        "plots.study": ["show_seeds"],
        "plots.toy_problems": ["plot_histograms", "plot_passes"],
        "sampling.follower": ["generate"],
    },
)
