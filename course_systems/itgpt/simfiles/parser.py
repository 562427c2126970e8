"""The `simfile` package, which parses and writes the format, imported without its dependency's warning."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # about pkg_resources
    import simfile
    from msdparser import parse_msd
    from simfile.notes import NoteData

__all__ = ["NoteData", "parse_msd", "simfile"]
