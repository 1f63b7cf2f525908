"""Refuses to run from a folder that Apache's own distribution has written its files into."""

import re
from pathlib import Path

# Our own distribution `mxnet` does no harm, and its version ends in "+mxrt".
_RECORD = re.compile(r"(mxnet(?:_cu\d+\w*|_mkl|_native)?)-\d.*(?<!mxrt)\.(?:dist|egg)-info")


def refuse() -> None:
    package = Path(__file__).parent
    records = (_RECORD.fullmatch(path.name) for path in package.parent.glob("mxnet*-info"))
    if names := " ".join(sorted(found[1].replace("_", "-") for found in records if found)):
        raise ImportError(
            f"mxrt and the old distribution {names} are both installed, and have overwritten each "
            f"other's files in {package}. To mend this, run `pip uninstall --yes {names} mxrt`, "
            "and then install mxrt again."
        )
