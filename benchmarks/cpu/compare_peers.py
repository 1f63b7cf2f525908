"""Run any cases in mxrt and in any peers, in turns, and print a Markdown table."""

import argparse
from statistics import median

from benchmarks.common.networks import CASES
from benchmarks.common.reports import cell, duration
from benchmarks.cpu import turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="+", choices=turns.PEERS, default=turns.PEERS)
    turns.add_options(parser)
    options = parser.parse_args()

    arithmetic, bandwidth = turns.machine_limits(options.threads)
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
        runs = turns.take_turns(name, options.peers, options)
        seconds = median(report["seconds"] for report in runs["mxrt"])
        share = turns.share_of_peak(name, runs, seconds, arithmetic)
        peaks = {peer: reports[0]["peak_mib"] for peer, reports in runs.items()}
        least = min((peaks[mode] for mode in turns.TORCH_MODES if mode in peaks), default=None)
        cells = " | ".join(cell(runs["mxrt"], runs.get(peer)) for peer in options.peers)
        cells += f" | {peaks['mxrt']:.0f}" + (f" vs {least:.0f}" if least else "")
        print(f"| {CASES[name].title} | {duration(seconds)} | {share} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
