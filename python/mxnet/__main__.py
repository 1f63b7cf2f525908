"""The command line: ``python -m mxnet``."""

import argparse
import sys
from pathlib import Path

from . import libinfo
from ._cli import check, checkpoints, doctor, quantize
from ._text import printable
from .base import MXNetError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mxnet")
    for tool, reader in (("cmake", "CMake's mxnet_DIR"), ("pkgconfig", "PKG_CONFIG_PATH")):
        parser.add_argument(
            f"--{tool}-dir",
            action="store_const",
            dest="folder",
            const="cmake/mxnet" if tool == "cmake" else tool,
            help=f"print the folder for {reader}",
        )
    commands = parser.add_subparsers(dest="command")
    doctor_parser = commands.add_parser(
        "doctor",
        help="show the devices and libraries that are found, and what is missing",
        epilog="The status is 1 if the machine has a device that does not work.",
    )
    doctor_parser.add_argument(
        "--extra", action="store_true", help="print only the extra that the GPUs lack, if any"
    )
    check.add_to(commands)
    checkpoints.add_to(commands)
    quantize.add_to(commands)
    options = parser.parse_args()
    if options.folder:
        folder = Path(libinfo.find_lib_path()[0]).parent / options.folder
        if not folder.is_dir():
            sys.exit(f"error: there is no {folder}. From a checkout, run cmake --install build.")
        return print(folder)
    if not options.command:
        parser.error("give a command or an option")
    if options.command != "doctor":
        try:
            return options.run(options)
        except (MXNetError, OSError, ImportError, ValueError) as error:
            lines = str(error).split("\n  ")  # an error may hold an indented list
            sys.exit("error: " + "\n  ".join(map(printable, lines)))
    if not options.extra:
        sys.exit(0 if doctor.report() else 1)
    if extra := doctor.missing_extra():
        print(extra)


if __name__ == "__main__":
    main()
