"""Builds `crash_handler.c`, and receives its messages."""

import functools
import hashlib
import os
import platform
import re
import secrets
import socket
import struct
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.files import cache_dir, replacing

_SOURCE = Path(__file__).with_suffix(".c")
_FLAGS = ("-O1", "-fno-builtin", "-shared", "-fPIC", "-Wl,-z,initfirst")
# AddressSanitizer refuses to start unless the first library has `libasan.so` in its name. It fears that another would
# take over its functions, and this one exports none.
_LIBRARY_NAME = "crash-handler-before-libasan.so"
_SOCKET_NAME = f"-gpu-harness-{secrets.token_hex(8)}"
_MESSAGE = struct.Struct("ii")  # the signal and the thread
_CREDENTIALS = struct.Struct("iII")  # the process, user and group, which the kernel fills in

# What the loader prints in a 32-bit program, or in a container that lacks the file. The program then runs as usual.
NOT_LOADED = rf"{re.escape(_LIBRARY_NAME)}' from LD_PRELOAD cannot be preloaded"


class Crash(NamedTuple):
    pid: int
    signal: int
    thread: int


class CrashSocket:
    """Where the handlers in one step's processes report."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket.bind(f"\0{_SOCKET_NAME}")

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> Crash | None:
        """The next crash that was reported, if there is one. Any local process can send here, so check its `pid`."""
        try:
            message, extras, _, _ = self._socket.recvmsg(_MESSAGE.size, socket.CMSG_SPACE(_CREDENTIALS.size))
        except BlockingIOError:
            return None
        if len(message) != _MESSAGE.size:
            return None
        pid, _, _ = _CREDENTIALS.unpack(extras[0][2])
        return Crash(pid, *_MESSAGE.unpack(message))


def with_crash_handler(env: Mapping[str, str]) -> dict[str, str]:
    """The environment with the variables that load the handler, if it works on this machine."""
    if not (library := _library()):
        return dict(env)
    libraries = ":".join(filter(None, [env.get("LD_PRELOAD"), library]))
    return {**env, "LD_PRELOAD": libraries, "GPU_HARNESS_WORKER": f"{os.getpid()}{_SOCKET_NAME}"}


@functools.cache
def _library() -> str | None:
    """The handler's path for LD_PRELOAD. None if it cannot be built or loaded, which must not fail any case."""
    try:
        library = _built()
        path = str(library)
        if " " in path or ":" in path:  # LD_PRELOAD would be split there
            path = f"/proc/{os.getpid()}/fd/{os.open(library.parent, os.O_RDONLY)}/{library.name}"
        trial = subprocess.run(["/bin/sh", "-c", ":"], env={"LD_PRELOAD": path}, capture_output=True, check=True)
    except (OSError, HarnessError, subprocess.SubprocessError):
        return None
    return None if trial.stderr else path


def _built() -> Path:
    digest = hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:12]
    library = cache_dir() / "crash-handler" / f"{platform.machine()}-{digest}" / _LIBRARY_NAME
    if not library.exists():
        with replacing(library) as draft:
            subprocess.run(["cc", *_FLAGS, _SOURCE, "-o", draft], capture_output=True, check=True, timeout=30)
    return library
