"""The jobs, and an environment for each on either side."""

import ast
import os
import subprocess
import sys
import venv
import zlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SIDES = "mxrt", "wheel"
# What the jobs named FAMILY_*.py all need.
FAMILIES: dict[str, dict[str, Any]] = {
    "gluoncv": {
        "requirements": [
            "autocfg",
            "matplotlib",
            "opencv-python-headless",
            "pandas",
            "pillow",
            "portalocker",
            "pyyaml",
            "requests",
            "scipy",
            "setuptools",
            "tqdm",
            "yacs",
        ],
        "unmodified": ["gluoncv==0.10.5.post0"],
        "numpy_aliases": ["bool", "float", "int"],
    },
}


@dataclass
class Job:
    """A file of jobs/, whose imports work only in its own environments."""

    path: Path
    requirements: list[str] = field(default_factory=list)
    unmodified: list[str] = field(default_factory=list)
    numpy: str = "numpy>=2"
    numpy_aliases: list[str] = field(default_factory=list)
    checkout: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Job":
        names = {member.name.upper() for member in fields(cls)}
        constants = {
            name.lower(): ast.literal_eval(node.value)
            for node in ast.parse(path.read_text()).body
            if isinstance(node, ast.Assign) and (name := ast.unparse(node.targets[0])) in names
        }
        return cls(path, **FAMILIES.get(path.stem.partition("_")[0], {}), **constants)


def all_jobs() -> dict[str, Job]:
    return {path.stem: Job.read(path) for path in sorted(HERE.glob("jobs/*.py"))}


class Environment:
    """Installs what a job needs beside mxrt or the wheel, once, and runs the job's stages there."""

    def __init__(self, job: Job, side: str, checkout: Path | None) -> None:
        self._job, self._side = job, side
        needs = zlib.crc32(str([job.numpy, job.requirements, job.unmodified]).encode())
        # Jobs that need the same packages share an environment.
        self._folder = (
            ROOT / ".venv-programs" / f"{job.path.stem.partition('_')[0]}-{needs:x}-{side}"
        )
        self._python = self._folder / "bin/python"
        folders = [HERE.parent, ROOT / "python"] if side == "mxrt" else [HERE.parent]
        self._variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "MXRT_CHECKOUT": str(checkout or ""),
        }

    def install(self) -> None:
        job, stamp = self._job, self._folder / "installed"
        base = [job.numpy] if self._side == "mxrt" else ["mxnet==1.9.1", "numpy<1.24"]
        commands = [[*base, *job.requirements], ["--no-deps", *job.unmodified]]
        if stamp.exists() and stamp.read_text() == str(commands):
            return
        print(f"Installing {self._folder.name}", file=sys.stderr)
        venv.create(self._folder, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(self._python), "install"]
        for arguments in commands if job.unmodified else commands[:1]:
            subprocess.run([*pip, "--quiet", "--no-compile", *arguments], check=True)
        stamp.write_text(str(commands))

    def run(self, stage: str, folder: Path) -> None:
        """Run a stage of stage.py. If it fails, the error holds its output."""
        command = [self._python, HERE / "stage.py", self._job.path, stage, folder]
        subprocess.run(
            [*map(str, command), *self._job.numpy_aliases],
            env=self._variables,
            cwd=folder,
            check=True,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
