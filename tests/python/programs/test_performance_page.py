"""What `benchmarks/run page` writes, from measurements that are made up."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT))
from benchmarks.cpu import publishing  # noqa: E402


def rounds(*seconds):
    facts = {"peak_mib": 300, "growth_mib": 200, "import_seconds": 1, "operations": 1e9}
    return [facts | {"seconds": each} for each in seconds]


def test_the_page_the_chart_and_the_readme_give_the_ratios_of_one_run(tmp_path):
    inference = {"mxrt": rounds(0.02, 0.02, 0.04), "torch": rounds(0.06, 0.05, 0.08)}
    inference |= {"torch:onnxruntime": rounds(0.016) * 3, "torch:openvino": rounds(0.03) * 3}
    cases = {
        "resnet50": inference | {"wheel": rounds(0.1) * 3},
        "berttrain": {"mxrt": rounds(2), "torch": rounds(3)},
    }
    versions = dict.fromkeys(["torch", "transformers", "onnxruntime", "openvino", "mxnet"], "1")
    setting = {"processor": "Chip", "threads": 2, "rounds": 3, "seconds": 1, "peak": 1e11}
    chart, page, readme = (
        " ".join(path.read_text().split())
        for path in publishing.write(
            {"cases": cases, "versions": versions} | setting, ROOT, tmp_path
        )
    )
    assert "batch 1 | 20.0 ms | 50% | 3.00 (2.00 to 3.00) | 0.80 (0.40 to 0.80) |" in page
    assert "1.5 to 3.0 times the speed of PyTorch eager" in readme
    assert "it is 0.8 to 0.8 times as fast" in readme
    assert "3.8 ONNX Runtime" in chart
    assert "OpenVINO" not in chart
    assert "## On a GPU" in page
    assert "## Start here" in readme
