"""tools/launch.py, and two hosts that are network namespaces joined by a virtual cable."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from launchers import JOBS, KINDS, ROOT, assert_like_one_process, find_mpirun, output_of

LAUNCH = [sys.executable, ROOT / "tools/launch.py"]
ADDRESSES = ["10.77.0.1", "10.77.0.2"]


def path_with(kind, folder):
    """A PATH whose mpirun is of that kind."""
    (folder / "mpirun").write_text(f'#!/bin/sh\nexec {find_mpirun(kind)} "$@"\n')
    (folder / "mpirun").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.fixture
def namespaces():
    if not shutil.which("ip"):
        pytest.skip("iproute2 is not installed")
    names = [f"mxrt-{os.getpid()}-{address}" for address in ADDRESSES]
    script = f"ip netns add {names[0]}; ip netns add {names[1]}\n"
    script += f"ip link add cable netns {names[0]} type veth peer cable netns {names[1]}\n"
    for name, address in zip(names, ADDRESSES, strict=True):
        script += f"ip -n {name} address add {address}/24 dev cable\n"
        script += f"ip -n {name} link set cable up; ip -n {name} link set lo up\n"
    for name in names:  # MPICH passes over a link that is still coming up
        script += f"until ip -n {name} link show cable | grep -q 'state UP'; do sleep 0.1; done\n"
    made = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    try:
        if made.returncode != 0:
            pytest.skip(f"network namespaces cannot be made: {made.stderr}")
        yield names
    finally:
        subprocess.run(["sh", "-c", "; ".join(f"ip netns delete {name}" for name in names)])


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_two_hosts_train_as_one_process_does(kind, ranks, namespaces, one_process, tmp_path):
    # In place of ssh. Each host has a name of its own, or MPI would share memory between them.
    shell = tmp_path / "enter"
    shell.write_text(
        '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nhost=$1; shift\n'
        f'exec ip netns exec mxrt-{os.getpid()}-$host unshare --uts sh -c "hostname $host; $*"\n'
    )
    shell.chmod(0o755)
    (tmp_path / "hosts").write_text("\n".join(ADDRESSES))
    ways = ["hvd", "store"]
    command = [*LAUNCH, "-n", ranks, "-H", tmp_path / "hosts", sys.executable]
    command += [JOBS / "training_job.py", tmp_path, "cpu", *ways]
    output_of(
        [shell, ADDRESSES[0], *command],
        PATH=path_with(kind, tmp_path),
        OMPI_MCA_plm_rsh_agent=shell,
        HYDRA_LAUNCHER="rsh",
        HYDRA_LAUNCHER_EXEC=shell,
        FI_PROVIDER="tcp",
        UCX_TLS="tcp,self",
    )
    assert_like_one_process(tmp_path, ranks, ways, one_process)
    counter = [
        "ip",
        "netns",
        "exec",
        namespaces[1],
        "cat",
        "/sys/class/net/cable/statistics/rx_packets",
    ]
    assert int(subprocess.check_output(counter)) > 20 * len(ways)


@pytest.mark.parametrize("kind", KINDS)
def test_the_launcher_takes_mxnets_flags(kind, tmp_path):
    source = "import mxnet, os; kv = mxnet.kv.create('dist_sync')\n"
    source += "os.write(1, f\"{kv.rank} of {kv.num_workers}: {os.environ['WORDS']}\\n\".encode())"
    flags = ["-n", 2, "-s", 2, "--launcher", "local", "--env-worker", "WORDS:a $b:c"]
    output = output_of(
        [*LAUNCH, *flags, sys.executable, "-c", source], PATH=path_with(kind, tmp_path)
    )
    assert sorted(output.splitlines()) == ["0 of 2: a $b:c", "1 of 2: a $b:c"]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"one\ntwo\n", "-hosts one,two "),
        (b"\xef\xbb\xbfone \r\n\r\n# spare\r\ntwo", "-hosts one,two "),
        (b"one\ntwo:22\n", "line 2: 'two:22' is not just a host's name"),
        (b"\n", "names no host"),
        ("one\n".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_host_files_as_people_save_them(contents, expected, tmp_path):
    Path(tmp_path, "mpirun").write_text('#!/bin/sh\necho HYDRA "$@"\n')
    Path(tmp_path, "mpirun").chmod(0o755)
    Path(tmp_path, "hosts").write_bytes(contents)
    command = [*LAUNCH, "-n", 2, "-H", tmp_path / "hosts", "true"]
    assert expected in output_of(command, fails="-hosts" not in expected, PATH=tmp_path)
