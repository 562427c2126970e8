"""What ITGPT is compared with: rules, n-grams, two small networks, and the trained DDC in `ddc`."""

from course_systems.itgpt.baselines.counting import (
    Counts,
    count_ngrams,
    ngram_predictions,
    ngram_scores,
    repetition_predictions,
)
from course_systems.itgpt.baselines.onset_network import OnsetNetwork, with_conditions
from course_systems.itgpt.baselines.rhythm_rules import (
    deaf_probabilities,
    onset_probabilities,
    slot_frequencies,
)

__all__ = [
    "Counts",
    "OnsetNetwork",
    "count_ngrams",
    "deaf_probabilities",
    "ngram_predictions",
    "ngram_scores",
    "onset_probabilities",
    "repetition_predictions",
    "slot_frequencies",
    "with_conditions",
]
