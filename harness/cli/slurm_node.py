"""The program that a Slurm job starts on its node."""

import socket
from pathlib import Path

from harness.cli.signals import Interruptions
from harness.runner.slurm import serve_request


def main(folder: str) -> None:
    with Interruptions() as interruptions:
        serve_request(Path(folder), interruptions.stop)
    if interruptions.first:
        raise SystemExit(f"{socket.gethostname()}: the job was stopped by {interruptions.first.name}")
