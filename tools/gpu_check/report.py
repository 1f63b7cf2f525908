"""What a stage found, and the Markdown report of them all."""

from dataclasses import dataclass
from enum import Enum

from benchmarks.common.processes import Finished


class Status(Enum):
    """From best to worst."""

    PASSED = "passed"
    MISSED = "MISSED A TARGET"
    NOT_RUN = "NOT RUN"
    TIMED_OUT = "TIMED OUT"
    FAILED = "FAILED"

    @staticmethod
    def of(finished: Finished) -> "Status":
        return {0: Status.PASSED, None: Status.TIMED_OUT}.get(finished.status, Status.FAILED)


@dataclass(frozen=True)
class Outcome:
    status: Status
    summary: str
    # In Markdown.
    details: str = ""


@dataclass(frozen=True)
class Entry:
    stage: str
    outcome: Outcome
    seconds: float = 0.0


def quoted(text: str) -> str:
    """An indented block, which nothing in the text can end."""
    return "\n".join(f"    {line}" for line in text.strip().splitlines())


def combined(parts: dict[str, Outcome]) -> Outcome:
    return Outcome(
        max((part.status for part in parts.values()), key=list(Status).index),
        "; ".join(f"{name}: {part.summary}" for name, part in parts.items()),
        "\n\n".join(f"{name}:\n\n{part.details}" for name, part in parts.items() if part.details),
    )


def overview(heading: str, entries: list[Entry]) -> str:
    lines = [heading, "", "| Stage | Result | Seconds | Summary |", "| --- " * 4 + "|"]
    for entry in entries:
        summary = " ".join(entry.outcome.summary.split()).replace("|", "\\|")
        status = entry.outcome.status.value
        lines.append(f"| {entry.stage} | {status} | {entry.seconds:.0f} | {summary} |")
    return "\n".join(lines)


def render(heading: str, entries: list[Entry]) -> str:
    sections = [f"## {e.stage}\n\n{e.outcome.details}" for e in entries if e.outcome.details]
    return "\n\n".join([overview(heading, entries), *sections]) + "\n"
