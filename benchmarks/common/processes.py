"""The one way in which benchmarks and tools run a child process."""

import contextlib
import json
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# An interrupted pytest needs a moment to say what it had done.
GRACE_SECONDS = 8.0


@dataclass(frozen=True)
class Finished:
    # None if it was stopped at its deadline.
    status: int | None
    stdout: str
    stderr: str
    command: str = ""

    @property
    def ending(self) -> str:
        return "stopped at its deadline" if self.status is None else f"exit status {self.status}"

    def tail(self, lines: int = 25) -> str:
        kept = (self.stdout + self.stderr).strip().splitlines()[-lines:]
        return "\n".join(line[:300] for line in kept)

    def output(self) -> str:
        """What it printed. If it failed, this program ends and says why."""
        if self.status != 0:
            sys.exit(f"{self.tail()}\n{self.command}: {self.ending}")
        return self.stdout

    def report(self) -> dict[str, Any]:
        """The JSON of its last line."""
        return json.loads(self.output().splitlines()[-1])


def module(python: str, name: str, *arguments: object) -> list[str]:
    """The command that runs a module as a program."""
    return [str(python), "-m", name, *map(str, arguments)]


def threads(count: int) -> dict[str, Any]:
    """The variables that give every framework so many threads."""
    return {"OMP_NUM_THREADS": str(count), "MKL_NUM_THREADS": str(count)}


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def _supervise(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    grace = min(GRACE_SECONDS, seconds / 4)
    try:
        return process.wait(seconds - grace if math.isfinite(seconds) else None)
    except subprocess.TimeoutExpired:
        return None
    finally:
        try:
            # An interrupt first, so that it can end its own children.
            _signal_group(process, signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        finally:
            _signal_group(process, signal.SIGKILL)


def run(
    *command: str | Path,
    seconds: float = math.inf,
    folder: Path | None = None,
    environment: Mapping[str, str] = os.environ,
    **variables: str,
) -> Finished:
    """Run it for at most `seconds`. What it has started ends with it, and slows nothing later."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, **variables},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        status = _supervise(process, seconds)
        stdout.seek(0)
        stderr.seek(0)
        words = [*(f"{name}={value}" for name, value in variables.items()), *map(str, command)]
        return Finished(status, stdout.read(), stderr.read(), shlex.join(words))
