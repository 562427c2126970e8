from answers import Right, Wrong

ANSWERS = {
    "resize_limb": [
        Wrong("F.normalize(limb.diff(dim=1), dim=-1)", "limb.diff(dim=1)", "unit vector"),
        Wrong("bones], dim=1).cumsum(dim=1)", "start[:, None] + bones], dim=1)", "where the last one ends"),
        Wrong("[start[:, None], bones], dim=1).cumsum(dim=1)", "[bones], dim=1)", "first point"),
    ],
    "hinge_jacobian": [
        Wrong("axes[:, None], arms", "arms, axes[:, None]", "wrong way"),
        Wrong(" * moves[..., None]", "", "Use `moves`"),
        Wrong(" - pivots[:, None]", "", "from the pivot"),
        Wrong("linalg.cross(axes[:, None]", "cross(axes[:, None].expand_as(arms)", "three frames"),
        Wrong(").mT", ")", "swap the last two"),
    ],
    "damped_step": [
        Wrong(" + damping * pull", "", "no effect"),
        Wrong("damping * pull", "pull", "by the damping too"),
        Wrong("damping *", "damping**2 *", "Do not square"),
        Right("torch.linalg.solve(left, right[..., None])", "(left.inverse() @ right[..., None])"),
    ],
    "solve_angles": [
        Wrong(".clamp(LOWER, UPPER)", "", "beyond the joints' limits"),
        Wrong(" * WEIGHTS[:, None, None]", "", "need WEIGHTS too"),
        Wrong("preferred(angles) - angles", "preferred(angles)", "is a change"),
        Wrong("targets - posed.markers", "posed.markers - targets", "targets less the markers"),
        Right("REST.repeat(len(targets), 1)", "REST.expand(len(targets), -1)"),
    ],
    "best_delay": [
        Wrong("return min(", "return -min(", "sign is reversed"),
        Wrong("most + 1", "most", "both ends"),
        Wrong(".mean()", ".sum()", "short overlaps"),
        Wrong(
            "done[start + delay : stop + delay] - wanted[start:stop]",
            "done.roll(-delay, 0) - wanted",
            "wraps",
        ),
    ],
}
