"""Stands in for what Linux's Python has and the sandbox's lacks.

Importing and naming such a thing works. Using it ends the run, which the host then repeats natively.
"""

from __future__ import annotations

import _signal
import _thread
import errno
import os
import sys
import time
import warnings
from _frozen_importlib import ModuleSpec

from _mirrorfuzz_host import go_native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, NoReturn

LIBRARY = os.path.dirname(os.__file__)
Module = type(sys)

MODULES = frozenset(
    # These need processes, threads, a network, a terminal or a library.
    "asyncio ctypes curses dbm fcntl mmap multiprocessing pty readline resource socket socketserver"
    " ssl subprocess syslog termios tkinter tty zoneinfo"
    # Python has dropped these since 3.10, for which most submissions were written.
    " aifc audioop cgi chunk crypt distutils imghdr imp pipes sndhdr sunau telnetlib uu xdrlib".split()
)

#: These are here, but not whole.
PARTIAL = ("hashlib", "locale", "select", "signal")

#: Names that programs look for, and that are missing on Linux too.
NOT_ON_LINUX = frozenset(
    "CTRL_BREAK_EVENT CTRL_C_EVENT O_BINARY O_NOINHERIT O_TEMPORARY O_TEXT SIGBREAK SIGINFO"
    " add_dll_directory chflags lchflags lchmod startfile".split()
)

#: Every way to use an object, but for taking its attributes and catching it.
USES = (
    "abs add and bool call contains delitem divmod enter eq float floordiv format fspath ge getitem gt"
    " index instancecheck int invert iter le len lshift lt mod mul ne neg or pos pow radd rand repr"
    " rfloordiv rlshift rmod rmul ror rrshift rshift rsub rtruediv rxor setitem str sub truediv xor"
)

#: Whether the library is being imported ahead of need, so that a use only stops that import.
is_early = False


class UsedEarlyError(BaseException):
    """A stand-in was used by a module that the submission may never import."""


def use(what: object = None, *_: object, **__: object) -> NoReturn:
    """Ends the run, with a last line that says why."""
    if not is_early:
        name = what.__qualname__ if type(what) is StandIn else sys._getframe(1).f_code.co_qualname
        os.write(2, f"\nuses {name}".encode())
        go_native()
    raise UsedEarlyError


class TerminalError(Exception):
    """`termios.error`."""


def use_terminal(file: Any, *_: object, **__: object) -> NoReturn:
    """Programs find out whether they have a terminal by asking for its settings."""
    if os.isatty(file if isinstance(file, int) else file.fileno()):
        use()
    raise TerminalError(errno.ENOTTY, os.strerror(errno.ENOTTY))


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """RFC 8018's PBKDF2, which Python takes from OpenSSL."""
    import hmac

    keyed, key = hmac.new(password, None, hash_name), b""
    length = keyed.digest_size if dklen is None else dklen
    if min(iterations, length) < 1:
        use()
    while len(key) < length:
        last, block = bytes(salt) + (len(key) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            step = keyed.copy()
            step.update(last)
            last = step.digest()
            block ^= int.from_bytes(last)
        key += block.to_bytes(keyed.digest_size)
    return key[:length]


#: What needs nothing native after all.
ANSWERS: dict[str, dict[str, object]] = {
    "hashlib": {"pbkdf2_hmac": pbkdf2_hmac},
    "socket": {"error": OSError, "timeout": TimeoutError},
    "termios": {"error": TerminalError, "tcgetattr": use_terminal, "tcsetattr": use_terminal},
    "tty": {"setcbreak": use_terminal, "setraw": use_terminal},
}


class StandIn(type):
    """The type of stand-ins, which are exceptions so that `except` can name them."""

    def __getattr__(cls, name: str) -> StandIn:
        return stand_in_for(cls.__qualname__, name)

    __hash__ = type.__hash__


for _use in USES.split():
    setattr(StandIn, f"__{_use}__", use)


def stand_in_for(owner: str, name: str) -> StandIn:
    """A new stand-in, unless the name is one for which Python itself looks."""
    if name.startswith("__"):
        raise AttributeError(name)
    return StandIn(name, (BaseException,), {"__qualname__": f"{owner}.{name}"})


def is_library(frame: FrameType) -> bool:
    """Whether the standard library runs in this frame."""
    return frame.f_code.co_filename.startswith((LIBRARY, "<frozen"))


def complete(module: Any) -> None:
    """Has a module answer for any name that it lacks. The library copes with the truth."""

    def missing(name: str) -> StandIn:
        if name in NOT_ON_LINUX or name.startswith("_") or is_library(sys._getframe(1)):
            raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
        return stand_in_for(module.__name__, name)

    module.__getattr__ = missing
    vars(module).update(ANSWERS.get(module.__name__, {}))


class Completing:
    """A loader that completes its module."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        self.loader.exec_module(module)
        complete(module)


class Importer:
    """Makes the modules that are lacking, unless the submission has its own of that name."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> Any:
        top = name.partition(".")[0]
        if top not in MODULES and name not in PARTIAL:
            return None
        finders = (it for it in sys.meta_path if it is not cls)
        specs = (finder.find_spec(top, None) for finder in finders)
        found: Any = next(filter(None, specs), None)
        if found and found.has_location and not found.origin.startswith(LIBRARY):
            return None
        if top in MODULES:
            return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]
        found.loader = Completing(found.loader)
        return found

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        own = module.__name__
        module.__getattr__ = lambda name: use() if name == "__all__" else stand_in_for(own, name)
        vars(module).update(ANSWERS.get(module.__name__, {}))


def stand_in() -> None:
    """Puts all stand-ins in place."""
    sys.meta_path.insert(0, Importer)
    sys.platform = "linux"
    complete(os)
    complete(time)
    vars(_thread).update(start_new_thread=use, start_joinable_thread=use)
    vars(_signal).update(alarm=use)
    # Later Pythons warn of more than the one for which a submission was written.
    warnings.simplefilter("ignore", SyntaxWarning)
    warnings.simplefilter("ignore", DeprecationWarning)


def may_explain(error: BaseException) -> bool:
    """Whether an uncaught exception could come from what the sandbox lacks, or from its 32 bits."""
    kinds = (ImportError, KeyboardInterrupt, MemoryError, NotImplementedError, OverflowError)
    return (
        isinstance(error, (*kinds, RecursionError))
        or (isinstance(error, AttributeError) and str(error).startswith("module '"))
        or (isinstance(error, TypeError) and "StandIn" in str(error))
        or (isinstance(error, ValueError) and "sys.maxsize" in str(error))
    )
