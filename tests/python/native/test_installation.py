"""Projects outside the checkout, over what `cmake --install` leaves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "examples/native"


def test_projects_link_a_moved_installation_and_predict_as_python_does(
    build, checkpoint, run, tmp_path
):
    (files, expected), prefix = checkpoint, tmp_path / "moved"
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    (tmp_path / "installed").rename(prefix)
    project = shutil.copytree(EXAMPLES, tmp_path / "project")
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(
            "add_executable(static predict.c)\ntarget_link_libraries(static mxnet::static)\n"
        )
    run("cmake", "-S", project, "-B", project, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project)
    (folder,) = prefix.glob("lib*/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", folder / "mxnet.pc").split()
    run("gcc", "-std=c99", "-pedantic", project / "predict.c", *flags, "-o", project / "by_pc")

    env = os.environ | {"MXRT_CUDA_PATH": str(tmp_path)}
    for program in ["predict_c", "predict_cpp", "static", "by_pc"]:
        libraries = run("ldd", project / program)
        assert f"{prefix}/" in libraries
        assert str(ROOT) not in libraries
        assert ("libmxnet.so.1" in libraries) == (program != "static")
        printed = run(project / program, *files, 1, 1, 6, 6, env=env).split()
        np.testing.assert_allclose(np.float32(printed), expected, rtol=1e-5)

    assert float(run(project / "train", tmp_path / "weights").split()[-1]) > 0.97
    assert mx.nd.load(tmp_path / "weights")["w1"].shape == (32, 2)


def test_a_project_in_c_alone_finds_the_checkouts_library(run, tmp_path):
    shutil.copy(EXAMPLES / "predict.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(app C)
        find_package(mxnet 1.9 REQUIRED)
        add_executable(app predict.c)
        target_link_libraries(app PRIVATE mxnet::mxnet)
    """)
    folder = run(sys.executable, "-m", "mxnet", "--cmake-dir").strip()
    run("cmake", "-S", tmp_path, "-B", tmp_path, f"-Dmxnet_DIR={folder}")
    run("cmake", "--build", tmp_path)
    assert "libmxnet.so.1" in run("ldd", tmp_path / "app")


@pytest.mark.parametrize("installed_last", ["mxrt", "mxnet"])
def test_the_old_distribution_beside_ours_is_named(installed_last, old_package, tmp_path):
    sources = [old_package, ROOT / "python/mxnet"]
    for source in sources if installed_last == "mxrt" else reversed(sources):
        skipped = shutil.ignore_patterns("*.so*", "include", "__pycache__")
        shutil.copytree(source, tmp_path / "mxnet", ignore=skipped, dirs_exist_ok=True)
    (tmp_path / "mxnet_cu112-1.9.1.dist-info").mkdir()
    done = subprocess.run([sys.executable, "-c", "import mxnet"], cwd=tmp_path, capture_output=True)
    assert b"run `pip uninstall --yes mxnet-cu112 mxrt`" in done.stderr


def test_our_own_distribution_called_mxnet_is_not_taken_for_the_old_one(tmp_path):
    version = re.search('version = "(.*)"', (ROOT / "mxnet-alias/pyproject.toml").read_text())[1]
    (tmp_path / f"mxnet-{version}.dist-info").mkdir()
    (tmp_path / "mxnet").symlink_to(ROOT / "python/mxnet")
    shutil.copy(ROOT / "mxnet-alias/mxnet.py", tmp_path)
    source = "import mxnet; print(mxnet.__file__, mxnet.__version__)"
    printed = subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "mxnet/__init__.py"), version.removesuffix("+mxrt")]

    # What pip leaves when it replaces Apache's distribution after it has installed mxrt.
    (tmp_path / "mxnet").unlink()
    (tmp_path / "mxnet").mkdir()
    done = subprocess.run([sys.executable, "-c", source], cwd=tmp_path, capture_output=True)
    assert b"install mxrt again" in done.stderr
