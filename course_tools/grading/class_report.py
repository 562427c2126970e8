"""The page about the whole class: how each exercise went, and pairs of answers that are worth a look.

Answers are compared by their runs of tokens. A run counts only if it is in neither the reference nor the question,
and few students have it. So short answers, and the obvious way to write a longer one, match nothing.
"""

import itertools
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from course_lib.classroom.outline import outline
from course_lib.classroom.registry import BLANK
from course_lib.classroom.sources import exercise_sources
from course_tools.grading.marks import ABSENT, NOT_TRIED, OK, Marks
from course_tools.grading.pages import write_page

CODE_RUN, PROSE_RUN = 8, 5  # tokens in a run
FEWEST_OF_CODE, FEWEST_OF_PROSE = 30, 15  # shared runs in a match: three lines, or one long sentence
LEAST_SHARE = 0.5  # of the shorter answer's uncommon runs
MOST_PAIRS = 50  # on the page
Runs = set[tuple[str, ...]]


@dataclass(frozen=True)
class Tally:
    title: str
    set_for: int  # students
    passed: int
    blank: int
    verbatim: int
    mistake: str  # the commonest advice
    made_it: int


@dataclass(frozen=True)
class Match:
    first: Marks
    second: Marks
    what: str  # an exercise, or a written question
    texts: tuple[str, str]
    shared: int  # runs
    share: float


def write_class_report(path: Path, rows: list[Marks]) -> None:
    chapters, pairs = [], defaultdict(list)
    for chapter in sorted({marks.chapter for marks in rows if marks.status == OK}):
        own = [marks for marks in rows if (marks.chapter, marks.status) == (chapter, OK)]
        best = list({marks.owner: marks for marks in sorted(own, key=lambda marks: marks.share)}.values())
        most = max(marks.max_score for marks in best)  # an earlier release's notebook may have been set less
        mean = most * sum(marks.share for marks in best) / len(best)
        chapters.append(
            {
                "title": outline(chapter).title,
                "rows": best,
                "mean": mean,
                "most": most,
                "tallies": tallies(best),
            }
        )
        for match in matches(own):
            pairs[frozenset([match.first.owner, match.second.owner])].append(match)
    ranked = sorted(pairs.values(), key=lambda found: -sum(match.shared for match in found))
    write_page(path, "report.html", chapters=chapters, pairs=ranked[:MOST_PAIRS], all_pairs=len(ranked))


def tallies(rows: list[Marks]) -> list[Tally]:
    """One for each check, public or private, of one chapter."""
    outcomes = defaultdict(list)
    for marks in rows:
        for outcome in marks.outcomes:
            outcomes[outcome.exercise, outcome.private].append((marks, outcome))
    found = []
    for (name, private), own in outcomes.items():
        advice = [
            one.advice for _, one in own if not one.passed and one.advice not in (BLANK, ABSENT, NOT_TRIED)
        ]
        kinds = defaultdict(list)
        for line in (text.partition("\n")[0] for text in advice):
            kinds[re.sub(r"[-\d.,\s\[\]()]+", " ", line)].append(line)  # the same advice about other numbers
        commonest = max(kinds.values(), key=len, default=[])
        heading, passed = own[0][0].heading(name), sum(one.passed for _, one in own)
        found.append(
            Tally(
                f"{heading.number} {f'Your check: {private}' if private else heading.title}",
                len(own),
                passed,
                len(own) - passed - len(advice),
                0 if private else sum(name in marks.verbatim for marks in rows),
                commonest[0] if commonest else "",
                len(commonest),
            )
        )
    return found


def matches(rows: list[Marks]) -> list[Match]:
    """The answers that match, among the rows of one chapter."""
    found = []
    for name in dict.fromkeys(name for marks in rows for name in marks.code):
        reference = exercise_sources()[name].solved if name in exercise_sources() else ""
        texts = [marks.code.get(name, "") for marks in rows]
        found += _alike(rows, name, texts, reference, _code_runs, FEWEST_OF_CODE)
    for name, question in {one.name: one for marks in rows for one, _ in marks.answers}.items():
        texts = [{one.name: text for one, text in marks.answers}.get(name, "") for marks in rows]
        found += _alike(rows, f"written question {name}", texts, question.text, _prose_runs, FEWEST_OF_PROSE)
    return found


def _alike(
    rows: list[Marks], what: str, texts: list[str], given: str, runs_of: Callable[[str], Runs], fewest: int
) -> list[Match]:
    holders, free = defaultdict(list), runs_of(given)
    for index, text in enumerate(texts):
        for run in runs_of(text) - free:
            holders[run].append(index)
    owners = [marks.owner for marks in rows]
    few = max(4, len(set(owners)) // 10)
    uncommon = [indices for indices in holders.values() if len({owners[index] for index in indices}) <= few]
    own = Counter(index for indices in uncommon for index in indices)
    together = Counter(pair for indices in uncommon for pair in itertools.combinations(indices, 2))
    found = [
        Match(rows[a], rows[b], what, (texts[a], texts[b]), shared, shared / min(own[a], own[b]))
        for (a, b), shared in sorted(together.items())
        if shared >= fewest and owners[a] != owners[b]
    ]
    return [match for match in found if match.share >= LEAST_SHARE]


def _code_runs(code: str) -> Runs:
    """Without the signature, docstring or comments, and with every variable called the same."""
    body = re.sub(r'(?s)""".*?"""|#[^\n]*', "", code).partition(":\n")[2]
    tokens = re.findall(r"\.?\w+|\S", body)
    return _runs(
        ["x" if one.isidentifier() and not keyword.iskeyword(one) else one for one in tokens], CODE_RUN
    )


def _prose_runs(text: str) -> Runs:
    """Words, or single characters in the scripts that put no spaces between words."""
    return _runs(
        re.findall(
            r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s!-/:-@\[-`{-~\u0e00-\u0eff\u3000-\u9fff]+", text.casefold()
        ),
        PROSE_RUN,
    )


def _runs(tokens: list[str], length: int) -> Runs:
    return {tuple(tokens[start : start + length]) for start in range(len(tokens) - length + 1)}
