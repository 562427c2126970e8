from answers import Right, Wrong

ANSWERS = {
    "pd_torque": [
        Wrong("target - angle", "angle - target", "away from the target"),
        Wrong("- motor.kd", "+ motor.kd", "oppose the speed"),
        Wrong("", "return motor.kp * (target - angle) - motor.kd * speed", "has a limit"),
        Wrong(
            "",
            "return np.minimum(motor.kp * (target - angle) - motor.kd * speed, motor.torque)",
            "both directions",
        ),
    ],
    "tracking_reward": [
        Wrong(".sum(axis=1)", ".mean(axis=1)", "averaged"),
        Wrong("0.5 * angle**2", "0 * angle", "`rotation` costs nothing"),
        Wrong("0.5 * angle**2", "0.5 * angle", "not squared"),
        Wrong("-10 *", "-5 *", "only `limbs` is off"),
        Wrong("0.30", "0.5", "exactly 1"),
        Right(
            "(difference**2).reshape(len(difference), -1).sum(axis=1)",
            "np.array([np.sum(d * d) for d in difference])",
        ),
    ],
    "has_failed": [
        Wrong("abs(offset[:, 2])", "-offset[:, 2]", "absolute value"),
        Wrong(" | ", " & ", "Any one fault"),
        Wrong("offset[:, 2]) > 0.25", "offset[:, 1:]).max(1) > 0.25", "z axis"),
        Wrong("(offset**2).sum(axis=1) ** 0.5", "np.abs(offset).max(1)", "straight-line"),
        Wrong(" | (angle > 1.0)", "", "turned by"),
    ],
    "gae": [
        Wrong("~failed", "~ended", "time limit is treated as a fall"),
        Wrong(" * ~failed", "", "no future"),
        Wrong("~ended[t]", "~failed[t]", "leaks"),
        Wrong("gamma * lam", "lam", "both gamma and lam"),
        Wrong("reversed(range(len(rewards)))", "range(len(rewards))", "forwards"),
        Right("~ended[t]", "(1 - ended[t].float())"),
    ],
    "clipped_surrogate": [
        Wrong("-torch.minimum", "torch.minimum", "sign"),
        Wrong("log_probs - old_log_probs", "old_log_probs - log_probs", "upside down"),
        Wrong("ratio.clamp(1 - clip, 1 + clip)", "ratio", "no more than"),
        Wrong("minimum(ratio *", "minimum(ratio.clamp(1 - clip, 1 + clip) *", "count in full"),
        Right(
            "",
            "r = torch.exp(log_probs - old_log_probs)\n"
            "return torch.max(-r * advantages, -advantages * r.clip(1 - clip, 1 + clip)).mean()",
        ),
    ],
    "ppo_loss": [
        Wrong(".squeeze(-1)", "", "broadcasts"),
        Wrong(" + value_error", "", "never learn"),
        Wrong(" + 10 * out_of_bounds(means)", "", "out of bounds"),
        Wrong("log_prob(batch.actions, means)", "batch.log_probs", "as it is now"),
        Wrong("batch.actions, means", "batch.actions, means.detach()", "actor's gradient"),
        Right(".squeeze(-1)", "[:, 0]"),
    ],
}
