"""The manual's commands are run, and its examples loaded."""

import json
import os
import re
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from harness.checks import CHECKS
from harness.checks.python.process import _public
from harness.cli.invoke_front import namespace
from harness.core.spec import BuildSpec, DiscoverSpec
from harness.suite import schema
from harness.suite.case_tables import check_layer
from harness.suite.load import load_suites
from harness.traces.trace import Trace
from harness.vortex.case_spec import VortexCaseSpec
from harness.vortex.keys import VortexSpec
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SUITES = [
    *ROOT.glob("suites/*/suite.toml"),
    *ROOT.glob("examples/*/suite.toml"),
    ROOT / "harness/commands/starter/suite.toml",
]


def blocks(text, language):
    return re.findall(rf"(?ms)^```({language})\n(.*?)^```", text)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial.md", "ci.md"])
def test_the_commands_work_as_written(project, page):
    env, output = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}, ""
    for language, text in blocks((ROOT / "docs" / page).read_text(), "sh|text"):
        if language == "text":
            assert text.strip() in output
        else:
            done = project.run("-ec", text, command=["sh"], env=env)
            assert done.code == text.endswith("# exits 1\n"), done
            output = done.stdout
    assert "passed" in output


@pytest.mark.parametrize("text", [text for _, text in blocks(MANUAL, "toml")], ids=lambda text: text[:25])
def test_the_examples_load(project, text):
    if "[[discover]]" in text:  # its programs are not here
        jsonschema.validate(tomllib.loads(text), json.loads(schema.render()))
    elif "[[case]]" in text or "[build." in text:
        load_suites([str(project.suite(text).suite_folder)], {})
    else:
        table = tomllib.loads(text)
        check_layer(table.get("case", table))


def test_the_python_example_finds_what_it_should():
    names = {}
    exec(blocks((ROOT / "docs/checks.md").read_text(), "python")[0][1], names)
    records = list(map(_public, Trace.at(ROOT / "tests/data/rocprofv3/good/out_results.json.xz")))
    assert list(names["no_small_copies"](records)) == []
    next(record for record in records if record.domain == "copy").fields["bytes"] = 8
    assert len(list(names["no_small_copies"](records))) == 1


def test_every_task_and_key_is_in_the_manual():
    tables = [VortexCaseSpec, DiscoverSpec, BuildSpec, VortexSpec, *(check.spec_type for check in CHECKS.values())]
    keys = {key for table in tables for key in table.__struct_fields__}
    assert [word for word in (*namespace.task_names, *keys) if not re.search(rf"[`.\n]{word}\b", MANUAL)] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / (target or page.name)
            assert file.exists(), (page, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
                    page,
                    anchor,
                )


def test_the_schema_takes_real_suites_and_refuses_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(json.loads(schema.render()))
    for file in SUITES:
        validator.validate(tomllib.loads(file.read_text()))
    assert not validator.is_valid({"case": [{"name": "c", "timeuot": 1}]})
    assert not validator.is_valid({"case": [{"check": [{"kind": "golden", "mode": "sorted"}]}]})


def test_init_never_overwrites(project):
    project.suite("# mine").run("init", "s").assert_refused("suite.toml exists")
    assert [file.name for file in project.suite_folder.iterdir()] == ["suite.toml"]
