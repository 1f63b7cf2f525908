"""Records what runs, as a trace for chrome://tracing or Perfetto and as a table.

A hybridized block or an executor is compiled as a whole, so it shows as one entry, and on the CPU
its kernels show by kind. ``MXNET_PROFILER_AUTOSTART=1`` records a whole program.

Args:
    profile_process: Only "worker".
    state: "run" or "stop".
    filename: The file for the trace.
"""

from __future__ import annotations

import atexit
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import _core
from ._docstrings import Documented, explain_functions, shares_arguments
from .base import MXNetError

_ORDERS = ("total", "avg", "min", "max", "count")

# The process that has events which no dump has written yet.
_unwritten_in: int | None = None


def _check_process(profile_process: str) -> None:
    if profile_process != "worker":
        raise MXNetError(f"profiler: profile_process can only be 'worker', not {profile_process!r}")


def set_config(**kwargs: Any) -> None:
    """Choose what is recorded. An option that is left out goes back to its default.

    Args:
        **kwargs: ``filename`` is the trace, by default "profile.json". ``profile_symbolic``,
            ``profile_imperative`` and ``profile_memory`` record graphs, single operators, and the
            host memory that arrays use; all are on by default, and ``profile_all`` turns them on.
            ``aggregate_stats`` keeps the statistics for ``dumps``. ``continuous_dump`` writes the
            trace every ``dump_period`` seconds, by default 1. ``profile_api`` has no effect.
    """
    if "filename" in kwargs:
        kwargs["filename"] = os.fsdecode(kwargs["filename"])
    _core.profiler_configure({name: os.fsencode(str(value)) for name, value in kwargs.items()})


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start with "run", or "stop". What has not been dumped is written when the program ends."""
    global _unwritten_in
    _check_process(profile_process)
    if state not in ("run", "stop"):
        raise KeyError(f"profiler.set_state: state is 'run' or 'stop', not {state!r}")
    _core.profiler_set_running(state == "run")
    if state == "run":
        _unwritten_in = os.getpid()


def pause(profile_process: str = "worker") -> None:
    """Record nothing until ``resume``."""
    _check_process(profile_process)
    _core.profiler_set_paused(True)


def resume(profile_process: str = "worker") -> None:
    """End a ``pause``."""
    _check_process(profile_process)
    _core.profiler_set_paused(False)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Add the events so far to the trace.

    Args:
        finished: Also stop.
    """
    global _unwritten_in
    _check_process(profile_process)
    _core.profiler_dump(bool(finished))
    if finished:
        _unwritten_in = None


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """Return the statistics that ``aggregate_stats`` keeps.

    Args:
        reset: Start them anew.
        format: "table" or "json".
        sort_by: "total", "avg", "min", "max" or "count".
        ascending: Put the least first.
    """
    for name, value, allowed in [
        ("format", format, ("table", "json")),
        ("sort_by", sort_by, _ORDERS),
        ("reset", reset, (False, True)),
        ("ascending", ascending, (False, True)),
    ]:
        if value not in allowed:
            raise AssertionError(f"profiler.dumps: {name} is one of {allowed}, not {value!r}")
    order = _ORDERS.index(sort_by)
    return _core.profiler_summary(bool(reset), format == "json", order, bool(ascending))


class Fallback(NamedTuple):
    """A slower way that some kind of work has taken, and how often.

    Args:
        work: What was to be done.
        instead: How it was done.
        reason: Why the faster way was not taken.
        times: How often.
    """

    work: str
    instead: str
    reason: str
    times: int

    def __str__(self) -> str:
        return f"{self.work}: {self.instead}, since {self.reason}"


def fallbacks() -> list[Fallback]:
    """Return every fallback since the process began, whether or not the profiler was running."""
    return [Fallback(*entry) for entry in _core.fallbacks()]


def _warn_of_old_name(old: str, new: str) -> None:
    warnings.warn(f"profiler.{old} is an old name: use profiler.{new}", stacklevel=3)


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """The old form of ``set_config``.

    Args:
        mode: "symbolic" or "all".
    """
    _warn_of_old_name("profiler_set_config", "set_config")
    if mode not in ("symbolic", "all"):
        raise MXNetError(f"profiler_set_config: mode is 'symbolic' or 'all', not {mode!r}")
    set_config(filename=filename, profile_imperative=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """The old name of ``set_state``."""
    _warn_of_old_name("profiler_set_state", "set_state")
    set_state(state)


def dump_profile() -> None:
    """The old name of ``dump``."""
    _warn_of_old_name("dump_profile", "dump")
    dump()


class _Named(Documented):
    """Something that shows in a trace.

    Args:
        name: What it is called there.
        domain: The Domain that it belongs to.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name


class Domain(_Named):
    """A category for a program's own entries."""

    def new_task(self, name: str) -> Task:
        """Return a Task of this domain.

        Args:
            name: What it is called in the trace.
        """
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        """Return a Frame of this domain.

        Args:
            name: What it is called in the trace.
        """
        return Frame(self, name)

    @shares_arguments(new_task)
    def new_counter(self, name: str, value: int | None = None) -> Counter:
        """Return a Counter of this domain.

        Args:
            value: Its first value.
        """
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        """Return a Marker of this domain.

        Args:
            name: What it is called in the trace.
        """
        return Marker(self, name)


class _Span(_Named):
    def __init__(self, category: str, name: str) -> None:
        super().__init__(name)
        self._category = category
        self._start: float | None = None

    def start(self) -> None:
        """Begin the span."""
        self._start = _core.profiler_now()

    def stop(self) -> None:
        """End the span, and record it."""
        if self._start is None:
            raise MXNetError(f"profiler: {self.name} is stopped before it has been started")
        _core.profiler_add_span(self._category, self.name, self._start)


class Task(_Span):
    """A piece of work."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(domain.name, name)


class Frame(_Span):
    """One round of a loop."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(f"{domain.name},frame", name)


class Event(_Span):
    """A span that belongs to no domain."""

    def __init__(self, name: str) -> None:
        super().__init__("event", name)


class Counter(_Named):
    """A number whose changes are recorded.

    Args:
        value: Its first value.
    """

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name)
        self._category, self._value = domain.name, 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        """Record a new value.

        Args:
            value: That number.
        """
        self._value = int(value)
        _core.profiler_add_counter(self._category, self.name, self._value)

    def increment(self, delta: int = 1) -> None:
        """Add to the value.

        Args:
            delta: How much.
        """
        self.set_value(self._value + delta)

    def decrement(self, delta: int = 1) -> None:
        """Subtract from the value.

        Args:
            delta: How much.
        """
        self.set_value(self._value - delta)

    def __iadd__(self, delta: int) -> Counter:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Counter:
        self.decrement(delta)
        return self


class Marker(_Named):
    """A moment."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """Record it.

        Args:
            scope: What it concerns: "global", "process", "thread", "task" or "marker".
        """
        if scope not in ("global", "process", "thread", "task", "marker"):
            raise MXNetError(f"profiler: a marker cannot have the scope {scope!r}")
        letter = scope[0] if scope in ("global", "process") else "t"
        _core.profiler_add_marker(f"{self.domain.name},instant_marker", self.name, letter)


@contextmanager
def scope(name: str = "<unk>:", append_mode: bool = True) -> Iterator[None]:
    """Record a ``with`` block as a span of the profile.

    Args:
        name: The name of the span.
        append_mode: Accepted, and ignored: the trace shows how spans nest.
    """
    (span := _Span("scope", name)).start()
    try:
        yield
    finally:
        span.stop()


@contextmanager
def _custom_operator(name: str) -> Iterator[None]:
    """Record a call of a Python operator, and the operators that it calls under its name."""
    outer, start = _core.profiler_set_custom_operator(name), _core.profiler_now()
    try:
        yield
    finally:
        _core.profiler_set_custom_operator(outer)
        _core.profiler_add_span("Custom Operator", f"{name}::pure_python", start)


@atexit.register
def _dump_at_exit() -> None:
    if _unwritten_in == os.getpid():
        dump()


if _core.environment_flag("MXNET_PROFILER_AUTOSTART", False):
    set_config()
    set_state("run")


explain_functions(globals())
