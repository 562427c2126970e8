"""The map of the whole system, which each chapter shows with its own part lit."""

from course_lib.viz.diagrams import diagram


def reactdance_map(*lit: str) -> None:
    """The whole of ReactDance, with the named parts lit."""
    boxes = {
        "real follower\n(in training)": (0, 0),
        "encoders\nthree streams": (1, 0),
        "HFSQ\ncoarse + fine codes": (2.1, 0),
        "leader": (0, 1),
        "music": (0, 1.7),
        "denoiser\nnoise → codes": (2.1, 1.3),
        "BLC\nall blocks at once": (1.55, 2.4),
        "LDCFG\nguidance per stage": (2.7, 2.4),
        "decoders\ncodes → motion": (3.3, 0.65),
        "follower": (4.3, 0.65),
    }
    arrows = [
        ("real follower", "encoders", "HFSQ", "decoders", "follower"),
        ("leader", "denoiser", "decoders"),
        ("music", "denoiser"),
        ("HFSQ", "denoiser"),
        ("BLC", "denoiser"),
        ("LDCFG", "denoiser"),
    ]
    alt = (
        "ReactDance: encoders and HFSQ turn a follower into codes; a denoiser makes such codes from a leader "
    )
    diagram(boxes, arrows, f"{alt}and music; decoders turn codes into motion. Lit: {', '.join(lit)}.", lit)
