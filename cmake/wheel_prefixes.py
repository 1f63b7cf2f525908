"""Print, as a CMake list, where the build requirements keep their headers and libraries.

With the argument "licenses", print each package's name and a licence file of it, in turn.
"""

import re
import sys
from importlib.metadata import distribution
from pathlib import Path

# oneDNN's wheels install at the root of the environment, three levels above site-packages.
PREFIXES = {
    "onednn-devel-cpu-gomp": "../../..",
    "scipy-openblas32": "scipy_openblas32",
    "nlohmann-json": "nlohmann_json",
    "pybind11": "pybind11",
}

found: list[object] = []
if sys.argv[1:] == ["licenses"]:
    for name in ("onednn-cpu-gomp", *PREFIXES):
        for file in distribution(name).files or []:
            if re.match("LICENSE|THIRD-PARTY", file.name):
                found += [name, Path(file.locate()).resolve()]
else:
    found += [Path(str(distribution(n).locate_file(at))).resolve() for n, at in PREFIXES.items()]
print(*found, sep=";")
