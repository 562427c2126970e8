from answers import Right, Wrong

ANSWERS = {
    "beat_to_frame": [
        Wrong(".round()", "", "rounds down"),
        Wrong(".long()", "", "must be integers"),
        Wrong(" * fps", "", "those are seconds"),
        Wrong("60 / bpm", "bpm / 60", "60 / bpm seconds"),
        Right("", "return torch.tensor([round(beat * fps * 60 / bpm) for beat in beats.tolist()])"),
    ],
}
