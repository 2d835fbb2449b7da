"""What Linux's Python would answer, where that takes nothing native after all."""

from __future__ import annotations

import errno
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn


class TerminalError(Exception):
    """`termios.error`."""


def of(module: Any, leave: Callable[[str], NoReturn]) -> dict[str, object]:
    """What goes into a module, in the place of its own. `leave` has the run repeated natively."""
    own = dict(vars(module))

    def use_terminal(file: Any, *_: object, **__: object) -> NoReturn:
        # Programs find out whether they have a terminal by asking for its settings.
        if os.isatty(file if isinstance(file, int) else file.fileno()):
            leave("uses a terminal's settings")
        raise TerminalError(errno.ENOTTY, os.strerror(errno.ENOTTY))

    def field_size_limit(*limit: int) -> object:
        return own["field_size_limit"](*(min(size, 2**31 - 1) for size in limit))

    def new_hash(name: str, *data: bytes, **options: object) -> object:
        if name.lower() not in own["algorithms_guaranteed"]:
            leave(f"uses the hash {name}")
        return own["new"](name.lower(), *data, **options)

    def setlocale(category: int, locale: object = None) -> str:
        # Every world sets this variable, and it overrides the others.
        name = os.environ.get("LC_ALL") if locale == "" else locale or "C"
        if name not in ("C", "POSIX"):
            leave(f"uses the locale {name}")
        return "C"

    answers: dict[str, dict[str, object]] = {
        "csv": {"field_size_limit": field_size_limit},
        "hashlib": {"new": new_hash, "pbkdf2_hmac": pbkdf2_hmac},
        "locale": {"setlocale": setlocale},
        "socket": {"error": OSError, "timeout": TimeoutError},
        "termios": {"error": TerminalError, "tcgetattr": use_terminal, "tcsetattr": use_terminal},
        "tty": {"setcbreak": use_terminal, "setraw": use_terminal},
    }
    return answers.get(module.__name__, {})


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """RFC 8018's PBKDF2, which Python takes from OpenSSL."""
    import hmac

    keyed, key = hmac.new(password, None, hash_name), b""
    length = keyed.digest_size if dklen is None else dklen
    if min(iterations, length) < 1:
        raise ValueError("iteration value and key length must be greater than 0.")
    while len(key) < length:
        last, block = bytes(salt) + (len(key) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            step = keyed.copy()
            step.update(last)
            last = step.digest()
            block ^= int.from_bytes(last)
        key += block.to_bytes(keyed.digest_size)
    return key[:length]
