"""Find citations by author and year in plain text, and the works that they name."""

import re
from pathlib import Path

ENTRY = re.compile(r"@\w+\{(\w+),\s+author = \{(?:de )?([^,]+),.*?year = \{(\d+)\}", re.DOTALL)
NAME = r"[A-Z][^\W\d_]*(?:['-][A-Z][^\W\d_]*)?"
INITIALS = r"(?:,(?: \w\.(?:-\w\.)?)+)?"
# "Xu and Xie (2021)", "(Gardner et al., 2018)" or "Koenker, R. and Bassett, G. (1978)"
CITATION = re.compile(
    rf"({NAME}){INITIALS}(?:(?:,| and) (?:van der |Pineda |(?:\w\. )+)?{NAME}{INITIALS})*"
    r"(?: et al\.| and others|'s)?"
    r"(?: \((\d{4})\)|, (\d{4})(?=[);]))"
)
BIBLIOGRAPHY = (Path(__file__).parent / "references.bib").read_text(encoding="utf-8")
KEYS = {(author, year): key for key, author, year in ENTRY.findall(BIBLIOGRAPHY)}


def citations(text):
    """The start and end of each citation, and the key of its work, or None if it is not listed."""
    for citation in CITATION.finditer(text.replace("\n", " ")):
        year, (start, end) = citation[2] or citation[3], citation.span()
        # The sentence may put a capitalised word before the first author.
        authors = (name for name in re.finditer(NAME, citation[0]) if (name[0], year) in KEYS)
        first = next(authors, None)
        yield (start + first.start(), end, KEYS[first[0], year]) if first else (start, end, None)
