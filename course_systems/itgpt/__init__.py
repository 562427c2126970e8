"""ITGPT: from a song to step charts, in two stages. Placement says when to step, and selection says where.

What it takes to use the finished system can be imported from here, and README.md maps the rest.
"""

import lazy_loader

import course_systems.itgpt.migrations  # noqa: F401

# A module loads when one of its names is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "chart.song": ["Chart", "Song", "slot_grid"],
        "chart.timing": ["BAR", "SLOTS", "Timing", "steady"],
        "chart.tokens": ["MIRRORED", "TOKENS"],
        "data.corpus": ["chart_songs", "heard_samples", "heard_takes", "recorded_songs", "validation_takes"],
        "data.excerpts": ["whole_take"],
        "data.synthetic.audio": ["perform"],
        "data.synthetic.planted": ["PHRASE", "planted_crashes", "planted_phrases"],
        "data.takes": ["band_take"],
        "features.frames": ["step_frames"],
        "features.spectrogram": ["analyse"],
        "generate.arrows": ["choose_arrows"],
        "generate.charts": ["make_charts"],
        "guided.charts": ["more_charts"],
        "guided.model": ["Guide", "load_guide"],
        "metrics.placement": [
            "best_threshold",
            "placed",
            "placed_by",
            "placed_by_consensus",
            "placement_scores",
            "pooled_f1",
        ],
        "metrics.selection": ["selection_scores"],
        "placement.model": ["Placement", "load_placement"],
        "plots.arrows": ["play", "plot_charts", "plot_strips"],
        "plots.figures": [
            "itgpt_map",
            "plot_beats",
            "plot_grids",
            "plot_paces",
            "plot_quantised",
            "plot_seeds",
            "plot_steps_on_audio",
        ],
        "selection.model": ["Selection", "load_selection"],
        "simfiles.audio": ["load_song_audio"],
        "simfiles.reading": ["read_song"],
        "simfiles.writing": ["note_text", "plain_name", "simfile_text"],
        "timing": ["find_timing"],
    },
)
