"""Runs commands against a deadline, and keeps their output."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# An interrupted pytest needs a moment to say what it had done.
GRACE_SECONDS = 8.0
LOGGED_CHARACTERS = 500_000


@dataclass(frozen=True)
class Finished:
    # None if it was stopped at its deadline.
    status: int | None
    stdout: str
    stderr: str

    def tail(self, lines: int = 25) -> str:
        kept = (self.stdout + self.stderr).strip().splitlines()[-lines:]
        return "\n".join(line[:300] for line in kept)


def signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def supervise(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    grace = min(GRACE_SECONDS, seconds / 4)
    try:
        return process.wait(seconds - grace)
    except subprocess.TimeoutExpired:
        signal_group(process, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        return None
    finally:
        # A child left behind would keep the GPU busy during the next stage.
        signal_group(process, signal.SIGKILL)


@dataclass
class Shell:
    folder: Path
    environment: Mapping[str, str]
    log: Path
    deadline: float = 0.0

    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def run(self, *command: str | Path, share: float = 1.0, **variables: str) -> Finished:
        """The command may take `share` of the time that is left."""
        started = time.monotonic()
        with (
            tempfile.TemporaryFile("w+", errors="replace") as stdout,
            tempfile.TemporaryFile("w+", errors="replace") as stderr,
        ):
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**self.environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            status = supervise(process, share * self.seconds_left())
            stdout.seek(0)
            stderr.seek(0)
            finished = Finished(status, stdout.read(), stderr.read())
        words = [*(f"{name}={value}" for name, value in variables.items()), *map(str, command)]
        ending = "stopped at its deadline" if status is None else f"exit status {status}"
        with self.log.open("a") as log:
            log.write(f"$ {shlex.join(words)}\n")
            log.writelines(text[-LOGGED_CHARACTERS:] for text in (finished.stdout, finished.stderr))
            log.write(f"[{ending}, after {time.monotonic() - started:.1f} s]\n\n")
        return finished
