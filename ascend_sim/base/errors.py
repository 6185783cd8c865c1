"""The errors that bad input raises. The command line prints each as one line and exits with 2."""

import difflib
import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ascend_sim.base.phrases import brief


class InvalidArgument(ValueError):
    """An argument that an operator or command does not accept."""


class InvalidFile(InvalidArgument):
    """A tensor file, spec, profile or vector set that cannot be used. The message names the file."""


class UndefinedResult(InvalidArgument):
    """An element on which the SHLO or nGraph source has undefined behaviour."""

    def __init__(self, index: tuple[int, ...], reason: str) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason

    def __str__(self) -> str:
        return (
            f"the result for x{list(self.index)} is undefined in the source: {self.reason}; "
            'on_undefined="x86" gives what g++ -O2 produces on x86-64'
        )


def not_one_of(argument: str, value: object, allowed: Iterable[object], where: str = "") -> InvalidArgument:
    """The standard refusal: the argument, its value, what is allowed and, for a near miss, the likely word."""
    words = [str(choice) for choice in allowed]
    scope = f" {where}" if where else ""
    message = f"{argument} is {brief(value, 300)}; allowed{scope}: {', '.join(words) or 'nothing'}"
    return InvalidArgument(message + suggestion(value, words))


def suggestion(value: object, words: Iterable[str]) -> str:
    """' (did you mean ...?)' when `value` is a misspelling of one of `words`, else ''."""
    if not isinstance(value, str):
        return ""
    by_lower_case = {word.lower(): word for word in words}
    typed = unicodedata.normalize("NFKC", value).lower()  # a Chinese keyboard gives full-width letters
    close = difflib.get_close_matches(typed, by_lower_case, n=1, cutoff=0.7)
    return f" (did you mean {by_lower_case[close[0]]!r}?)" if close else ""


def require_format(what: str, found: object, ours: int) -> None:
    if isinstance(found, str):
        raise InvalidArgument(f"{what} has format {brief(found)}; allowed: the number {ours}, without quotes")
    if type(found) is not int or found != ours:
        advice = "; upgrade ascend-sim" if type(found) is int and found > ours else ""
        raise InvalidArgument(f"{what} has format {brief(found)}, and this release reads format {ours}{advice}")


@contextmanager
def reading(path: str | os.PathLike[str], max_bytes: int | None = None) -> Iterator[None]:
    """Refuse what is no file or is too large, and turn any failure to read or parse it into InvalidFile."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InvalidArgument("not a regular file")
        if max_bytes is not None and status.st_size > max_bytes:
            raise InvalidArgument(f"the file has {status.st_size:,} bytes; the limit is {max_bytes:,}")
        yield
    except InvalidFile:
        raise
    except OSError as error:
        raise InvalidFile(f"{path}: {error.strerror or error}") from None
    except UnicodeDecodeError as error:
        raise InvalidFile(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except RecursionError:
        raise InvalidFile(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise InvalidFile(f"{path}: {error}") from None
