"""Errors, warnings and notes, and all else that the compiled module asks of Python."""

import logging
import math
import numbers
import os
import sys
import warnings
from dataclasses import dataclass, field
from datetime import timedelta
from types import FrameType
from typing import Any

import numpy as np

logger = logging.getLogger("dagweft")
PACKAGE = os.path.dirname(__file__) + os.sep


@dataclass(frozen=True)
class Diagnostic:
    """One fault or warning. As a string, it reads as the command line prints it."""

    severity: str
    code: str
    message: str
    file: str | None
    line: int | None
    notes: tuple[str, ...]
    help: str | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Error(ValueError):
    """A fault in a model, its data or a run. `code` is that of the first of its `diagnostics`."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)
        errors = [one for one in diagnostics if one.severity == "error"]
        self.code = (errors or diagnostics)[0].code

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics)).removeprefix("error: ")


class ModelWarning(UserWarning):
    """Something in a model or its data that is allowed, but is likely a mistake."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.code = diagnostic.code

    def __str__(self) -> str:
        return str(self.diagnostic).removeprefix("warning: ")


Error.__module__ = ModelWarning.__module__ = Diagnostic.__module__ = "dagweft"


def diagnostics_of(objects: list[dict[str, Any]]) -> list[Diagnostic]:
    return [
        Diagnostic(
            severity=one["severity"],
            code=one.get("code", ""),
            message=one["message"],
            file=one.get("file"),
            line=one.get("line"),
            notes=tuple(one["notes"]),
            help=one.get("help"),
            text=one["text"].rstrip(),
        )
        for one in objects
    ]


def error_of(diagnostics: list[Diagnostic]) -> Error:
    return Error(*diagnostics)


def users_frame() -> tuple[FrameType, int]:
    """The nearest frame outside the package, and how far up it is from this function's caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    return frame, level


def caller_line() -> tuple[str, int]:
    frame, _ = users_frame()
    return frame.f_code.co_filename.encode(errors="replace").decode(), frame.f_lineno or 0


def warn(diagnostics: list[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        warnings.warn(ModelWarning(diagnostic), stacklevel=users_frame()[1])


def note(line: str) -> None:
    logger.info("%s", line)


def plain_value(value: Any) -> Any:
    """The same value in a form that JSON has."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a model cannot hold a value of type {type(value).__name__}")


# In the order of `ObjectCell::Kind`.
MISSING, NUMBER, DURATION, TEXT, CONTAINER = range(5)


def kind_of_cell(value: Any) -> tuple[int, float]:
    """For a cell that is no string, float, int or None. The second part is its number."""
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        return CONTAINER, math.nan
    if str(value) in ("<NA>", "NaT", "nan", "NaN"):
        return MISSING, math.nan
    if isinstance(value, timedelta):
        return DURATION, value.total_seconds()
    if isinstance(value, np.timedelta64):
        return DURATION, float(value / np.timedelta64(1, "s"))
    if isinstance(value, numbers.Real) and abs(float(value)) < 2**53:
        return NUMBER, float(value)
    return TEXT, math.nan
