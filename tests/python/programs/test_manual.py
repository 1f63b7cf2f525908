"""Does what the manual's pages say, and checks its table of variables. See CONTRIBUTING.md."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT))
from benchmarks.common.processes import run  # noqa: E402

# The commands that are left out, by how they begin.
NOT_RUN = {
    "pip install|apt-get|cmake --install": "they would change this machine",
    "docker|srun|trtexec": "they need software or hardware that CI lacks",
    r"tools/|.*\.venv/": "they work in the checkout, and have tests of their own",
    r"python (-m examples\.bert|examples/generate)": "they download weights; small ones are tested",
}
# What the fragments of a page take for granted.
CONTEXT = {
    "quantization.md": """
import mxnet as mx, numpy as np
net = mx.gluon.nn.Dense(4)
net.initialize()
net.hybridize()
net(mx.nd.ones((1, 8)))
net.export("model")
np.save("examples.npy", np.random.rand(50, 8).astype("float32"))
""",
    "transformers.md": """
import mxnet as mx
from mxnet import autograd, gluon, nd as F
query = key = value = F.ones((2, 5, 24))
lengths, x, y = F.array([5, 3]), F.ones((2, 3)), None
net, loss_of = gluon.nn.Dense(1), lambda scores, labels: scores.square()
net.initialize()
trainer = gluon.Trainer(net.collect_params(), "sgd")
""",
}


class Block(NamedTuple):
    introduction: str
    language: str
    text: str

    @property
    def file(self):
        named = re.search(r"`([\w.]+\.\w+)`:$", self.introduction)
        return named and named[1]


def blocks(page):
    found = re.findall(r"(.*)\n+^```(\w*)\n((?s:.*?))^```$", page.read_text(), re.MULTILINE)
    return [Block(*parts) for parts in found]


def runnable(shell):
    commands = re.split(r"(?<![\\|])\n", shell)
    return "\n".join(line for line in commands if not re.match("|".join(NOT_RUN), line)).strip()


def has_steps(page):
    return any(
        b.language == "python" or (b.language == "sh" and runnable(b.text)) for b in blocks(page)
    )


def program(page, library):
    """One Python program that takes the page's steps, and marks where the output of each begins."""
    lines = ["import pathlib, subprocess, sys", CONTEXT.get(page.name, "")]
    for block in blocks(page):
        if block.file:
            lines.append(f"pathlib.Path({block.file!r}).write_text({block.text!r})")
            continue
        lines.append("print(end='\\0', flush=True)")
        if block.language == "python":
            lines.append(block.text)
        elif block.language == "sh":
            # A checkout has these folders only once it is installed.
            shell = runnable(block.text).replace(
                "$(python -m mxnet --cmake-dir)", f"{library}/cmake/mxnet"
            )
            shell = shell.replace("$(python -m mxnet --pkgconfig-dir)", f"{library}/pkgconfig")
            lines.append(
                f"subprocess.run(['bash', '-eo', 'pipefail', '-c', {shell!r}], check=True)"
            )
    return "\n".join(lines)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    cmake = Path(sys.executable).with_name("cmake")
    subprocess.run([cmake, "--install", ROOT / "build", "--prefix", prefix], check=True)
    return next(prefix.glob("*/libmxnet.so")).parent


PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", list(filter(has_steps, PAGES)), ids=lambda page: page.name)
def test_a_page_works_as_written(page, tmp_path, request):
    needs_library = "-dir)" in page.read_text()
    source = program(page, needs_library and request.getfixturevalue("library"))
    if "examples/native -B" in source:
        (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = {name: text for name, text in os.environ.items() if name != "MXRT_CUDA_PATH"}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    done = run(sys.executable, "-c", source, seconds=300, folder=tmp_path, environment=environment)
    assert done.status == 0, done.tail()

    steps = [block for block in blocks(page) if not block.file]
    outputs = done.stdout.split("\0")  # the one at a step's index is that of the step before it
    for step, printed in zip(steps, outputs, strict=False):
        if step.introduction.endswith("prints:") and step.language == "text":
            ending = "\n".join(printed.strip().splitlines()[-step.text.count("\n") :])
            assert doctest.OutputChecker().check_output(
                step.text.strip(), ending, doctest.ELLIPSIS
            ), printed


def test_the_example_of_an_operator_compiles():
    example = re.search(r"```cpp\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)
    source = f'#include "ops/operator.h"\nnamespace mxrt::ops {{\n{example[1]}}}\n'
    command = ["g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'src'}", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def variables_read():
    """The names in capitals that are quoted in each source which reads the environment."""
    reads = re.compile(r"getenv\(|environment_(flag|text)\(|os\.environ")
    names = set()
    for pattern in ("src/**/*.cc", "src/**/*.h", "python/bindings/*.cc", "python/mxnet/**/*.py"):
        for text in filter(reads.search, map(Path.read_text, ROOT.glob(pattern))):
            names.update(re.findall(r'"([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|HOME|PATH)"', text))
    return names


def test_the_table_of_variables_has_all_that_are_read_and_no_others():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/environment.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == variables_read()
