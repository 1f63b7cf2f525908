"""The C ABI as a whole. tests/c_api has the tests of single functions."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from mxnet import _core

ROOT = Path(__file__).resolve().parents[3]
EXPORTED = (Path(__file__).parent / "exported.txt").read_text().split()
HEADERS = ["mxnet/c_api.h", "mxnet/c_predict_api.h", "nnvm/c_api.h"]


def prototypes(run, include):
    """Each function's parameter types, as the compiler sees them."""
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    text = run("g++", "-E", "-P", "-xc++", f"-I{include}", "-", input=source)
    names = sorted(set(re.findall(r"\b((?:MX|NN)\w+)\s*\((?!\s*\*)", text)))
    source += "#include <iostream>\n#include <typeinfo>\nint main() {\n"
    source += "".join(f'std::cout << typeid(decltype({n})).name() << "\\n";\n' for n in names)
    return names, source + "}"


def test_the_library_exports_the_list_and_the_headers_declare_it(build, run):
    symbols = run(
        "nm", "--dynamic", "--defined-only", "--format=just-symbols", build / "libmxnet.so"
    )
    assert sorted(symbols.split()) == EXPORTED
    assert prototypes(run, ROOT / "include")[0] == EXPORTED


def test_every_function_of_the_old_release_is_there(shared):
    rows = (shared / "api/c-functions.tsv").read_text().splitlines()[2:]
    assert {row.split()[0] for row in rows} == set(EXPORTED)


def test_the_signatures_are_those_of_the_wheel(old_package, run, tmp_path):
    def signatures(include):
        names, source = prototypes(run, include)
        run("g++", "-xc++", f"-I{include}", "-", "-o", tmp_path / "show", input=source)
        return dict(zip(names, run(tmp_path / "show").split(), strict=True))

    ours, theirs = signatures(ROOT / "include"), signatures(old_package / "include")
    assert len(theirs) > 280
    assert {name: ours.get(name) for name in theirs} == theirs


def test_the_wheels_library_passes_the_same_tests(build, old_package, run, tmp_path):
    (tmp_path / "libmxnet.so.1").symlink_to(old_package / "libmxnet.so")
    env = os.environ | {"LD_LIBRARY_PATH": f"{tmp_path}:{old_package}"}
    program = build / "tests/c_api/c_api_tests"
    assert str(tmp_path) in run("ldd", program, env=env)
    passed = re.search(r"PASSED  \] (\d+)", run(program, "--gtest_filter=Abi*", env=env))
    assert int(passed[1]) > 25


def test_null_pointers_are_errors_and_absent_features_are_named(
    build, fresh_process, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # MXDumpProfile writes a file
    source = """
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        library.MXGetLastError.restype = ctypes.c_char_p
        for name in sys.argv[2:]:
            status = getattr(library, name)(*[None] * 40)
            print(name, status, library.MXGetLastError().decode() if status else "", sep="|")
    """
    names = [name for name in EXPORTED if "LastError" not in name]
    lines = fresh_process(source, build / "libmxnet.so", *names).splitlines()
    results = {name: (status, text) for name, status, text in (line.split("|") for line in lines)}
    absent = {name for name, (_, text) in results.items() if "mxrt has no" in text}
    assert absent == set(
        re.findall(r"`((?:MX|NN)\w+)`", section("docs/c-api.md", "What is absent"))
    )
    succeeded = {name for name, (status, _) in results.items() if status == "0"}
    frees = {name for name in names if re.search("Free|Destroy|Deleter", name)} - absent
    needs_nothing = {
        "MXNotifyShutdown",
        "MXNDArrayWaitAll",
        "MXRandomSeed",
        "MXAutogradMarkVariables",
    }
    assert {name for name in succeeded - frees if "Profile" not in name} == needs_nothing
    assert results["MXNDArrayGetDType"] == ("-1", "MXNetError: MXNDArrayGetDType: array is null")
    assert all(status in ("0", "-1") for status, _ in results.values())


def section(page, title):
    return (ROOT / page).read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def test_it_loads_with_no_python_and_no_cuda(build, run):
    needed = re.findall(r"(\S+) =>", run("ldd", build / "libmxnet.so"))
    assert "libmxrt.so" in needed
    assert not [name for name in needed if re.match("lib(python|cu|nv)", name)]


def test_python_and_the_c_abi_share_one_runtime(build):
    library, before = ctypes.CDLL(build / "libmxnet.so"), ctypes.c_int()
    assert library.MXAutogradSetIsTraining(1, ctypes.byref(before)) == 0
    assert _core.set_training(bool(before.value))


def test_predictors_leak_nothing(build, checkpoint, run):
    """MXRT_TEST_CYCLES=100000 runs the long form."""
    program = [build / "tests/c_api/predict_cycles", *checkpoint[0][:2]]
    assert int(run(*program, os.environ.get("MXRT_TEST_CYCLES", "1000"))) <= 0
    with pytest.raises(subprocess.CalledProcessError) as leaky:
        subprocess.run([*program, "10", "leak"], capture_output=True, check=True)
    assert b"LeakSanitizer" in leaky.value.stderr


def test_every_default_of_the_wheels_operators_is_accepted(build, old_package, fresh_process):
    """Generated bindings pass each default as text, in the wheel's own spelling."""
    source = (Path(__file__).parent / "spelled_defaults.py").read_text()
    defaults = fresh_process(source, old_package / "libmxnet.so")
    assert defaults.count("\n") > 300
    assert fresh_process(source, build / "libmxnet.so", defaults).splitlines() == []
