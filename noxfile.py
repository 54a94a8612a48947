"""A session for each suite, and the project's own checks. Flags for a session go after `--`."""

import importlib.metadata
import logging
import os
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

nox.options.default_venv_backend = "none"
logging.getLogger("invoke").setLevel(logging.WARNING)  # Nox would show its debug log


def require_environment(session: nox.Session) -> None:
    """If this Python lacks the harness, as when Nox came from pipx, starts Nox again through ci/bootstrap."""
    if not any(importlib.metadata.distributions(name="gpu-harness")):
        os.chdir(session.invoked_from)
        os.execv(ROOT / "ci/bootstrap", ["bootstrap", "nox", *sys.argv[1:]])


def add_suite(name: str) -> None:
    def regress(session: nox.Session) -> None:
        require_environment(session)
        from harness.cli import run_task

        # In this process, so that signals reach the harness, and its exit code is the one that CI sees.
        with session.chdir(session.invoked_from):
            run_task(["regress", "--suite", name, *session.posargs])

    regress.__doc__ = f"Build, run and check the suite {name}."
    nox.session(name=name)(regress)


for suite_file in sorted(ROOT.glob("suites/*/suite.toml")):
    add_suite(suite_file.parent.name)


@nox.session(default=False)
def tests(session: nox.Session) -> None:
    """Test the harness itself."""
    require_environment(session)
    session.run(sys.executable, "-m", "pytest", "-q", "--numprocesses=4", "--dist=loadfile", *session.posargs)


@nox.session(default=False)
def lint(session: nox.Session) -> None:
    """Check style, formatting and the direction of imports."""
    require_environment(session)
    session.run(sys.executable, "-m", "ruff", "check")
    session.run(sys.executable, "-m", "ruff", "format", "--check")
    session.run(str(Path(sys.executable).with_name("lint-imports")))


@nox.session(default=False)
def typecheck(session: nox.Session) -> None:
    """Check the source's types."""
    require_environment(session)
    session.run(sys.executable, "-m", "mypy")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed and memory. Name benchmarks after `--` to run only those."""
    require_environment(session)
    session.run(sys.executable, "-m", "tests.bench", *session.posargs)
