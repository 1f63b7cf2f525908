"""Has mxrt and its peers take turns at one case, each in a process that is set up once."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.common.networks import CASES
from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, check_same_work

TORCH_MODES = ["torch", "torch:channels_last", "torch:compile"]
EXPORTED = ["torch:onnxruntime", "torch:openvino"]
PEERS = [*TORCH_MODES, *EXPORTED, "wheel", "mxrt:eager"]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing in each turn")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--wheel-python", default=".venv-reference/bin/python")


def machine_limits(count: int) -> list[float]:
    """The float32 operations, and the bytes of a copy, that so many threads do in a second."""
    source = Path(__file__).with_name("limits.c")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp", "-o", f"{folder}/limits"]
        run("cc", source, *flags).output()
        output = run(flags[-1], **threads(count), OMP_PROC_BIND="spread").output()
    return list(map(float, output.split()))


def can_run(peer: str, name: str) -> bool:
    case = CASES[name]
    if peer in EXPORTED:
        return case.task == "predict"
    if peer == "torch:channels_last":
        return len(case.input_shape) == 4
    if peer == "wheel":
        return not case.takes_tokens  # our BERT uses operators that it lacks
    if peer == "mxrt:eager":
        return bool(case.network) and case.task != "finetune"
    return peer == "torch" or bool(case.network)


class Side:
    """A process that is stopped between its turns, so that its idle threads cannot spin."""

    def __init__(self, title: str, command: list[str], count: int, stack: ExitStack) -> None:
        self._title = title
        self._errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            env=os.environ | threads(count),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            start_new_session=True,
        )
        stack.enter_context(self._process)
        stack.callback(self._signal, signal.SIGKILL)
        self.first = self._answer()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _answer(self) -> Report:
        for line in self._process.stdout or ():
            if line.startswith('{"'):  # libraries print too
                self._signal(signal.SIGSTOP)
                return json.loads(line)
        self._errors.seek(0)
        sys.exit(f"{self._errors.read()[-3000:]}\n{self._title} has failed")

    def turn(self, seconds: float) -> Report:
        self._signal(signal.SIGCONT)
        print(seconds, file=self._process.stdin, flush=True)
        return {
            key: value for key, value in self.first.items() if key != "results"
        } | self._answer()


def alternate(
    name: str, commands: dict[str, list[str]], options: argparse.Namespace
) -> dict[str, list[Report]]:
    """A report for each round, from each side. All must agree with the side called mxrt."""
    with ExitStack() as stack:
        sides = {
            side: Side(f"{name} in {side}", command, options.threads, stack)
            for side, command in commands.items()
        }
        for side in sides:
            check_same_work(f"{name} in {side}", sides["mxrt"].first, sides[side].first)
        rounds = [[s.turn(options.seconds) for s in sides.values()] for _ in range(options.rounds)]
    return dict(zip(sides, map(list, zip(*rounds, strict=True)), strict=True))


def take_turns(name: str, peers: list[str], options: argparse.Namespace) -> dict[str, list[Report]]:
    """For one of the cases, with each peer that can run it."""
    pythons = {"torch": options.torch_python, "wheel": options.wheel_python}
    commands = {}
    for side in ["mxrt", *(peer for peer in peers if can_run(peer, name))]:
        python = pythons.get(side.partition(":")[0], sys.executable)
        commands[side] = module(python, "benchmarks.cpu.measure", side, name, 0)
    return alternate(name, commands, options)


def share_of_peak(name: str, runs: dict[str, list[Report]], seconds: float, peak: float) -> str:
    operations = runs.get("torch", [{}])[0].get("operations", 0)
    # PyTorch's counter skips recurrent layers, and takes a grouped gradient for a dense one.
    is_counted = operations and name not in ("lstm", "mobilenettrain")
    return f"{operations / seconds / peak:.0%}" if is_counted else ""
