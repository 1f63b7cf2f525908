"""Runs commands against a deadline, and logs their output."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common.processes import Finished, run

LOGGED_CHARACTERS = 500_000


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
        started, seconds = time.monotonic(), share * self.seconds_left()
        finished = run(
            *command, seconds=seconds, folder=self.folder, environment=self.environment, **variables
        )
        with self.log.open("a") as log:
            log.write(f"$ {finished.command}\n")
            log.writelines(text[-LOGGED_CHARACTERS:] for text in (finished.stdout, finished.stderr))
            log.write(f"[{finished.ending}, after {time.monotonic() - started:.1f} s]\n\n")
        return finished
