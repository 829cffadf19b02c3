"""Normalisation of users' text, and the pydantic types that validate it."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from skulens.core import limits

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"})


def tidy(text: str) -> str:
    """Trim and NFC-normalise text, because macOS writes `å` as two characters where everything else writes one."""
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """Return the NFKC-normalised, case-folded form in which text is searched."""
    return unicodedata.normalize("NFKC", text).casefold()


def unaccented(text: str) -> str:
    """Return folded text as it is typed on a keyboard that has only the letters a to z: `blåbær` as `blabaer`."""
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare.translate(_LETTERS))


def name_key(name: str) -> str:
    """Return what all spellings of a store's or a shelf's name share, whatever their letter case and spacing."""
    return " ".join(folded(name).split())


def code_key(code: str) -> str:
    """Return what codes share that differ only in leading zeros, letter case and spaces."""
    return "".join(folded(code).split()).lstrip("0")


def printable(text: str) -> str:
    """Replace the control characters in text from outside, to make it safe for a terminal or a header."""
    return _CONTROL.sub("\ufffd", text)


def _no_control(text: str) -> str:
    if found := _CONTROL.search(text):
        raise ValueError(f"must not hold control characters, and holds U+{ord(found[0]):04X}")
    return text


def _line(text: str) -> str:
    text = tidy(text)
    if not text:
        raise ValueError("must not be empty")
    return _no_control(text)


def _paragraphs(text: str) -> str:
    _no_control(re.sub(r"[\t\r\n]", "", text))
    return text


def _code(text: str) -> str:
    text = _line(text)
    if {".", ".."} & set(text.split("/")):
        raise ValueError("must not have '.' or '..' between slashes, which clients and proxies rewrite in a URL")
    if "\ufffd" in text:
        raise ValueError("must be encoded as UTF-8")
    return text


Code = Annotated[str, Field(max_length=limits.CODE_LENGTH), AfterValidator(_code)]
ShortLine = Annotated[str, Field(max_length=limits.CODE_LENGTH), AfterValidator(_line)]
Name = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_line)]
Query = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(tidy), AfterValidator(_no_control)]
Paragraphs = Annotated[str, Field(max_length=limits.LABEL_LENGTH), AfterValidator(_paragraphs)]
