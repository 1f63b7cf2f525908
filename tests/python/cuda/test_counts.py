"""What whole steps ask of an H100, as tools/gpu-count gives it. The counts are exact, and no change
may raise one."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[3]))
from benchmarks.gpu import count

STAYS_ON_THE_DEVICE = {"waits": 0, "pcie_mb": 0, "pins": 0}
MOST = {
    "resnet50": {"own": 233, "own_mb": 55_700, "waits": 0},
    "resnet50-amp": {"own": 270, "own_mb": 56_300, "waits": 0, "device_mb": 12_900},
    "resnet50-eager": {"own_mb": 88_400, "waits": 0},
    "resnet50-loop": {"waits": 0, "pins": 0},
    "bert-32x512": {"own": 265, "own_mb": 21_200, "waits": 0},
    "bert-8x128-masked": {"own": 295, "waits": 0},
    "bert-8x128-loop": {"outside_graphs": 19},
    "ctc": STAYS_ON_THE_DEVICE,
    "roi-align": STAYS_ON_THE_DEVICE,
    "nms": STAYS_ON_THE_DEVICE,
    "multibox-target": STAYS_ON_THE_DEVICE,
    "proposal": STAYS_ON_THE_DEVICE,
    "softmax": {"own_mb": 1010},
    "layer-norm": {"own_mb": 126},
    "masked-attention": {"own_mb": 151},
    "top-k": {"own_mb": 6},
}


@pytest.mark.usefixtures("stand_ins")
@pytest.mark.parametrize("name", MOST)
def test_a_step_asks_no_more_than_this(name):
    counts = count.count(name)
    assert counts["own"] > 0
    assert not {key: counts[key] for key, most in MOST[name].items() if counts[key] > most}
