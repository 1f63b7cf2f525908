#!/usr/bin/env python3
"""Start a program on several ranks with mpirun, given the flags of MXNet's launcher."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

# mpirun does not carry the environment to other hosts by itself.
CARRIED = ("MXNET_", "MXRT_", "NCCL_", "OMP_", "PYTHONPATH", "LD_LIBRARY_PATH")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-n", "--num-workers", type=int, required=True, help="how many ranks")
    add("-H", "--hostfile", type=Path, help="a host on each line; the ranks go to them in turn")
    add("--launcher", choices=["local", "ssh", "mpi"], default="ssh", help="local uses no hosts")
    add("--sync-dst-dir", help="first copy this folder there on each host, with rsync")
    add("--env", action="append", default=[], metavar="NAME", help="a variable to pass on")
    add("--env-worker", action="append", default=[], metavar="NAME:VALUE", help="one to set")
    for flag in (["-s", "--num-servers"], ["--env-server"]):
        add(*flag, help="not used: there are no servers")
    add("--p3", action="store_true", help="not used: gradients always overlap the backward pass")
    add("command", nargs=argparse.REMAINDER, help="a program with its arguments, or a shell line")
    options = parser.parse_args()
    options.command = options.command[options.command[:1] == ["--"] :]
    if options.num_workers < 1 or not options.command:
        parser.error("it needs a command, and at least one worker")
    return options


def read_hosts(path: Path) -> list[str]:
    hosts = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not (host := line.partition("#")[0].strip()):
            continue
        if host.startswith("-") or not all(c.isalnum() or c in ".-_@" for c in host):
            raise ValueError(
                f"{path}, line {number}: {host!r} is not just a host's name. "
                "Ports go in ~/.ssh/config; for slots, call mpirun itself."
            )
        hosts.append(host)
    if not hosts:
        raise ValueError(f"{path} names no host")
    return hosts


def variables(options: argparse.Namespace) -> list[str]:
    values = {k: v for k, v in os.environ.items() if k.startswith(CARRIED) or k in options.env}
    values |= {"DMLC_ROLE": "worker", "DMLC_NUM_WORKER": str(options.num_workers)}
    for setting in options.env_worker:
        name, colon, value = setting.partition(":")
        if not colon:
            raise ValueError(f"--env-worker takes NAME:VALUE, not {setting!r}")
        values[name] = value
    return [f"{name}={value}" for name, value in values.items()]


def mpirun_line(options: argparse.Namespace, hosts: list[str]) -> list[str]:
    mpirun = shutil.which("mpirun") or shutil.which("mpirun", path=Path(sys.executable).parent)
    if mpirun is None:
        raise ValueError("there is no mpirun. Install Open MPI, or run `pip install mpich`.")
    line = [mpirun, "-n", str(options.num_workers)]
    if "HYDRA" in subprocess.check_output([mpirun, "--version"], text=True):
        line += ["-hosts", ",".join(hosts)] * bool(hosts)
    else:
        # Open MPI would hold each of two ranks to one core.
        line += ["--bind-to", "none", "--map-by", "node:OVERSUBSCRIBE"]
        line += ["--host", ",".join(hosts)] * bool(hosts)
    if hosts and options.sync_dst_dir:
        line += ["-wdir", options.sync_dst_dir]
    command = ["sh", "-c", *options.command] if len(options.command) == 1 else options.command
    return [*line, "env", *variables(options), *command]


def main() -> None:
    options = parse_options()
    try:
        remote = options.hostfile and options.launcher != "local"
        hosts = read_hosts(options.hostfile) if remote else []
        line = mpirun_line(options, hosts)
        for host in dict.fromkeys(hosts) if options.sync_dst_dir else ():
            subprocess.run(["rsync", "-az", "./", f"{host}:{options.sync_dst_dir}"], check=True)
        os.execv(line[0], line)
    except UnicodeDecodeError:
        sys.exit(f"error: {options.hostfile} is not UTF-8 text")
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
