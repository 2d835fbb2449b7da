"""Stands in for what Linux's Python has and the sandbox's lacks.

Importing and naming such a thing works. Using it ends the run, which the host then repeats natively.
"""

from __future__ import annotations

import _signal
import _thread
import os
import sys
import time
import warnings
from _frozen_importlib import ModuleSpec

from _mirrorfuzz_host import go_native

from . import answers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, NoReturn

LIBRARY = os.path.dirname(os.__file__)

MODULES = frozenset(
    # These need processes, threads, a network, a terminal or a library.
    "asyncio ctypes curses dbm fcntl mmap multiprocessing pty readline resource socket socketserver"
    " ssl subprocess syslog termios tkinter tty zoneinfo"
    # Python has dropped these since 3.10, for which most submissions were written.
    " aifc audioop cgi chunk crypt distutils imghdr imp pipes sndhdr sunau telnetlib uu xdrlib".split()
)

#: These are here, but not whole.
PARTIAL = ("csv", "hashlib", "locale", "select", "signal")

#: What those, `os` and `time` have in the twin, as `module.name`. The build writes it.
with open(os.path.join(os.path.dirname(__file__), "native-names")) as _names:
    NATIVE_NAMES = frozenset(_names.read().split())

#: What `time` says of the local zone.
ZONE = {name: vars(time).pop(name) for name in ("altzone", "daylight", "timezone", "tzname")}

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


def leave(reason: str) -> NoReturn:
    """Ends the run, with a last line that says why."""
    if not is_early:
        os.write(2, f"\n{reason}".encode(errors="replace"))
        go_native()
    raise UsedEarlyError


def use(what: object = None, *_: object, **__: object) -> NoReturn:
    """What any use of a stand-in does."""
    leave(f"uses {what.__qualname__}" if type(what) is StandIn else "uses a thread or a timer")


class StandIn(type):
    """The type of stand-ins, which are exceptions so that `except` can name them."""

    def __getattr__(cls, name: str) -> StandIn:
        return stand_in_for(cls.__qualname__, name)

    __hash__ = type.__hash__


for _use in USES.split():
    setattr(StandIn, f"__{_use}__", use)


def stand_in_for(owner: str, name: str) -> StandIn:
    """A new stand-in, unless the name is one for which Python itself looks."""
    if name == "__all__":
        leave(f"imports all of {owner}")
    if name.startswith("__"):
        raise AttributeError(name)
    return StandIn(name, (BaseException,), {"__qualname__": f"{owner}.{name}"})


def is_library(frame: FrameType) -> bool:
    """Whether the standard library runs in this frame."""
    return frame.f_code.co_filename.startswith((LIBRARY, "<frozen"))


def complete(module: Any) -> None:
    """Has a module answer for the names that it lacks here. The library copes with the truth."""

    def missing(name: str) -> object:
        if module is time and name in ZONE:
            # This ends the run in any zone but UTC.
            time.localtime(0)
            return ZONE[name]
        is_native = f"{module.__name__}.{name}" in NATIVE_NAMES and not name.startswith("_")
        if not is_native or is_library(sys._getframe(1)):
            raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
        return stand_in_for(module.__name__, name)

    module.__getattr__ = missing
    vars(module).update(answers.of(module, leave))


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
        module.__getattr__ = lambda name: stand_in_for(own, name)
        vars(module).update(answers.of(module, leave))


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
        isinstance(error, kinds)
        or (isinstance(error, AttributeError) and str(error).startswith("module '"))
        or (isinstance(error, TypeError) and "StandIn" in str(error))
    )
