"""Adding runs to a history."""

import json
import lzma
import os
import signal
import sqlite3

import pytest

from harness.commands.history import add_runs, summarise
from harness.core.errors import HarnessError
from harness.history.database import open_database
from tests.history.support import result, synthetic_run, write_runs
from tests.support import DATA, finish


def dump(file):
    return list(sqlite3.connect(file).iterdump())


def shard(day, index):
    return synthetic_run(day, [result(f"c{index}")], commit="same", shard={"index": index, "count": 2, "size": 1})


def test_adding_a_run_or_a_copy_again_changes_nothing(tmp_path):
    run = synthetic_run(0, [result()])
    first, copy = write_runs(tmp_path, [run, run | {"folder": "/elsewhere"}])
    add_runs(tmp_path / "db", [first])
    before = dump(tmp_path / "db")
    add_runs(tmp_path / "db", [first, copy / "results.json"])
    assert dump(tmp_path / "db") == before


def test_a_run_that_was_added_while_it_ran_counts_once(tmp_path):
    unfinished = result("b", "error", findings=[{"kind": "unfinished", "message": "not yet", "level": "error"}])
    runs = [synthetic_run(0, [result("a"), unfinished]), synthetic_run(0, [result("a"), result("b")])]
    add_runs(tmp_path / "db", write_runs(tmp_path, runs))
    summary = summarise(tmp_path / "db")
    assert (len(summary.runs), summary.cases, summary.red) == (1, 2, {})


def test_shards_of_one_run_count_as_one_in_any_order(tmp_path):
    add_runs(tmp_path / "db", write_runs(tmp_path, [shard(0, 1), shard(1, 2), shard(2, 2), shard(1, 1), shard(0, 2)]))
    assert [run.missing_shards for run in summarise(tmp_path / "db").runs] == [0, 0, 1]


def test_a_merged_report_and_its_shards_count_once(project, tmp_path):
    shards = write_runs(tmp_path, [shard(0, 1), shard(0, 2)])
    assert project.run("report", *shards).code == 0
    merged = project.folder / "build/report"
    for number, order in enumerate([[merged, *shards], [*shards, merged], [shards[0], merged]]):
        add_runs(tmp_path / f"db{number}", order)
        summary = summarise(tmp_path / f"db{number}")
        assert (len(summary.runs), summary.cases) == (1, 2)


def test_a_shard_may_bring_a_new_version_while_another_process_reads(tmp_path):
    late = shard(0, 2) | {"results": [result("c2", platform={"rocm": "7.0"})]}
    add_runs(tmp_path / "db", write_runs(tmp_path, [synthetic_run(-1, [result("c2")]), shard(0, 1)]))
    with open_database(tmp_path / "db") as reader:
        add_runs(tmp_path / "db", write_runs(tmp_path, [late]))
        results = reader.results_of(max(reader.cases), {run.id: run for run in reader.runs})
    assert [one.versions.rocm for one in results] == ["", "7.0"]


def test_the_page_never_replaces_a_run(project, tmp_path):
    (run,) = write_runs(tmp_path, [synthetic_run(0, [result()])])
    for words in (["history", "--db", "db", run], ["diff", run, run]):
        project.run(*words, "--page", run / "results.json").assert_refused("would be lost")


def test_released_results_can_be_added(tmp_path):
    file = tmp_path / "results.json"
    file.write_bytes(lzma.decompress((DATA / "released/568a8c9/results.json.xz").read_bytes()))
    add_runs(tmp_path / "db", [file, file])
    summary = summarise(tmp_path / "db")
    ran = {one["case"] for one in json.loads(file.read_bytes())["results"] if one["verdict"] != "skipped"}
    assert (len(summary.runs), summary.cases) == (1, len(ran))


def test_parallel_writers_lose_nothing(project, tmp_path):
    folders = write_runs(tmp_path, [synthetic_run(day, [result(f"c{day % 7}")]) for day in range(40)])
    writers = [project.start("history", "--db", "db", "--add-only", *folders[at : at + 20]) for at in (0, 10, 20)]
    assert [finish(writer).code for writer in writers] == [0, 0, 0]
    summary = summarise(project.folder / "db")
    assert (len(summary.runs), summary.cases) == (40, 7)


def test_a_writer_that_is_killed_loses_nothing_and_adds_no_half(project, tmp_path):
    old, new = write_runs(tmp_path, [synthetic_run(day, [result()]) for day in range(2)])
    add_runs(project.folder / "db", [old])
    before = dump(project.folder / "db")
    os.mkfifo(tmp_path / "pipe")
    writer = project.start("history", "--db", "db", new, tmp_path / "pipe")
    with (tmp_path / "pipe").open("w"):  # it opens once the writer has added the first run and wants the second
        writer.kill()
        assert finish(writer).code == -signal.SIGKILL
    assert dump(project.folder / "db") == before
    add_runs(project.folder / "db", [new])
    assert len(summarise(project.folder / "db").runs) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [("PRAGMA user_version = 2", "format version 2; upgrade"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_file_that_is_not_ours_is_left_alone(tmp_path, damage, message):
    folders = write_runs(tmp_path, [synthetic_run(day, [result()]) for day in range(2)])
    add_runs(tmp_path / "db", folders[:1])
    sqlite3.connect(tmp_path / "db").executescript(damage)
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(HarnessError, match=message):
        add_runs(tmp_path / "db", folders)
    assert (tmp_path / "db").read_bytes() == before


def test_bad_input_is_refused(project):
    project.run("history", "--db", "none").assert_refused("none does not exist")
    project.run("history", "--db", "db", "s").assert_refused("s/results.json")
    project.run("history", "--db", project.write("notes", "not SQLite " * 20)).assert_refused("notes", "not a database")
