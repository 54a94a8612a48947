"""Other people's real profiler outputs, against the numbers that independent readers gave for them."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness.checks import agree as agreement
from harness.checks import causal as speedups
from harness.checks.sql import rule_files as sql_rules
from harness.checks.sql.check import load_rules
from harness.checks.verify import soundness
from harness.core.model import Deliverables
from harness.traces import open_trace
from harness.traces.database import open_database
from harness.traces.record import CALLS, BadTrace, Kind
from harness.traces.source import read_whole
from harness.traces.trace import Trace
from tests.support import shared

FRAGMENT = "rocprof-v1/hpctraining-counters/results.json"
_CORPUS = os.environ.get("HARNESS_CORPUS")
FACTS = json.loads(Path(_CORPUS, "corpus/facts.json").read_bytes()) if _CORPUS else {}


def each(pattern):
    names = [name for name in FACTS if re.match(pattern, name) and name != FRAGMENT]
    skipped = pytest.param(None, marks=pytest.mark.skip(reason="HARNESS_CORPUS is not set"))
    return pytest.mark.parametrize("name", names if FACTS else [skipped])


def records_of(name, *kinds):
    return [record for record in open_trace(shared("corpus") / name) if not kinds or record.kind in kinds]


@each("perfetto/")
def test_perfetto_matches_the_trace_processor(name):
    facts, records = FACTS[name], records_of(name)
    slices = [record for record in records if record.kind is not Kind.COUNTER]
    assert Counter(one.category for one in slices) == facts["slices_by_category"]
    assert sum(one.end - one.start for one in slices) == facts["sum_dur"]
    table = Counter((one.name, one.depth) for one in slices)
    assert all(table[label, depth] == count for label, count, depth in facts["label_count_depth"])
    assert len(records) - len(slices) == sum(track["samples"] for track in facts["counter_tracks"])


@each(r".*\.csv")
def test_csv_has_every_row(name):
    facts, records = FACTS[name], records_of(name)
    counters = [record for record in records if record.kind is Kind.COUNTER]
    if "counter_sums" in facts:
        assert len(counters) == facts["rows"]
        for counter, total in facts["counter_sums"].items():
            assert sum(one.value for one in counters if one.name == counter) == pytest.approx(total)
        return
    assert len(records) - len(counters) == facts["rows"]
    if "calls" in facts:
        assert facts["calls"].items() <= {one.name: one.count for one in records}.items()
    if "sum_ns" in facts:
        assert sum(one.end - one.start for one in records) == facts["sum_ns"]


@each("rocpd/")
def test_rocpd_has_its_kernels_and_rules_give_upstreams_verdicts(name):
    facts, kernels = FACTS[name], records_of(name, Kind.KERNEL)
    assert sum(one.end - one.start for one in kernels) == (facts["sum_kernel_ns"] or 0)
    categories = Counter(one.category for one in records_of(name, *CALLS))
    assert categories and categories.items() <= facts["regions_by_category"].items()
    assert dict(facts["top_kernels"]).items() <= Counter(one.name for one in kernels).items()
    with open_database(shared("corpus") / name) as database:
        for rules, code in facts["upstream_validator_exit_codes"].items():
            assert bool(list(sql_rules.broken(database, load_rules(shared("corpus") / rules), 60))) == bool(code), rules


@each("rocpd-rules/")
def test_rule_files_load(name):
    tables = load_rules(shared("corpus") / name).required_tables
    assert sum(len(table.validation_queries) for table in tables) == FACTS[name]["queries"]


@each(r"rocprof-v1/.*\.(db|txt|json)|rpd/|rocprofv3-json/")
def test_the_other_traces_have_every_event(name):
    facts = FACTS[name]
    rows = facts.get("row_counts", {})
    expected = (
        facts.get("lines")
        or facts.get("events_by_phase", {}).get("X")
        or sum(facts.get("records", {}).values())
        or (rows["api"] + rows["op"] if "api" in rows else sum(rows.values()))
    )
    assert sum(record.kind is not Kind.COUNTER for record in records_of(name)) == expected


@each("timemory/")
def test_timemory_has_its_rows(name):
    facts, rows = FACTS[name], records_of(name)
    if "sum" in facts:
        assert [(row.count, row.value) for row in rows] == [(facts["count"], facts["sum"])]
    else:
        nodes = [node for node in facts["tree_label_laps_depth_first_40"] if node[0] != "unknown-hash=0"]
        assert [[row.name, row.count, row.depth + 1] for row in rows] == nodes


@each("causal/")
def test_causal_has_its_experiments_and_upstreams_speedups(name):
    facts, experiments = FACTS[name], records_of(name)
    assert len(experiments) == (facts.get("experiments") or facts["lines_by_kind"]["experiment"])
    predicted = {(one.experiment, one.progress, one.virtual): one for one in speedups.predictions(experiments, 2)}
    for line in facts.get("upstream_speedups", ()):
        experiment, progress, virtual, gain = re.match(r"\[(.*)\]\[(.*)\]\[ *(\d+)\] speedup: *(\S+)", line).groups()
        assert predicted[experiment, progress, int(virtual)].speedup == pytest.approx(float(gain), abs=0.051)


def test_the_broken_file_is_refused_with_its_cause():
    with pytest.raises(BadTrace, match="not valid JSON: rocprof writes a fragment"):
        records_of(FRAGMENT)


def test_verify_raises_no_false_alarm():
    files = [shared("corpus") / name for name in FACTS if not re.match(r"_|rocpd-rules", name) and name != FRAGMENT]
    folders = {file.parent for file in files if file.suffix == ".csv"}
    for path in (*files, *folders, *shared("corpus/roctracer-goldens").glob("*hip*trace.txt")):
        findings = soundness.verify(Trace.at(path), Deliverables()).findings
        assert [finding.message for finding in findings if finding.level != "warning"] == []
    assert files


def test_the_formats_of_one_run_agree_until_a_record_changes(tmp_path):
    corpus = shared("corpus")
    pair = [*corpus.glob("perfetto/rocprofsys-transpose/*"), *corpus.glob("rocpd/rocprofsys-transpose/*")]
    assert [found for found in agreement.compare(Trace(pair, ""))[0] if found.level != "note"] == []
    shutil.copytree(
        corpus / "rocprofv3-csv/hipcourse-matmult", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    tmp_path.chmod(0o700)
    (tmp_path / "run.pftrace").write_bytes(
        read_whole(corpus / "perfetto/rocprofv3-hipcourse-matmult/output_results.pftrace")
    )
    findings, compared = agreement.compare(Trace.at(tmp_path))
    assert ([found.level for found in findings], compared) == (["note"], 733)

    calls = tmp_path / "output_hip_api_trace.csv"
    calls.write_text(calls.read_text().replace("hipFree", "hipFrea", 1))
    findings, _ = agreement.compare(Trace.at(tmp_path))
    assert re.search(r"output_hip_api_trace.csv:\d+: hip hipFrea .* is not in perfetto", findings[0].message)
