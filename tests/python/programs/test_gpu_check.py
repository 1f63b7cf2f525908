"""The parts of tools/gpu-check and the GPU benchmark that decide what a report says."""

import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
sys.path += [str(ROOT / "tools"), str(ROOT)]

from benchmarks.common.processes import Finished  # noqa: E402
from benchmarks.gpu import hardware, results  # noqa: E402
from gpu_check import bundle, sanitizer, stages, steps, suites  # noqa: E402
from gpu_check.commands import Shell  # noqa: E402
from gpu_check.report import Outcome, Status, combined  # noqa: E402
from gpu_check.schedule import Check, Stage, run_stages  # noqa: E402


@pytest.fixture
def check(tmp_path):
    shell = Shell(tmp_path, os.environ, tmp_path / "log.txt", time.monotonic() + 60)
    return Check(shell, hardware.Hardware("a test"), tmp_path, tmp_path, small=True)


def shell_stage(script, **settings):
    return Stage(
        lambda check: Outcome(Status.of(check.shell.run("sh", "-c", script)), ""), **settings
    )


def put_program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_stages_carry_on_past_a_failure_a_hang_and_an_exception(check):
    chosen = {
        "fails": shell_stage("exit 1", weight=100),
        "hangs": shell_stage("trap '' INT; sleep 600 & echo $! > child; wait", weight=1),
        "raises": Stage(lambda check: 1 / 0, weight=1),
        "passes": shell_stage("echo last words", weight=98),
    }
    statuses = [entry.outcome.status for entry in run_stages(chosen, check, 100)]
    assert statuses == [Status.FAILED, Status.TIMED_OUT, Status.FAILED, Status.PASSED]
    assert "\nlast words\n" in check.shell.log.read_text()
    child = Path("/proc", (check.work / "child").read_text().strip(), "cmdline")
    assert not child.exists() or child.read_text() == ""


def test_nothing_runs_after_a_failed_set_up(check):
    chosen = {
        "set-up": shell_stage("exit 1", weight=0, essential=True),
        "later": shell_stage("true", weight=1),
    }
    assert [entry.stage for entry in run_stages(chosen, check, 100)] == ["set-up"]


def test_a_stage_with_a_part_not_run_has_not_passed():
    parts = {"a": Outcome(Status.PASSED, ""), "b": Outcome(Status.NOT_RUN, "")}
    assert combined(parts).status == Status.NOT_RUN


def test_the_stand_in_driver_is_never_called_real(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MXRT_CUDA_PATH", f"/nowhere:{tmp_path}")
    assert hardware.identify().headline.startswith("NO GPU")
    put_program(tmp_path, "nvidia-smi", "echo 'Some Card, 1024 MiB, 580.1'")
    assert hardware.identify().real
    assert "Some Card (1024 MiB, driver 580.1)" in hardware.identify().headline
    (tmp_path / "libcuda.so.1").touch()
    assert hardware.identify().headline.startswith("SIMULATED")
    assert not hardware.identify().real


@pytest.mark.parametrize(
    ("status", "output", "expected"),
    [
        (0, "========= ERROR SUMMARY: 0 errors", Status.PASSED),
        (
            0,
            "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)",
            Status.PASSED,
        ),
        (
            0,
            "========= RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)",
            Status.FAILED,
        ),
        (1, "========= ERROR SUMMARY: 10 errors", Status.FAILED),
        (1, "========= ERROR SUMMARY: 0 errors", Status.FAILED),
        (0, "no summary", Status.FAILED),
        (None, "", Status.TIMED_OUT),
    ],
)
def test_the_sanitizer_passes_only_with_a_clean_summary(status, output, expected):
    assert sanitizer.judge(Finished(status, output, "")).status == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [("pass", Status.PASSED), ("assert 0", Status.FAILED), ("pytest.skip()", Status.FAILED)],
)
def test_a_suite_passes_only_if_tests_ran_and_passed(check, body, expected):
    (check.work / "test_it.py").write_text(f"import pytest\ndef test_it(): {body}\n")
    finished = check.shell.run(
        sys.executable, "-m", "pytest", "--junitxml=r.xml", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )
    assert suites.judge(finished, check.work / "r.xml").status == expected


@pytest.mark.parametrize(
    ("device", "accuracy", "expected"),
    [("gpu", 96, Status.PASSED), ("gpu", 80, Status.FAILED), ("cpu", 96, Status.FAILED)],
)
def test_the_quickstart_must_learn_on_the_gpu(device, accuracy, expected):
    output = f"Training on {device}(0)\nFinal accuracy on 1000 test images: {accuracy}.10%\n"
    assert stages.judge_quickstart(Finished(0, output, ""), 95).status == expected


def test_a_missing_or_damaged_bundle_is_refused_and_a_stale_one_noticed(tmp_path):
    archive, source = tmp_path / "bundle.tar.gz", tmp_path / "src/a.h"

    def unpack():
        return bundle.unpack(archive, tmp_path, tmp_path / "unpacked")

    with pytest.raises(bundle.BundleError, match="is missing"):
        unpack()
    source.parent.mkdir()
    source.write_text("int a;")
    (tmp_path / "fingerprint").write_text(bundle.fingerprint(tmp_path))
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(tmp_path / "fingerprint", "fingerprint")
    assert unpack()
    source.write_text("long a;")
    assert not unpack()
    archive.write_bytes(archive.read_bytes()[:100])
    with pytest.raises(bundle.BundleError, match="damaged"):
        unpack()


def training_report(**changes):
    losses = {"losses": [7.0, 4.0, 3.0], "gradient_norm": 50.0, "last_loss": 1.0}
    return {"seconds": 0.06, "used_bytes": 100} | losses | changes


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ({"seconds": 0.03}, ["passed", "met", "met"]),
        ({"seconds": 0.05, "used_bytes": 101}, ["passed", "MISSED", "MISSED"]),
        ({"losses": [7.0, 7.0, 7.0]}, ["FAILED", "MISSED", "met"]),
        ({"gradient_norm": 0.0}, ["FAILED", "MISSED", "met"]),
        ({"last_loss": float("nan")}, ["FAILED", "MISSED", "met"]),
    ],
)
def test_training_verdicts(ours, expected):
    rows = results.training_rows(results.EAGER, [training_report(**ours)], [training_report()])
    assert [row.verdict(judge_speed=True) for row in rows] == expected
    assert [row.verdict(judge_speed=False) for row in rows[1:]] == ["not judged"] * 2


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ({"seconds": {"small": 1.9}}, ["passed", "met"]),
        ({"hidden": [3.0, 4.2]}, ["FAILED", "MISSED"]),
        ({"losses": [float("nan")]}, ["FAILED", "MISSED"]),
    ],
)
def test_bert_verdicts(ours, expected):
    theirs = {"hidden": [3.0, 4.0], "losses": [0.7], "last_loss": 0.1, "seconds": {"small": 3.0}}
    rows = results.bert_rows([(theirs | ours, theirs)])
    assert [row.verdict(judge_speed=True) for row in rows] == expected


def test_kernels_are_held_against_the_faster_copy():
    (row,) = results.bandwidth_rows({"copy": 1.0, "fused": {"x": 1.0}}, {"copy": 2.0})
    assert row.figure.startswith("50.0%") and not row.met


@pytest.mark.parametrize(("first", "second", "met"), [(9, 0, True), (9, 1, False), (0, 0, False)])
def test_only_the_first_start_may_compile(first, second, met):
    reports = ({"compiled": count, "first_step_seconds": 1} for count in (first, second))
    assert results.second_start_row(*reports).met == met


def test_the_bundle_needs_no_library_but_glibc_and_the_compilers(tmp_path):
    folder = tmp_path / "lib"
    bundle.add_libraries(ROOT / "build/libmxrt.so", folder)
    listing = subprocess.check_output(["readelf", "-d", *folder.iterdir()], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing))
    assert any(name.startswith("libjpeg") for name in needed)
    lacking = {name.split(".")[0] for name in needed if not (folder / name).exists()}
    glibc = {"ld-linux-x86-64", "libc", "libm", "libmvec", "libdl", "libpthread", "librt"}
    assert lacking <= glibc | {"libstdc++", "libgcc_s", "libgomp"}


def test_the_bundle_has_every_header_that_the_library_was_built_from(tmp_path):
    bundle.add_headers(ROOT / "build/CMakeCache.txt", tmp_path)
    ninja = Path(sys.executable).with_name("ninja")
    listing = subprocess.check_output([ninja, "-C", ROOT / "build", "-t", "deps"], text=True)
    objects = [part for part in listing.split("\n\n") if part.startswith("CMakeFiles/runtime_")]
    used = {Path(line.strip()) for part in objects for line in part.splitlines()[1:]}
    others = [path for path in used if ROOT / "src" not in path.parents]
    foreign = [
        path for path in others if re.search(r"\.venv|/(j|png|zlib|zconf)\w*\.h$", str(path))
    ]
    assert {"dnnl.hpp", "cblas.h", "jconfig.h", "png.h"} <= {path.name for path in foreign}
    carried = {path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert [path for path in foreign if path.read_bytes() not in carried] == []


@pytest.mark.parametrize(
    ("ours", "expected"),
    [({}, Status.PASSED), ({"replays": 0}, Status.FAILED), ({"gradient_norm": 0.0}, Status.FAILED)],
)
def test_steps_pass_if_they_agree_and_replay_whatever_their_speed(ours, expected):
    kernels = [(f"kernel {i}", 2, float(i)) for i in range(1, 31)]
    run = {"seconds": 0.5, "replays": 3, "kernels": kernels, "fallbacks": [(4, "some reason")]}
    outcome = steps.judge(training_report(**run | ours), training_report(), "float16")
    assert outcome.status == expected
    assert re.search(r"PyTorch 60.* ms; mxrt 500.* ms", outcome.summary)
    assert re.findall(r"kernel (\d+) ", outcome.details) == [str(i) for i in range(30, 10, -1)]
    assert "4 times, some reason" in outcome.details


def test_our_steps_are_reported_though_pytorch_has_failed():
    ours = training_report(replays=3, kernels=[("a kernel", 1, 1.0)], fallbacks=[])
    outcome = steps.judge(ours, Outcome(Status.TIMED_OUT, "torch did not finish"), "float16")
    assert outcome.status == Status.TIMED_OUT and "| a kernel |" in outcome.details
