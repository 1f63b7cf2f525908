"""No build takes a libjpeg-turbo that decodes parts of images wrongly."""

import subprocess
import sys
from pathlib import Path

import pytest

MODULE = Path(__file__).resolve().parents[3] / "cmake/ImageCodecs.cmake"


@pytest.mark.parametrize(("version", "is_taken"), [(1005003, False), (2001000, True)])
def test_a_wheel_needs_libjpeg_turbo_2_1(version, is_taken, tmp_path):
    (tmp_path / "jconfig.h").write_text(f"#define LIBJPEG_TURBO_VERSION_NUMBER {version}\n")
    for name in "jpeglib.h", "libjpeg.so", "empty.c":
        (tmp_path / name).touch()
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(probe C)
        add_library(runtime_objects OBJECT empty.c)
        include({MODULE})
    """)
    settings = {"MXRT_REQUIRE_CODECS": "ON", "JPEG_INCLUDE_DIR": tmp_path}
    settings["JPEG_LIBRARY"] = tmp_path / "libjpeg.so"
    command = [Path(sys.executable).with_name("cmake"), "-S", tmp_path, "-B", tmp_path / "build"]
    command += [f"-D{name}={value}" for name, value in settings.items()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0, "2.1 or later" in done.stderr) == (is_taken, not is_taken)
