# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "cxxheaderparser>=2.2",
#     "hyperscan>=0.9.1",
#     "invoke>=3.0.3,<4",
#     "jinja2>=3.1.6",
#     "junit-xml>=1.9",
#     "msgspec>=0.23",
#     "nox>=2026.10.20",
#     "packaging>=24",
#     "perfetto>=0.59.1",
#     "protobuf>=6.31.1",
#     "psutil>=7.2",
#     "rich>=15",
# ]
# ///
"""A session for each suite, and the project's own checks. Flags for a session go after `--`."""

import logging
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

nox.options.default_venv_backend = "none"
logging.getLogger("invoke").setLevel(logging.WARNING)  # Nox would show its debug log


def add_suite(name: str) -> None:
    def regress(session: nox.Session) -> None:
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
    session.run(sys.executable, "-m", "pytest", "-q", "--numprocesses=4", "--dist=loadfile", *session.posargs)


@nox.session(default=False)
def lint(session: nox.Session) -> None:
    """Check style, formatting and the direction of imports."""
    session.run(sys.executable, "-m", "ruff", "check")
    session.run(sys.executable, "-m", "ruff", "format", "--check")
    session.run(str(Path(sys.executable).with_name("lint-imports")))


@nox.session(default=False)
def typecheck(session: nox.Session) -> None:
    """Check the source's types."""
    session.run(sys.executable, "-m", "mypy")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed and memory. Name benchmarks after `--` to run only those."""
    session.run(sys.executable, "-m", "tests.bench", *session.posargs)
