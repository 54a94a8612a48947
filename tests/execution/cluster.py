"""A real one-node Slurm with two pretend GPUs, in a network of its own that has only loopback."""

import contextlib
import os
import re
import shutil
import stat
import subprocess
import time

import pytest

_PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "srun", "unshare", "nsenter", "ip")
_SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES
"""
# Without a second address, even localhost does not resolve in there.
_NETWORK = """set -e
echo localhost >/proc/sys/kernel/hostname
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
echo up
exec cat
"""


class Cluster:
    def __init__(self, folder, holder):
        self.folder = folder
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.enter = ["nsenter", f"--target={holder.pid}", "--net", "--uts"]

    def ask(self, *command):
        return subprocess.run([*self.enter, *command], env=os.environ | self.env, capture_output=True, text=True).stdout

    def start(self, daemons, *command):
        log = daemons.enter_context((self.folder / f"{command[0]}.log").open("w"))
        daemon = subprocess.Popen([*self.enter, *command], env=os.environ | self.env, stdout=log, stderr=log)
        daemons.callback(daemon.wait, 20)
        daemons.callback(daemon.terminate)


@contextlib.contextmanager
def running(folder):
    if os.geteuid() or not all(map(shutil.which, _PROGRAMS)):
        pytest.skip(f"Slurm needs root and {', '.join(_PROGRAMS)}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", _NETWORK], **pipes) as holder,
        contextlib.ExitStack() as daemons,
    ):
        if (answer := holder.stdout.readline()) != "up\n":
            pytest.skip(f"Slurm cannot have a network of its own: {answer}")
        cluster = Cluster(folder, holder)
        _configure(cluster)
        files = [
            f"--{option}={folder}/munge.{option.partition('-')[0]}"
            for option in ("key-file", "socket", "pid-file", "seed-file")
        ]
        cluster.start(daemons, "munged", "--foreground", "--force", *files)
        _wait_for(cluster, (folder / "munge.socket").exists)
        cluster.start(daemons, "slurmctld", "-D")
        cluster.start(daemons, "slurmd", "-D")
        _wait_for(cluster, lambda: cluster.ask("timeout", "3", "sinfo", "--noheader", "--format=%t") == "idle\n")
        yield cluster


def _configure(cluster):
    folder = cluster.folder
    (folder / "slurm.conf").write_text(_SETTINGS.format(folder=folder))
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    if int(re.search(r"\d+", subprocess.check_output(["slurmd", "-V"], text=True))[0]) >= 24:
        (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
    for index, minor in enumerate((3, 5)):
        os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o600, os.makedev(1, minor))
    subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)


def _wait_for(cluster, condition):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            pytest.skip(f"Slurm did not start: {[log.read_text()[-300:] for log in cluster.folder.glob('*.log')]}")
        time.sleep(0.1)
