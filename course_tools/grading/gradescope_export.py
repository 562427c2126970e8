"""Who handed a file in, in what Gradescope exports: a folder for each submission, and a list of their authors."""

import re
from dataclasses import replace
from typing import Any

import yaml

from course_lib.errors import CourseError
from course_tools.grading.senders import Sender
from course_tools.grading.submissions import Submission

METADATA = "submission_metadata.yml"


def with_submitters(found: list[Submission]) -> list[Submission]:
    """The same files, each once for every student whom an export names for it."""
    authors: dict[str, list[Sender]] = {}  # by the origin of a submission's folder
    lists = [one for one in found if one.origin.endswith(f"/{METADATA}") and not one.sender.known]
    lists = [one for one in lists if _has_submissions(one.origin.removesuffix(METADATA), found)]
    for one in sorted(lists, key=lambda one: len(one.origin)):
        if not _authors_of(one, authors):  # a list among a student's own files names nobody
            export = one.origin.removesuffix(METADATA)
            authors |= {export + folder: senders for folder, senders in _read(one).items()}
    return [
        replace(one, sender=sender)
        for one in found
        if one not in lists
        for sender in _authors_of(one, authors) or [one.sender]
    ]


def _has_submissions(export: str, found: list[Submission]) -> bool:
    return any(re.match(rf"{re.escape(export)}submission_\d+/", one.origin) for one in found)


def _authors_of(file: Submission, authors: dict[str, list[Sender]]) -> list[Sender]:
    return next((authors[folder] for folder in authors if f"{file.origin}/".startswith(f"{folder}/")), [])


def _read(file: Submission) -> dict[str, list[Sender]]:
    try:
        # This loader builds only text, lists and dictionaries. So Ruby's tags do no harm, and an id keeps its zeros.
        listed = yaml.load(file.content, yaml.BaseLoader)
        authors = {folder: [_sender(one) for one in about[":submitters"]] for folder, about in listed.items()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, RecursionError):
        authors = {}
    if not authors or not all(sender.known for senders in authors.values() for sender in senders):
        raise CourseError(
            f"{file.origin}: it is damaged, or is not Gradescope's list of who handed in what. "
            "Export the submissions again."
        )
    return authors


def _sender(submitter: dict[str, Any]) -> Sender:
    name, number, email = (" ".join(submitter.get(key, "").split()) for key in (":name", ":sid", ":email"))
    return Sender(name, email or number)
