"""The map of PFM-HR that opens each of its chapters."""

from course_lib.viz.diagrams import diagram


def pfm_hr_map(*lit: str) -> None:
    """The whole of PFM-HR, with the named parts lit."""
    boxes = {
        "poses\nin no order": (0, 0),
        "prior\na frozen denoiser": (1.15, 0),
        "PGS\na score per step": (2.4, 0),
        "modulation\ntax the worst steps": (3.8, 0),
        "reference clip": (0, 1.3),
        "policy": (1.15, 1.3),
        "simulated G1\nPD control": (2.4, 1.3),
        "tracking reward\nby hand, or ADD": (3.8, 1.3),
        "PPO\nimproves the policy": (5, 0.65),
    }
    arrows = [
        ("poses", "prior", "PGS", "modulation", "PPO"),
        ("reference clip", "policy", "simulated G1", "tracking reward", "modulation"),
        ("simulated G1", "PGS"),
    ]
    alt = "PFM-HR: a prior on poses scores each step of a simulated robot, and the score scales its reward."
    diagram(boxes, arrows, f"{alt} Lit: {', '.join(lit)}.", lit)
