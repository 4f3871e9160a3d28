"""Keeping users' text from acting as markup, a formula or a terminal command."""

from __future__ import annotations

import re

_ALWAYS_UNSAFE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNSAFE, _UNSAFE_AMONG_LINES = re.compile(f"[{_ALWAYS_UNSAFE}\t\n]+"), re.compile(f"[{_ALWAYS_UNSAFE}]+")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"†": r"\textsuperscript{\dag}", "‡": r"\textsuperscript{\ddag}"},
}


def visible(text: str) -> str:
    """Control characters, line breaks, direction overrides and what XML forbids, as their backslash escapes."""
    return _UNSAFE.sub(_escaped, text)


def visible_lines(text: str) -> str:
    """The same, except that line breaks and tabs stay."""
    return _UNSAFE_AMONG_LINES.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#=]|^[-+](?= )", r"\\\g<0>", visible(text))


def latex_text(text: str) -> str:
    """Plain pdfLaTeX knows only the usual accented letters, so any other character is written as its code point."""
    return "".join(
        _LATEX.get(character, character)
        if character < "\x7f" or character in _LATEX or ("\xc0" <= character <= "\xff" and character not in "ÐÞðþ")
        else f"\\lbchar{{{ord(character):04X}}}"
        for character in visible(text)
    )
