"""Finding the libraries. Whatever is wrong gives one clear error, and the CPU keeps working."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER, CUDNN = "libcuda.so.1", "libcudnn.so.9"

TRY_GPU = """
    import warnings
    import mxnet as mx
    from mxnet import _core

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print("count", mx.context.num_gpus(), "warnings", len(caught))
    print("feature", mx.runtime.Features().is_enabled("CUDA"))
    try:
        x = mx.nd.ones((2, 2), mx.gpu())
        print("result", (mx.nd.dot(x, x) + 1).sum().asscalar())
        print("using", *(one.path.decode() for one in _core.gpu_libraries(False)))
    except mx.MXNetError as error:
        print("error", error)
    mx.nd.waitall()
    assert (mx.nd.ones(3) * 2).sum().asscalar() == 6
"""


@pytest.fixture
def folder(stand_ins, tmp_path):
    """Makes a folder with links to the stand-ins of one CUDA version, less some."""

    def make(version, without=(), at=None):
        place = tmp_path / (at or version)
        place.mkdir(parents=True, exist_ok=True)
        for library in getattr(stand_ins, version).glob("lib*"):
            if not library.name.startswith(tuple(without)):
                (place / library.name).symlink_to(library)
        return str(place)

    return make


def assert_refused(output, message, warnings=1):
    assert f"count 0 warnings {warnings}\nfeature False\n" in output
    assert re.search(rf"error no GPU is available for gpu\(0\): .*{message}", output)


def versions_in_use(output):
    assert "count 2 warnings 0\nfeature True\nresult 12.0\n" in output
    return set(re.findall(r"/(cuda1\d)/lib", output))


def test_no_driver(fresh_process, folder):
    if (
        subprocess.run([sys.executable, "-c", f"import ctypes; ctypes.CDLL({DRIVER!r})"]).returncode
        == 0
    ):
        pytest.skip("this machine has a driver")
    output = fresh_process(TRY_GPU, MXRT_CUDA_PATH=folder("cuda13", without=[DRIVER]))
    assert_refused(output, "no NVIDIA driver is installed", warnings=0)


def test_no_device(fresh_process, stand_ins):
    assert_refused(fresh_process(TRY_GPU, MXRT_TEST_DEVICES="0"), "sees no GPU", warnings=0)


def test_driver_older_than_cuda_12(fresh_process, stand_ins):
    output = fresh_process(TRY_GPU, MXRT_TEST_DRIVER_VERSION="11080")
    assert_refused(output, "too old: it supports CUDA 11.8. Install version 525", warnings=0)


def test_driver_too_old_for_the_libraries(fresh_process, stand_ins):
    output = fresh_process(TRY_GPU, MXRT_TEST_DRIVER_VERSION="12040")
    assert_refused(output, r"for CUDA 13, but the driver is too old.*12\.4.*mxrt\[cuda12\]")


def test_gpu_that_cuda_13_has_dropped(fresh_process, stand_ins):
    output = fresh_process(TRY_GPU, MXRT_TEST_CAPABILITY="70")
    assert_refused(output, r"dropped a GPU.*mxrt\[cuda12\]")


def test_gpu_that_cudnn_has_dropped(fresh_process, folder):
    settings = {"MXRT_CUDA_PATH": folder("cuda12"), "MXRT_TEST_CAPABILITY": "70"}
    settings["MXRT_TEST_CUDNN_VERSION"] = "91100"
    output = fresh_process(TRY_GPU, **settings)
    assert_refused(output, r'cuDNN 9\.11\.0 has dropped.*pip install .* "nvidia-cudnn-cu12<9\.11"')
    assert doctor("--extra", **settings).stdout == "cuda12-pre-turing\n"
    assert "result 12.0" in fresh_process(TRY_GPU, **settings | {"MXRT_TEST_CAPABILITY": "75"})


def test_real_cudnn_that_is_passed_over_leaves_nothing_behind(fresh_process, real_libraries):
    newer, older = real_libraries("newest"), real_libraries("oldest")
    source = """
        import mxnet as mx
        print(mx._core.gpu_libraries(False)[2].version, open("/proc/self/maps").read())
    """
    path = f"{newer.cudnn}:{older.cudnn}:{older.others}"
    output = fresh_process(source, MXRT_CUDA_PATH=path, MXRT_TEST_DRIVER_VERSION="12090")
    assert output.startswith("9.8.")
    assert str(older.cudnn) in output and str(newer.cudnn) not in output


def test_an_unfit_cudnn_that_the_process_has_loaded_is_named(fresh_process, folder, stand_ins):
    output = fresh_process(
        TRY_GPU,
        LD_PRELOAD=f"{stand_ins.cuda13 / 'libcudnn_graph.so.9'}:{stand_ins.cuda13 / CUDNN}",
        MXRT_CUDA_PATH="",
        LD_LIBRARY_PATH=folder("cuda12"),
        MXRT_TEST_DRIVER_VERSION="12090",
    )
    assert_refused(output, f"driver is too old.*has already loaded {stand_ins.cuda13}")


@pytest.mark.parametrize("version", ["cuda12", "cuda13"])
@pytest.mark.parametrize(
    ("library", "name"), [(CUDNN, "cuDNN 9"), ("libnvrtc", "NVRTC"), ("libcublasLt", "cuBLASLt")]
)
def test_missing_library(fresh_process, folder, version, library, name):
    output = fresh_process(TRY_GPU, MXRT_CUDA_PATH=folder(version, without=[library]))
    assert_refused(output, rf"{name} .*was not found.*pip install \"mxrt\[{version}\]\"")


def test_damaged_library_is_named(fresh_process, folder, tmp_path):
    path = folder("cuda13", without=[CUDNN])
    (tmp_path / "cuda13" / CUDNN).write_text("not a library")
    assert_refused(fresh_process(TRY_GPU, MXRT_CUDA_PATH=path), f"{path}/{CUDNN}: ")


@pytest.mark.parametrize(
    ("order", "settings", "expected"),
    [
        (["cuda13", "cuda12"], {}, "cuda13"),
        (["cuda12", "cuda13"], {}, "cuda12"),
        (["cuda13", "cuda12"], {"MXRT_TEST_DRIVER_VERSION": "12090"}, "cuda12"),
        (["cuda13", "cuda12"], {"MXRT_TEST_CAPABILITY": "70"}, "cuda12"),
    ],
)
def test_both_versions_installed_gives_one_whole_set(
    fresh_process, folder, order, settings, expected
):
    output = fresh_process(TRY_GPU, MXRT_CUDA_PATH=":".join(map(folder, order)), **settings)
    assert versions_in_use(output) == {expected}


def test_an_incomplete_set_is_passed_over(fresh_process, folder):
    path = f"{folder('cuda13', without=['libcublasLt'])}:{folder('cuda12')}"
    assert versions_in_use(fresh_process(TRY_GPU, MXRT_CUDA_PATH=path)) == {"cuda12"}


@pytest.mark.parametrize(
    ("version", "places"),
    [
        (
            "cuda12",
            {"libnvrtc": "cuda_nvrtc", "libcublasLt": "cublas", CUDNN: "cudnn", "libnccl": "nccl"},
        ),
        ("cuda13", {"libnvrtc": "cu13", "libcublasLt": "cu13", CUDNN: "cudnn", "libnccl": "nccl"}),
    ],
)
def test_wheels_are_found_on_the_import_path(fresh_process, folder, tmp_path, version, places):
    for library, place in places.items():
        folder(
            version, {DRIVER, "libcudnn_graph", *places} - {library}, at=f"site/nvidia/{place}/lib"
        )
    output = fresh_process(
        TRY_GPU,
        MXRT_CUDA_PATH="",
        PYTHONPATH=f"{tmp_path / 'site'}:{os.environ.get('PYTHONPATH', '')}",
        LD_LIBRARY_PATH=folder(version, without=places),
    )
    assert "result 12.0" in output
    assert output.count(f"{tmp_path}/site/nvidia/") == 3


@pytest.mark.parametrize(("variable", "inside"), [("CONDA_PREFIX", "lib"), ("CUDA_HOME", "lib64")])
def test_conda_and_toolkits_are_found(fresh_process, folder, tmp_path, variable, inside):
    place = folder("cuda13", at=f"root/{inside}")
    hide_wheels = """
    import mxnet
    mxnet._core.add_python_paths([], b"")"""
    output = fresh_process(
        hide_wheels + TRY_GPU,
        MXRT_CUDA_PATH="",
        LD_LIBRARY_PATH=folder("cuda13", without=["libnvrtc", "libcublasLt", CUDNN]),
        **{"CONDA_PREFIX": "", variable: str(tmp_path / "root")},
    )
    assert "result 12.0" in output
    assert output.count(place) == 3


def test_a_forked_child_is_told_why_it_has_no_gpu(fresh_process, gpu):
    output = fresh_process("""
        import os, sys
        import mxnet as mx

        x = mx.nd.ones(3, mx.gpu()) * 2
        if os.fork() == 0:
            for attempt in (x.asnumpy, lambda: x + 1, lambda: mx.nd.ones(3, mx.gpu())):
                try:
                    attempt()
                except mx.MXNetError as error:
                    print(error)
            del x
            mx.nd.waitall()
            print("child", (mx.nd.ones(3) * 2).sum().asscalar())
            sys.exit()
        assert os.wait()[1] == 0
        print("parent", (x + 1).sum().asscalar())
    """)
    assert output.count("forked after its parent") == 3
    assert output.endswith("child 6.0\nparent 9.0\n")


def test_a_child_forked_before_any_look_for_a_gpu_can_use_one(fresh_process, gpu):
    output = fresh_process("""
        import os
        import mxnet as mx

        mx.nd.ones(3).asnumpy()
        mx.nd.waitall()
        assert mx.runtime.Features().is_enabled("OPENMP")
        if os.fork() == 0:
            print(mx.nd.ones(3, mx.gpu()).sum().asscalar())
        else:
            assert os.wait()[1] == 0
    """)
    assert output == "3.0\n"


def doctor(*arguments, **env):
    command = [sys.executable, "-m", "mxnet", "doctor", *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def test_doctor_lists_what_it_finds(stand_ins):
    done = doctor()
    assert done.returncode == 0
    assert re.search(rf"cuDNN: +9\.\d+\.\d+, {stand_ins.cuda13}/{CUDNN}\n", done.stdout)
    assert re.search(r"oneDNN: +3\.\d+\.\d+, /.*libdnnl", done.stdout)
    assert re.search(r"gpu\(1\): .*compute capability 9\.0, 4\.0 GiB", done.stdout)
    assert "gpu(1) works" in done.stdout
    assert doctor("--extra").stdout == ""


def test_doctor_gives_the_command_for_what_is_missing(folder):
    path = folder("cuda12", without=[CUDNN])
    done = doctor(MXRT_CUDA_PATH=path)
    assert done.returncode == 1
    assert re.search(r'cuDNN: +not found\. .*pip install "mxrt\[cuda12\]"', done.stdout)
    assert re.search(r"NVRTC: +12\.9, ", done.stdout)
    assert "cpu(0) works" in done.stdout
    assert doctor("--extra", MXRT_CUDA_PATH=path).stdout == "cuda12\n"


def test_a_cublas_too_new_for_the_driver_gets_the_command_for_an_older_one(stand_ins):
    done = doctor(MXRT_TEST_CUBLAS_VERSION="130200")
    assert done.returncode == 1
    assert re.search(
        r'gpu\(0\) fails: .*than 580.*pip install .* "nvidia-cublas<13\.2"', done.stdout
    )
    assert "cpu(0) works" in done.stdout
    assert doctor("--extra", MXRT_TEST_CUBLAS_VERSION="130200").stdout == "cuda13-r580\n"
    assert (
        doctor(MXRT_TEST_CUBLAS_VERSION="130200", MXRT_TEST_DRIVER_VERSION="13010").returncode == 0
    )


@pytest.mark.parametrize(
    ("driver", "capability", "extra"),
    [
        (13000, 90, "cuda13-r580"),
        (13010, 90, "cuda13"),
        (12040, 90, "cuda12"),
        (13000, 70, "cuda12-pre-turing"),
    ],
)
def test_doctor_chooses_an_extra_that_there_is(folder, driver, capability, extra):
    bare = folder("cuda13", without=["libcudnn", "libnvrtc", "libcublasLt"])
    machine = {"MXRT_TEST_DRIVER_VERSION": str(driver), "MXRT_TEST_CAPABILITY": str(capability)}
    assert doctor("--extra", MXRT_CUDA_PATH=bare, **machine).stdout == f"{extra}\n"
    assert f"\n{extra} = [" in (Path(__file__).parents[3] / "pyproject.toml").read_text()
