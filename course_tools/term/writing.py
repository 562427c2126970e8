"""Which written mark stands, of those in its home, in markers' downloads and in the grade book's own cells.

The newest does, and each that it displaces is listed. What was typed into a file by hand has no time, and is new
when it is first seen. Where that leaves no telling which of two marks is newer, neither is taken.
"""

import copy
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_tools.grading.places import Places
from course_tools.grading.written_marks import (
    BY_DEFAULT,
    LONG_AGO,
    Entry,
    WrittenMark,
    kept_marks,
    mark_of,
    same_answers,
)
from course_tools.term.downloads import Line, read_download
from course_tools.term.labs import Attempt, Lab, require_in_range

_BOOK = "the grade book"
_TWIN = "another attempt with the same answers"
_BY_HAND = "a comment typed by hand"


@dataclass
class Home:
    """A lab's written marks as they were found, and as they now are."""

    lab: Lab
    found: list[WrittenMark]
    marks: list[WrittenMark] = field(default_factory=list)
    has_downloads: bool = False


@dataclass(frozen=True)
class _Offer:
    value: Any
    time: int | None
    source: str
    place: str


def enter_written_marks(labs: list[Lab], downloads: list[Path], warnings: list[str]) -> list[Home]:
    """Put the mark that stands for each answer into its attempt. Nothing is written."""
    lines = [line for path in downloads for line in read_download(path)]
    homes, used = [], set()
    for lab in labs:
        home = Home(lab, kept_marks(Places(lab.path).given))
        own = [[line for line in lines if _is_for(line, attempt)] for attempt in lab.attempts]
        used |= {line for some in own for line in some}
        home.has_downloads = any(own)
        _settle_lab(home, own, warnings)
        homes.append(home)
    for line in lines:
        if line not in used and (line.marks is not None or line.comment):
            stale = any(_is_for(replace(line, key=""), one) for lab in labs for one in lab.attempts)
            cause = "the answer has changed since. Mark it again" if stale else "no grade book has that row"
            warnings.append(f"{line.place}: the mark for {line.submission} is not used, as {cause}.")
    return homes


def _is_for(line: Line, attempt: Attempt) -> bool:
    return line.chapter == attempt.chapter and same_answers(
        line.submission, line.key, attempt.submission, attempt.key
    )


def _settle_lab(home: Home, lines: list[list[Line]], warnings: list[str]) -> None:
    lab, settled = home.lab, []
    for attempt, own in zip(lab.attempts, lines, strict=True):
        row = (attempt.submission, attempt.chapter, attempt.key)
        kept = [one for one in home.found if one.is_for(*row)]
        # The first release's books do not list their questions, so the marks say what they are out of.
        named: list[WrittenMark | Line] = [*kept, *own]
        said = {one.question: one.max_marks for one in named}
        for question, most in (said | lab.questions_of(attempt)).items():
            if question not in lab.questions_of(attempt):
                lab.questions.setdefault(attempt.chapter, {}).setdefault(question, most)
                attempt.questions[question] = most
            mark = WrittenMark(attempt.submission, attempt.chapter, question, attempt.key, most)
            if before := copy.deepcopy(mark_of(kept, *row, question)):
                mark.marked, mark.commented = before.marked, before.commented
            what = f"{lab.name}: {attempt.who}, question {question}"
            _settle_answer(mark, attempt, [line for line in own if line.question == question], what, warnings)
            require_in_range(mark.marks, most, f"{Places(lab.path).given}, for {attempt.who}")
            settled.append((attempt, mark))
    _share_between_twins(settled)

    for attempt, mark in settled:
        attempt.written[mark.question] = mark.marks
        lab.writing_counts |= any(one.value or one.time != BY_DEFAULT for one in mark.marked)
    # A mark for an answer that has since changed stays, in case that answer comes back.
    latest = {
        (one.submission, one.chapter, one.question, one.key): one
        for one in [*home.found, *(mark for _, mark in settled if mark.marked or mark.commented)]
    }
    home.marks = list(latest.values())


def _settle_answer(
    mark: WrittenMark, attempt: Attempt, lines: list[Line], what: str, warnings: list[str]
) -> None:
    for line in lines:
        require_in_range(line.marks, mark.max_marks, line.place)
    offers = [
        _Offer(line.marks, line.marked_at, line.source, line.place)
        for line in lines
        if line.marks is not None or line.marked_at is not None
    ]
    blanks = [] if offers else [line.place for line in lines if not line.from_the_page]
    if (cell := attempt.written.get(mark.question)) is not None:
        offers.insert(0, _Offer(cell, BY_DEFAULT if _is_default(cell, mark) else None, _BOOK, attempt.place))
    elif mark.marked and mark.marked[-1].source == _BOOK:
        blanks.append(attempt.place)
    _settle(mark.marked, offers, f"{what}: the mark", warnings)
    if blanks and mark.marks and mark.marked[-1].time > BY_DEFAULT and cell is None:
        warnings.append(
            f"{what}: {blanks[0]} has no mark, but the {mark.marks:g} that was given earlier stands. "
            "To clear it, do so on the marking page, and download the marks again."
        )

    comments = [
        _Offer(line.comment, line.commented_at, line.source, line.place)
        for line in lines
        if line.commented_at is not None
    ]
    if by_hand := [line for line in lines if line.comment and line.commented_at is None]:
        joined = "\n\n".join(dict.fromkeys(line.comment for line in by_hand))
        comments.append(_Offer(joined, None, _BY_HAND, by_hand[0].place))
    _settle(mark.commented, comments, f"{what}: the comment", warnings)


def _is_default(cell: float, mark: WrittenMark) -> bool:
    """Whether the book's cell is the 0 of a missing answer. A 0 that appears after marking began was typed."""
    in_book = [one for one in mark.marked if one.source == _BOOK]
    if in_book:
        return cell == 0 and in_book[-1].time == BY_DEFAULT
    return cell == 0 and all(one.time <= LONG_AGO for one in mark.marked)


def _settle(log: list[Entry[Any]], offers: list[_Offer], what: str, warnings: list[str]) -> None:
    """Add what is new among `offers` to `log`, in order of time, and list all that then does not stand."""
    before = log[-1] if log else None
    news = [one for one in offers if _is_new(one, log)]
    changes = [
        one for one in news if one.time != BY_DEFAULT and (before is None or one.value != before.value)
    ]
    for one in offers:
        for other in offers:
            no_order = one.time is None or one.time == other.time
            rivals = one.source == other.source or (one in changes and other in changes)
            if one.value != other.value and no_order and rivals:
                raise CourseError(
                    f"{what} is {_shown(one.value)} in {one.place}, and {other.place} gives {_shown(other.value)}. "
                    "There is no telling which is newer, so delete the one that should not count."
                )

    now = max(int(1000 * time.time()), before.time + 1 if before else 0)
    for one in sorted(news, key=lambda one: one in changes):
        repeats = before is not None and before.value == one.value and before.time != BY_DEFAULT
        when = one.time if one.time is not None else before.time if before and repeats else now
        log.append(Entry(one.value, when, one.source))
    log.sort(key=lambda entry: entry.time)

    displaced = defaultdict(list)
    for one in offers:
        if one in news or one.time is None:
            displaced[one.value].append(one.place)
    if before and before.value not in (None, ""):
        displaced[before.value].append(before.source)
    for value, places in displaced.items():
        if value != log[-1].value:
            warnings.append(
                f"{what} is {_shown(log[-1].value)}, from {log[-1].source}. "
                f"That is newer than {_shown(value)}, from {places[0]}."
            )


def _is_new(offer: _Offer, log: list[Entry[Any]]) -> bool:
    last = next((one for one in reversed(log) if one.source == offer.source), None)
    if last and offer.time in (None, last.time):
        return bool(offer.value != last.value)  # if so, that file has been edited
    if offer.time is not None:
        return not any((one.value, one.time) == (offer.value, offer.time) for one in log)
    # A file without times that gives a mark of the past is an old download.
    past = [one.value for one in log if one.value != log[-1].value]
    return offer.source == _BOOK or offer.value not in past


def _share_between_twins(settled: list[tuple[Attempt, WrittenMark]]) -> None:
    """A student who hands in the same answers twice is marked once."""
    twins = defaultdict(list)
    for attempt, mark in settled:
        if attempt.key and (attempt.told.number or attempt.told.email):
            twins[attempt.told, mark.chapter, mark.key, mark.question].append(mark)
    for marks in twins.values():
        _share([one.marked for one in marks])
        _share([one.commented for one in marks])


def _share(logs: list[list[Entry[Any]]]) -> None:
    if own := [log[-1] for log in logs if log and log[-1].source != _TWIN]:
        newest = max(own, key=lambda entry: entry.time)
        for log in logs:
            if not log or (log[-1].source == _TWIN and log[-1].value != newest.value):
                log.append(replace(newest, source=_TWIN))


def _shown(value: float | str | None) -> str:
    if value is None or value == "":
        return "blank"
    return repr(value[:60]) if isinstance(value, str) else f"{value:g}"
