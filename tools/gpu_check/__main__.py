"""Check mxrt on a real GPU, in stages that carry on past a failure.

First `tools/gpu-check bundle` packs the built library. The stages then need only that bundle,
the source tree, and a Python with pybind11, CMake, pytest and PyTorch: no network.
If the C++ sources have changed since, the library is built again. `first` is for a short visit.
The report goes to $OUT, or else to gpu-report/. The exit status is 0 if every stage passed.
"""

import argparse
import os
import platform
import signal
import sys
from functools import partial
from pathlib import Path

from benchmarks.gpu.hardware import Hardware, identify

from . import bundle, install, sanitizer, stages, steps, suites
from .bundle import ROOT
from .commands import Shell
from .report import Entry, Outcome, Status, overview, render
from .schedule import Check, Stage, run_stages

# What `first` stands for. Each part is reported as it ends, and the most telling come first.
FIRST = {
    "doctor": Stage(stages.doctor, weight=3),
    "quickstart": Stage(stages.quickstart, weight=3),
    "resnet-float16": Stage(partial(steps.run, work="training", precision="float16"), weight=5),
    "bert-bfloat16": Stage(partial(steps.run, work="bert", precision="bfloat16"), weight=4),
    "resnet-float32": Stage(partial(steps.run, work="training", precision="float32"), weight=2),
    "bert-float32": Stage(partial(steps.run, work="bert", precision="float32"), weight=2),
}
STAGES = FIRST | {
    "tests": Stage(suites.run, weight=12),
    "ranks": Stage(suites.ranks, weight=3),
    "sanitizer": Stage(sanitizer.run, weight=7),
    "benchmark": Stage(partial(stages.benchmark, work=["kernels", "resnet"]), weight=16),
    "bert": Stage(partial(stages.benchmark, work=["bert"]), weight=7),
}
# A little short of five, ten and twenty-five minutes.
SECONDS_FOR_FIRST, SECONDS_FOR_SOME, SECONDS_FOR_ALL = 285, 570, 1470


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/gpu-check", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "stages",
        nargs="*",
        metavar="stage",
        help=f"first, or any of {', '.join(STAGES)}; by default all",
    )
    parser.add_argument(
        "--limit",
        type=int,
        metavar="SECONDS",
        help=f"set-up included: {SECONDS_FOR_FIRST} for first, {SECONDS_FOR_SOME} for other "
        f"named stages, {SECONDS_FOR_ALL} for all",
    )
    parser.add_argument(
        "--small", action="store_true", help="rehearse, with tiny sizes and a sample of the tests"
    )
    options = parser.parse_args()
    if unknown := set(options.stages) - {"first", *STAGES}:
        parser.error(f"{min(unknown)!r} is not one of first, {', '.join(STAGES)}")
    if options.limit is None:
        limits = {(): SECONDS_FOR_ALL, ("first",): SECONDS_FOR_FIRST}
        options.limit = limits.get(tuple(options.stages), SECONDS_FOR_SOME)
    if "first" in options.stages:
        options.stages += FIRST
    if options.limit <= 0:
        parser.error("--limit must be positive")
    return options


def heading(hardware: Hardware, small: bool) -> str:
    host = f"{platform.platform()}, {install.CORES} cores, Python {platform.python_version()}"
    scope = "\n\nA rehearsal: tiny sizes, and only a sample of the tests." * small
    return f"**{hardware.headline}**\n\nHost: {host}.{scope}"


def check_gpu(options: argparse.Namespace) -> int:
    out = Path(os.environ.get("OUT") or ROOT / "gpu-report").resolve()
    out.mkdir(parents=True, exist_ok=True)
    report, log, work = out / "report.md", out / "log.txt", ROOT / "build-gpu-check"
    for earlier in (log, out / stages.CUDNN_PROFILE):
        earlier.unlink(missing_ok=True)
    check = Check(Shell(ROOT, install.environment(work), log), identify(), work, out, options.small)

    chosen = {"set-up": Stage(install.run, weight=0, essential=True)}
    chosen |= {name: STAGES[name] for name in STAGES if name in (options.stages or STAGES)}
    entries = {name: Entry(name, Outcome(Status.NOT_RUN, "not reached")) for name in chosen}
    title = heading(check.hardware, options.small)
    print(check.hardware.headline, flush=True)
    # The report is whole at every moment, in case the machine is taken away.
    report.write_text(render(title, list(entries.values())))
    for entry in run_stages(chosen, check, options.limit):
        entries[entry.stage] = entry
        report.write_text(render(title, list(entries.values())))
        print(f"\n## {entry.stage}: {entry.outcome.status.value}\n")
        print(entry.outcome.details or entry.outcome.summary, flush=True)
    print(f"\n{overview(title, list(entries.values()))}\n\nSee {report} and {log.name} beside it.")
    return any(entry.outcome.status != Status.PASSED for entry in entries.values())


def main() -> int:
    if sys.argv[1:] == ["bundle"]:
        try:
            print(bundle.make())
        except bundle.BundleError as error:
            sys.exit(f"error: {error}")
        return 0
    # Leaving by an exception ends the running command too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return check_gpu(parse_options())


if __name__ == "__main__":
    sys.exit(main())
