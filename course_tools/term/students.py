"""A student as a table's row describes them, and names in a form that can be compared."""

import re
import unicodedata
from dataclasses import dataclass

from course_tools.grading.spreadsheet import Row

# What Canvas, Moodle and people call each column.
HEADINGS = {
    "name": ["Name", "Student", "Full name", "Student name", "Nom", "Vollständiger Name"],
    "first": ["First name", "First", "Given name", "Forename", "Vorname", "Prénom", "Nombre"],
    "last": ["Last name", "Last", "Surname", "Family name", "Nachname", "Nom de famille", "Apellidos"],
    "id": ["ID", "Canvas ID", "User ID"],
    "number": [
        "SIS User ID",
        "ID number",
        "Student ID",
        "Student number",
        "Student no",
        "SID",
        "Matrikelnummer",
    ],
    "login": ["SIS Login ID", "Username", "Login", "Login ID", "NetID"],
    "email": [
        "Email",
        "Email address",
        "Mail",
        "E-Mail-Adresse",
        "Adresse de courriel",
        "Dirección de correo",
    ],
}


@dataclass(frozen=True)
class Student:
    name: str
    id: str = ""  # Canvas's, if the roster is
    number: str = ""  # the school's
    login: str = ""
    email: str = ""
    section: str = ""
    participant: str = ""  # in Moodle's grading worksheet, the number that its export has for them

    @classmethod
    def of(cls, row: Row) -> "Student":
        cell = {
            field: next(filter(None, (row[name] for name in names)), "") for field, names in HEADINGS.items()
        }
        whole = cell["name"] if folded(cell["first"]) in folded(cell["name"]) else ""
        name = whole or f"{cell['first']} {cell['last'] or cell['name']}"
        cell["id"], cell["number"] = (re.sub(r"^(\d+)[.,]0+$", r"\1", cell[one]) for one in ("id", "number"))
        participant = row["Identifier"].rpartition(" ")[2]
        identifiers = {field: cell[field] for field in ("id", "number", "login", "email")}
        return cls(" ".join(name.split()), **identifiers, section=row["Section"], participant=participant)

    @property
    def identifiers(self) -> list[str]:
        return [text for text in (self.email, self.login, self.number, self.id) if text]

    def __str__(self) -> str:
        return f"{self.name} ({self.identifiers[0]})" if self.name and self.identifiers else self.label

    @property
    def label(self) -> str:
        return self.name or self.identifiers[0]


def folded(text: str) -> str:
    """Without case, spaces, punctuation, accents on Latin letters, or the zeros that a spreadsheet drops."""
    key = "".join(words_of(text))
    return key.lstrip("0") or key if key.isdigit() else key


def words_of(text: str) -> list[str]:
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text.casefold()))
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split()
