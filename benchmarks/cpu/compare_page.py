"""Measure the CPU's part of docs/performance.md, and write that, its chart and the headline.

Run it with nothing else running. The measurements are also kept in build/performance.json.
"""

import argparse
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.common.processes import run
from benchmarks.cpu import publishing, turns

ROOT = Path(__file__).resolve().parents[2]
QUICK_CASES = ["mobilenet", "lstm", "add"]
# torch.compile takes minutes for a large network, so a case that starts later than this goes
# without it. The whole run then ends within twelve minutes on two cores.
LAST_COMPILATION_SECONDS = 450


def versions(python: str, *packages: str) -> dict[str, str]:
    source = "import importlib.metadata as m, sys; print(*map(m.version, sys.argv[1:]))"
    return dict(zip(packages, run(python, "-c", source, *packages).output().split(), strict=True))


def processor() -> str:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    flags = facts["flags"].split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "SSE"
    return (
        f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']}, {vectors})"
    )


def measure(options: argparse.Namespace) -> dict[str, Any]:
    packages = "torch", "transformers", "onnxruntime", "openvino"
    results: dict[str, Any] = {
        "versions": versions(options.torch_python, *packages)
        | versions(options.wheel_python, "mxnet"),
        "processor": processor(),
        "peak": turns.machine_limits(options.threads)[0],
        **{key: vars(options)[key] for key in ("threads", "rounds", "seconds")},
        "cases": {},
    }
    started = time.monotonic()
    for table in reversed(publishing.TABLES):  # what compiles comes last
        for name in (n for n in table.cases if n in QUICK_CASES or not options.quick):
            is_late = time.monotonic() - started > LAST_COMPILATION_SECONDS
            peers = [peer for peer in table.peers if not (is_late and peer == "torch:compile")]
            results["cases"][name] = turns.take_turns(name, peers, options)
            print(f"{name}: done after {time.monotonic() - started:.0f} s", file=sys.stderr)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    turns.add_options(parser)
    parser.add_argument("--quick", action="store_true", help="rehearse on three small cases")
    parser.add_argument("--into", type=Path, help="a folder to write to, in place of the checkout")
    parser.add_argument("--measured", type=Path, help="only write again, from this JSON file")
    options = parser.parse_args()
    if options.quick and not options.into:
        parser.error("a rehearsal needs --into, so that it cannot pass for the real figures")
    if not options.into:
        os.environ.pop("OMP_WAIT_POLICY", None)  # every side runs with its own default

    into = options.into or ROOT
    kept = options.measured or into / "build/performance.json"
    if not options.measured:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(measure(options)))
    for path in publishing.write(json.loads(kept.read_text()), ROOT, into):
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
