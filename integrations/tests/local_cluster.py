"""Two Ray nodes on loopback, each with a folder and a cache of its own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RAY = str(Path(sys.executable).with_name("ray"))
NODE = "--block --num-cpus=1 --num-gpus=0 --object-store-memory=500000000"
# Ray would take 127.0.0.1 for a request to find this machine's address on the network.
HEAD, SECOND = "127.0.0.2", "127.0.0.3"
HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'


def hiding(folders):
    """What to put before a command so that it finds these folders empty, where the system can."""
    prefix = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    prefix += ["sh", "-c", HIDE, "sh", *map(str, folders), "--"]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0
    return prefix if works else []


@contextlib.contextmanager
def two_nodes(hidden):
    """Gives the address, and each node's folder. No node sees `hidden`, or the other's folder."""
    with socket.create_server((HEAD, 0)) as probe:
        port = probe.getsockname()[1]
    address = f"{HEAD}:{port}"
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as top:
        folders = [Path(top, name) for name in "ab"]
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={top}/ray"]
        roles = [
            [f"--node-ip-address={HEAD}", *head],
            [f"--node-ip-address={SECOND}", f"--address={address}"],
        ]
        nodes = []
        try:
            for folder in folders:
                folder.mkdir()
            for folder, other, role in zip(folders, reversed(folders), roles, strict=True):
                command = [*hiding([*hidden, other]), RAY, "start", *NODE.split(), *role]
                nodes.append(start(command, folder))
            yield address, folders
        finally:
            for node in nodes:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(node.pid, signal.SIGKILL)
                node.wait()


def start(command, folder):
    env = os.environ | {"MIRRORFUZZ_CACHE": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
    log = folder / "log"
    with log.open("w") as file:
        node = subprocess.Popen(
            command, cwd=folder, env=env, stdout=file, stderr=file, start_new_session=True
        )
    while "Ray runtime started" not in log.read_text():
        assert node.poll() is None, log.read_text()
        time.sleep(0.1)
    return node


def kill_worker_at(word, folders):
    """Kills the worker of a node's command that has `word`, and the command. False if none runs."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_bytes().decode(errors="replace")
            if word in line and line.startswith(tuple(map(str, folders))):
                worker = int((process / "stat").read_text().rpartition(")")[2].split()[1])
                if Path(f"/proc/{worker}/cmdline").read_bytes().startswith(b"ray::"):
                    os.kill(worker, signal.SIGKILL)
                    os.kill(int(process.name), signal.SIGKILL)
                    return True
    return False
