"""Who handed a file in, from the names in the zips that Canvas and Moodle export."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

# ngzoe_LATE_1234_56789_04_fsq-1.ipynb: the user's id, then the file's. With anonymous grading, anon_k3Fz9_56789_…
# A name keeps its combining marks, as in Hindi and Thai, which Python's \w would not match.
_CANVAS = re.compile(
    r"(?:(?P<name>(?:[0-9A-Za-z_]|[^\x00-\x7f\s]){0,200}?)_)??(?P<late>(?:LATE|late)_)?(?P<id>[1-9]\d*|anon_[^\W_]+)_"
    r"(?:[1-9]\d*_|text\.html$|link\.html$)"
)
# Zoë Ng_1234_assignsubmission_file, as a folder or as the start of the file's name. A default team has no id.
_MOODLE = re.compile(r"(?P<name>[^_]+)(?:_(?P<id>\d+))?_assignsubmission_")
# What a student's own lab_3_4_fsq.ipynb starts with, where Canvas would have a name.
_COURSEWORK = re.compile(
    r"(?i)(?:my_?)?(?:lab|hw|homework|assignment|week|chapter|ch|exercise|ex|notebook|project|pset)[\d_]*"
)


@dataclass(frozen=True)
class Sender:
    name: str = ""
    id: str = ""  # Canvas's or Moodle's number; from Gradescope, the email, or else the school's number
    late: bool = field(default=False, compare=False)
    export: str = ""  # the folder or zip that holds their files, among the other students'

    @property
    def known(self) -> bool:
        return bool(self.name or self.id)


def sender_of(path: str) -> Sender:
    """The sender of "a/b/c", by its first part that is named in either system's way."""
    parts = path.split("/")
    for depth, part in enumerate(parts):
        export = "/".join(parts[:depth])
        if found := _MOODLE.match(part):
            return Sender(found["name"], found["id"] or "", export=export)
        found = _CANVAS.match(part)
        name = found["name"] if found else None
        if found and (not _COURSEWORK.fullmatch(name) if name else found["id"].startswith("anon_")):
            return Sender(name or "", found["id"], bool(found["late"]), export)
    return Sender()


def senders_of(paths: list[str]) -> list[Sender]:
    """The same for a batch, where the other files show which names only look like Canvas's.

    Canvas gives no two files one id, and no id two names, so cs_101_2026_ann and cs_101_2026_bo are not its. And it
    puts a class in one folder, so neither are ann/fsq_3_4_final and bo/fsq_3_4_final.
    """
    senders = [sender_of(path) for path in paths]
    entries, names, classes = defaultdict(set), defaultdict(set), defaultdict(set)
    for path, sender in zip(paths, senders, strict=True):
        entry = path.removeprefix(sender.export).lstrip("/").partition("/")[0]
        if not _MOODLE.match(entry) and (found := _CANVAS.match(entry)):
            entries[sender, found[0]].add(entry)
            names[sender.export, sender.id].add(sender.name)
            classes[sender.export].add(sender.name or sender.id)
    like_canvas = {sender for sender, _ in entries}
    mistaken = {sender for (sender, _), alike in entries.items() if len(alike) > 1}
    mistaken |= {sender for sender in like_canvas if len(names[sender.export, sender.id]) > 1}
    exports = {
        sender.export
        for sender in senders
        if sender in like_canvas
        and sender not in mistaken
        and (
            len(classes[sender.export]) > 1
            or sender.late
            or not sender.name
            or re.search(r"(?i)^$|submissions[^/]*$", sender.export)
        )
    }
    believed = {(one.name, one.id) for one in like_canvas - mistaken if one.export in exports}
    mistaken |= {sender for sender in like_canvas if (sender.name, sender.id) not in believed}
    return [Sender() if sender in mistaken else sender for sender in senders]
