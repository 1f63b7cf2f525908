"""Print, as a CMake list, the prefixes that hold the build requirements' headers and libraries."""

from importlib.metadata import distribution
from pathlib import Path

# oneDNN's wheels install at the root of the environment, three levels above site-packages.
PREFIXES = {
    "onednn-devel-cpu-gomp": "../../..",
    "scipy-openblas32": "scipy_openblas32",
    "nlohmann-json": "nlohmann_json",
    "pybind11": "pybind11",
}

found = (distribution(name).locate_file(prefix) for name, prefix in PREFIXES.items())
print(";".join(str(Path(str(prefix)).resolve()) for prefix in found))
