"""A session for each suite, and the project's own checks. Flags for a session go after `--`."""

import importlib.metadata
import os
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))
HAS_HARNESS = any(importlib.metadata.distributions(name="gpu-harness"))

nox.options.default_venv_backend = "none"


def require_environment(session: nox.Session) -> None:
    """If this Python lacks the harness, as when Nox came from pipx, starts Nox again through ci/bootstrap."""
    if not HAS_HARNESS:
        os.chdir(session.invoked_from)
        os.execv(ROOT / "ci/bootstrap", ["bootstrap", "nox", *sys.argv[1:]])


if HAS_HARNESS:
    from harness.api import add_nox_sessions

    add_nox_sessions()
else:
    for suite_file in sorted(ROOT.glob("suites/*/suite.toml")):
        nox.session(name=suite_file.parent.name)(require_environment)


@nox.session(default=False)
def tests(session: nox.Session) -> None:
    """Test the harness itself, without the slow tests."""
    run_pytest(session, "not slow")


@nox.session(default=False)
def slow_tests(session: nox.Session) -> None:
    """Run the tests that `tests` leaves out, such as those that compile kernels or start a browser."""
    run_pytest(session, "slow")


def run_pytest(session: nox.Session, marks: str) -> None:
    require_environment(session)
    flags = ["-q", "--numprocesses=4", "--dist=loadfile", "-m", marks]
    session.run(sys.executable, "-m", "pytest", *flags, *session.posargs)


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
def tidy(session: nox.Session) -> None:
    """Check the C, C++ and HIP files with clang-tidy."""
    require_environment(session)
    session.run(sys.executable, "-m", "tests.tidy")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed and memory. Name benchmarks after `--` to run only those."""
    require_environment(session)
    session.run(sys.executable, "-m", "tests.bench", *session.posargs)
