"""Lists the public interface of the installed harness, one fact to a line.

A release's list is made by running this file with that release's Python. Later releases may only add lines.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
import runpy
import subprocess
import sys
from unittest import mock

SCRIPTS = (
    "check_trace",
    "gen_ostream_ops",
    "trace_csv",
    "validate_causal_json",
    "validate_perfetto_proto",
    "validate_rocpd",
    "validate_timemory_json",
)
PYTHON_NAMES = {
    "harness": ["__version__"],
    "harness.api": ["Record"],
    "harness.ostream": ["generate"],
    "harness.compat.rocprofv3": ["json_data", "rocpd_data"],
    "harness.compat.validators": [
        "ROCPROFSYS_ABORT_FAIL_REGEX",
        "ValidationResult",
        "validate_causal_json",
        "validate_file_exists",
        "validate_perfetto_trace",
        "validate_regex",
        "validate_rocpd_database",
        "validate_timemory_json",
    ],
}


def output_of(*words):
    return subprocess.check_output([sys.executable, "-P", "-m", "harness", *words], text=True)


def task_flags():
    for task in re.findall(r"^  (\w+)  ", output_of("--help"), re.MULTILINE):
        yield f"task {task}"
        for flag in re.findall(r"^  (--[\w-]+)", output_of(task, "--help"), re.MULTILINE):
            yield f"task {task} {flag}"


def script_flags():
    for script in SCRIPTS:
        with (
            mock.patch.object(sys, "argv", [script, "--help"]),
            mock.patch.dict(sys.modules),  # runpy warns of a module that another test has imported
            contextlib.redirect_stdout(io.StringIO()) as text,
            contextlib.suppress(SystemExit),
        ):
            sys.modules.pop(f"harness.compat.{script}", None)
            runpy.run_module(f"harness.compat.{script}", run_name="__main__")
        for option in re.findall(r"^  (-.*?)(?:  |$)", text.getvalue(), re.MULTILINE):
            for flag in re.findall(r"(?:^|, )(-[\w-]+)", option):
                yield f"script {script} {flag}"


def suite_keys(schema):
    """Each key's path with each type or value that it takes, and its default unless that is empty."""

    def describe(node, path):
        if node.get("default") not in (None, "", [], {}):
            yield f"key {path} defaults to {json.dumps(node['default'])}"
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        for choice in node.get("anyOf", []):
            yield from describe(choice, path)
        for value in node.get("enum", []):
            yield f"key {path} takes {json.dumps(value)}"
        if node.get("type", "null") != "null":
            yield f"key {path} takes any {node['type']}"
        if "items" in node:
            yield from describe(node["items"], f"{path}[]")
        if isinstance(node.get("additionalProperties"), dict):
            yield from describe(node["additionalProperties"], f"{path}.*")

        properties = node.get("properties", {})
        if path in ("defaults", "template.*"):  # these repeat the keys of a case
            return
        if path == "case[].check[]" and properties:
            path = f"case[].check[{properties['kind']['enum'][0]}]"
        for key, child in properties.items():
            yield from describe(child, f"{path}.{key}")

    for key, node in schema["properties"].items():
        yield from describe(node, key)


def parameters(function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            yield "takes any keyword"
            continue
        yield f"takes {parameter.name}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"takes {parameter.name} at position {position}"
        if parameter.default is not parameter.empty:
            yield f"{parameter.name} defaults to {parameter.default!r}"


def python_names():
    for module, names in PYTHON_NAMES.items():
        for name in names:
            value = getattr(importlib.import_module(module), name)
            yield f"python {module}.{name}"
            if inspect.isfunction(value) or inspect.isclass(value):
                yield from (f"python {module}.{name} {fact}" for fact in parameters(value))


if __name__ == "__main__":
    facts = [*task_flags(), *script_flags(), *suite_keys(json.loads(output_of("schema"))), *python_names()]
    print(*sorted(set(facts)), sep="\n")
