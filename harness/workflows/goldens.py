"""Where a case's goldens are, and how either side of a comparison is read."""

from pathlib import Path

from harness.compare import golden_file
from harness.compare.behaviour import Behaviour, Rules, observe
from harness.compare.golden import require_mode
from harness.errors import HarnessError
from harness.files import short_path
from harness.formats import trace_files
from harness.model import Case, Platform
from harness.spec import GoldenCheck, Mode


def golden_checks(case: Case, platform: Platform) -> list[tuple[GoldenCheck, Path]]:
    facts = {"arch": platform.arch or platform.device, "rocm": f"rocm{'.'.join(platform.rocm.split('.')[:2])}"}
    found = []
    for number, check in enumerate(case.spec.check, 1):
        if "rocm" in check.per and not platform.rocm:
            raise HarnessError("`per` has 'rocm', but no ROCm version is known here; set ROCM_PATH or remove it")
        name = Path(case.suite.golden_dir, check.golden or f"{case.slug}{f'.{number}' * (number > 1)}.golden")
        variant = "".join(f".{facts[key]}" for key in sorted(set(check.per)))
        found.append((check, name.with_stem(name.stem + variant)))
    return found


def rules_of(check: GoldenCheck) -> Rules:
    return Rules(check.mode, check.only, check.ignore, check.any_count)


def read_side(path: Path, mode: Mode) -> tuple[Behaviour, Rules | None]:
    """A golden file with the rules that it was blessed under, or a raw trace, or a run's folder."""
    if path.is_file() and golden_file.is_golden(path):
        behaviour, rules = golden_file.load(path)
        require_mode(behaviour, rules.mode, mode)
        return behaviour, rules
    return observe(trace_files(path), short_path(path), mode), None
