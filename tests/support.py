"""Runs the product as its users do, in a folder of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from lxml import etree

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests/data"
HARNESS = [sys.executable, "-m", "harness"]


def shared(path):
    """Other people's files, which the project may not carry."""
    if not os.environ.get("HARNESS_CORPUS"):
        pytest.skip("HARNESS_CORPUS is not set")
    return Path(os.environ["HARNESS_CORPUS"], path)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextlib.contextmanager
def small_disk(folder, size):
    """Mounts a file system of `size` bytes on the folder. Yields whether it could, which needs root."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True)
    try:
        yield mount.returncode == 0
    finally:
        if mount.returncode == 0:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Takes all the room on a small disk, and returns the file that holds it."""
    assert disk.is_mount()
    with pytest.raises(OSError, match="No space left"):
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).total + 1))
    return disk / "filler"


def cause(result):
    return result["findings"][0]["message"]


def story(result):
    return "\n".join(f"{finding['message']}\n{finding['detail']}" for finding in result["findings"])


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str

    def assert_refused(self, *words):
        assert (self.code, self.stderr.count("\n")) == (2, 1), self
        assert all(word in self.stderr for word in words), self.stderr


class Project:
    """A folder, with a space in its path, that holds the suite `s`."""

    def __init__(self, folder):
        self.folder = folder / "my project"
        self.suite_folder = self.folder / "s"
        self.out = self.folder / "build/results"
        self.suite_folder.mkdir(parents=True)
        # Every process of a run inherits the home folder, which is how survivors are told from strangers.
        self.env = {"HOME": str(self.folder), "PYTHONPATH": str(ROOT)}

    def write(self, name, text):
        path = self.suite_folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def suite(self, text):
        self.write("suite.toml", text)
        return self

    def start(self, *words, command=HARNESS, env=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        full_env = os.environ | self.env | (env or {})
        return subprocess.Popen([*command, *map(str, words)], cwd=self.folder, env=full_env, text=True, **streams)

    def run(self, *words, **options):
        return finish(self.start(*words, **options))

    def regress(self, *flags, **options):
        return self.run("regress", "--suite", "s", *flags, **options)

    @property
    def results(self):
        return {result["name"]: result for result in json.loads((self.out / "results.json").read_bytes())["results"]}

    @property
    def verdicts(self):
        return {name: result["verdict"] for name, result in self.results.items()}

    @property
    def junit(self):
        return etree.parse(self.out / "junit.xml")

    def log(self, case, name="stdout.log"):
        return Path(self.results[case]["folder"], name).read_text(errors="replace")

    def survivors(self):
        processes = psutil.process_iter(["environ", "cmdline"])
        return [p.info["cmdline"] for p in processes if (p.info["environ"] or {}).get("HOME") == str(self.folder)]


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=150)
    finally:
        process.kill()
    assert "Traceback" not in stderr, stderr
    return Done(process.returncode, stdout, stderr)
