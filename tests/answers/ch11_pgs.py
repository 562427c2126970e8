from answers import Right, Wrong

ANSWERS = {
    "step_direction": [
        Wrong("after - before", "before - after", "from `after` to `before`"),
        Wrong("dim=-1, keepdim=True", "", "whole batch"),
        Wrong(" + 1e-8", "", "0 / 0"),
        Wrong("", "return after - before", "keep their lengths"),
        Right("", "return torch.nn.functional.normalize(after - before, dim=-1)"),
    ],
    "gaussian_gain": [
        Wrong("t * variance /", "variance /", "only t times x"),
        Wrong("t**2 * variance + (1 - t) ** 2", "t * variance + 1 - t", "squared"),
        Wrong("variance", "variance**2", "already a variance"),
        Wrong("", "return (1 - t) * variance / ((1 - t) ** 2 * variance + t**2)", "swapped"),
        Right("", "return t / (1 - t) ** 2 / (1 / variance + (t / (1 - t)) ** 2)"),
    ],
    "full_jacobian": [
        Wrong("dim=1", "dim=2", "transposed"),
        Wrong("column.sum()", "column.mean()", "do not average"),
        Wrong("z.new_full((1, 1), t)", "t", "times as a tensor"),
        Wrong(
            "",
            "return torch.func.jacrev(lambda p: denoiser(p, torch.tensor([[t]])))(z)",
            "each point to the others",
        ),
        Right(
            "",
            "one = lambda p: denoiser(p[None], torch.tensor([[t]]))[0]\n"
            "return torch.func.vmap(torch.func.jacrev(one))(z)",
        ),
    ],
    "jacobian_times": [
        Wrong(
            "",
            "J = torch.func.jacrev(lambda p: denoiser(p, z.new_full((1, 1), t)).sum(0))(z)\n"
            "return torch.einsum('ibj,bj->bi', J, direction)",
            "building J",
        ),
        Wrong("[1]", "[0]", "denoiser's output"),
        Wrong("[1]", "", "a pair"),
        Wrong("(z,), (direction,)", "(direction,), (z,)", "swapped"),
        Wrong(
            "",
            "return torch.func.vjp(lambda p: denoiser(p, torch.tensor([[t]])), z)[1](direction)[0]",
            "forward mode",
        ),
        Wrong(
            "",
            "from course_systems.pfm_hr.pgs.by_hand import full_jacobian\n"
            "with torch.enable_grad():\n    return (full_jacobian(denoiser, z, t) @ direction[..., None])[..., 0]",
            "never build J",
        ),
        Right(
            "",
            "return torch.autograd.functional.jvp(lambda p: denoiser(p, torch.full((len(z), 1), t)), z, direction)[1]",
        ),
    ],
    "pose_geometry_score": [
        Wrong(".square().sum(", ".norm(", "its square"),
        Wrong(".sum(", ".mean(", "averages"),
        Wrong("t * after", "after", "point on the path"),
        Wrong("t * after", "t * before", "where the step ends"),
        Wrong("step_direction(before, after)", "after - before", "unit direction"),
        Right(".square().sum(dim=-1)", ".norm(dim=1) ** 2"),
    ],
    "nudge_through_block": [
        Wrong("d_active @ second.weight.T", "second(d_active)", "stay zero"),
        Wrong(" - normal * along", "", "stretches"),
        Wrong(" + hidden * opened * (1 - opened)", "", "slope"),
    ],
}
