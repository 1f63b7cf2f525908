"""One line of the report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Kind = Literal["lacking", "different", "skipped"]


@dataclass(frozen=True, order=True)
class Finding:
    path: Path
    # In a notebook, the cell that the line belongs to.
    cell: int = field(default=0, kw_only=True)
    # Counted from 1. With 0, it is about the whole file.
    line: int
    kind: Kind
    text: str

    def __str__(self) -> str:
        place = [self.path, self.cell and f"cell {self.cell}", self.line]
        return f"{':'.join(map(str, filter(None, place)))}: {self.kind}: {self.text}"
