"""Marks that tell a compiling backend what it may compile. In Python they change nothing."""

from collections.abc import Callable
from typing import Literal, TypeVar

Function = TypeVar("Function", bound=Callable[..., object])
Mark = Literal["kernel", "formula", "primitive", "slot"]


def _marked(function: Function, mark: Mark) -> Function:
    function.__dict__["aero_mark"] = mark
    return function


def mark_of(function: object) -> Mark | None:
    """The mark that `function` carries, if any."""
    mark: Mark | None = getattr(function, "aero_mark", None)
    return mark


def kernel(function: Function) -> Function:
    """Mark an annotated function or method as written in the kernel subset of Python."""
    return _marked(function, "kernel")


def formula(function: Function) -> Function:
    """Mark arithmetic with no branch, loop or array access.

    A formula runs on numbers and on whole arrays of them alike, and is inlined when compiled.
    """
    return _marked(function, "formula")


def slot(function: Function) -> Function:
    """Mark a method of a record that subclasses may override, in Python or as a kernel.

    Its annotations fix the signature. Each implementation compiles by itself, on first use.
    A slot does not write to the arrays that it is given. To compile the marked method's own
    body too, put `@kernel` under `@slot`.
    """
    function.__dict__["aero_slot"] = True
    return function if mark_of(function) else _marked(function, "slot")


def primitive(function: Function) -> Function:
    """Mark a function that a compiling backend replaces with its own."""
    return _marked(function, "primitive")
