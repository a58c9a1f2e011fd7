"""Tools for the tests. You need not read them."""

import hashlib
import sys
import unicodedata
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import numpy as np


def seeded(*words: str) -> np.random.Generator:
    """Random numbers that depend on the words alone, bar their case and spacing."""
    text = "\n".join("".join(word.split()) for word in words)
    text = unicodedata.normalize("NFKC", text).casefold()
    return np.random.default_rng(list(hashlib.sha256(text.encode()).digest()))


def close(answer: Any, expected: Any, tolerance: float = 1e-8) -> bool:
    """Whether the shapes agree, and no entry is out by more than the tolerance."""
    try:
        answer, expected = np.asarray(answer, complex), np.asarray(expected, complex)
    except TypeError, ValueError:
        return False
    same_shape = answer.shape == expected.shape
    return same_shape and bool(np.all(abs(answer - expected) <= tolerance))


def own(function: Callable, allow: Sequence[str] = ()) -> Callable:
    """The function, made to fail if it calls srlib or changes its arguments.

    ``allow`` names the functions, classes or methods of srlib that it may call.
    """
    permitted = tuple(f"{name}." for name in allow)

    def in_srlib(frame: FrameType) -> bool:
        return str(frame.f_globals.get("__name__")).partition(".")[0] == "srlib"

    def checked(*args: Any, **options: Any) -> Any:
        borrowed, previous = [], sys.getprofile()

        def watch(frame: FrameType, event: str, _: Any) -> None:
            if event == "call" and in_srlib(frame):
                caller = frame.f_back
                while caller and not in_srlib(caller):
                    caller = caller.f_back
                name = f"{frame.f_code.co_qualname}."
                if not caller and not name.startswith(permitted):
                    borrowed.append(name)

        arrays = [a for a in (*args, *options.values()) if isinstance(a, np.ndarray)]
        before = [array.tobytes() for array in arrays]
        sys.setprofile(watch)
        try:
            answer = function(*args, **options)
        finally:
            watched = sys.getprofile() is watch
            sys.setprofile(previous)
        assert watched and not borrowed, (
            "Your function calls srlib, directly or through another function. Build "
            "it from NumPy and SciPy, and use srlib only to check your result."
        )
        assert before == [array.tobytes() for array in arrays], (
            "Your function changed an array that it was given. Work on a copy: "
            "a += b changes the caller's array, whereas a = a + b makes a new one."
        )
        assert answer is not None, "Your function returned nothing: add a return."
        return answer

    return checked
