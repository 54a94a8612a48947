"""Vortex is a plugin, so the rest of the harness does not name it."""

from tests.support import ROOT

PACKAGE = ROOT / "harness"
PLUGIN = PACKAGE / "vortex"
DROP_IN = PACKAGE / "compat/trace_csv.py"


def test_only_the_plugin_the_drop_in_and_one_registry_entry_name_vortex():
    mentions = []
    for file in [*ROOT.glob("*.py"), *PACKAGE.rglob("*")]:
        if not file.is_file() or "__pycache__" in file.parts or file.is_relative_to(PLUGIN) or file == DROP_IN:
            continue
        for line in file.read_text(errors="replace").splitlines():
            if "vortex" in line.lower():
                mentions.append((str(file.relative_to(ROOT)), line))
    assert mentions == [("harness/core/registry.py", '_PLUGINS = ["harness.vortex:ENTRIES"]')]
