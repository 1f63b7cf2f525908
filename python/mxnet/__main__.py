"""The command line: ``python -m mxnet``."""

import argparse
import sys

from . import _doctor


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mxnet")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser(
        "doctor",
        help="show the devices and libraries that are found, and what is missing",
        epilog="The status is 1 if the machine has a device that does not work.",
    )
    doctor.add_argument(
        "--extra", action="store_true", help="print only the extra that the GPUs lack, if any"
    )
    options = parser.parse_args()
    if not options.extra:
        sys.exit(0 if _doctor.report() else 1)
    if extra := _doctor.missing_extra():
        print(extra)


if __name__ == "__main__":
    main()
