"""Run each case in mxrt and in every peer, alternately, and print a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common.networks import CASES
from benchmarks.common.processes import run, threads
from benchmarks.common.reports import Report, cell, check_same_work, duration
from benchmarks.cpu.compare import measure

TORCH_MODES = ["torch", "torch:channels_last", "torch:compile"]
EXPORTED = ["torch:onnxruntime", "torch:openvino"]
PEERS = [*TORCH_MODES, *EXPORTED, "wheel", "mxrt:eager"]


def machine_limits(count: int) -> list[float]:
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
    return peer == "torch" or bool(case.network)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of timing in each process")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--wheel-python", default=".venv-reference/bin/python")
    options = parser.parse_args()
    pythons = {"mxrt": sys.executable, "torch": options.torch_python, "wheel": options.wheel_python}

    arithmetic, bandwidth = machine_limits(options.threads)
    print(
        f"The machine does {arithmetic / 1e9:.0f} GFLOP/s, and copies {bandwidth / 1e9:.0f} GB/s.\n"
    )
    titles = [peer.removeprefix("torch:") for peer in options.peers]
    print(
        f"| Work | mxrt | Of the peak | {' | '.join(titles)} | Peak MiB, and PyTorch's least |\n"
        + "| --- " * (4 + len(titles))
        + "|"
    )
    for name in options.cases:
        runs: dict[str, list[Report]] = {"mxrt": []}
        runs |= {peer: [] for peer in options.peers if can_run(peer, name)}
        for _ in range(options.rounds):
            for peer, reports in runs.items():
                reports.append(measure(pythons[peer.partition(":")[0]], peer, name, options))
        for peer, reports in runs.items():
            check_same_work(f"{name} in {peer}", runs["mxrt"][0], reports[0])
        seconds = median(report["seconds"] for report in runs["mxrt"])
        operations = runs.get("torch", [{}])[0].get("operations")
        # PyTorch's counter skips recurrent layers.
        counted = operations and name != "lstm"
        share = f"{operations / seconds / arithmetic:.0%}" if counted else ""
        peaks = {peer: median(r["peak_mib"] for r in reports) for peer, reports in runs.items()}
        least = min((peaks[mode] for mode in TORCH_MODES if mode in peaks), default=None)
        cells = " | ".join(cell(runs["mxrt"], runs.get(peer)) for peer in options.peers)
        cells += f" | {peaks['mxrt']:.0f}" + (f" vs {least:.0f}" if least else "")
        print(f"| {CASES[name].title} | {duration(seconds)} | {share} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
