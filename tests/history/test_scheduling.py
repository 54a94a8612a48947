"""The order of cases, and their split into shards, by the times in a history."""

from random import Random

import pytest
from msgspec.structs import replace

from harness.commands.history import add_runs
from harness.core.model import Shard
from harness.runner.events import Listener
from harness.runner.options import Selection
from harness.runner.selection import selected_cases
from harness.suite.load import load_suites
from tests.history.support import result, synthetic_run, write_runs


def write_suite(project, names, **needs):
    tables = [f'[[case]]\nname = "{name}"\nrun = ["true"]\nneeds = {list(needs.get(name, ""))}\n' for name in names]
    return project.suite("".join(tables))


def with_history(project, seconds, **needs):
    run = synthetic_run(0, [result(name, wall_seconds=taken) for name, taken in seconds.items()])
    add_runs(project.folder / "db", write_runs(project.folder, [run]))
    return write_suite(project, seconds, **needs)


def split(project, seconds, count=2, unknown="", together="", **needs):
    cases = load_suites([str(write_suite(project, [*seconds, *unknown], **needs).suite_folder)], {})
    cases = [replace(case, shard_group="build") if case.name in together else case for case in cases]
    times = {f"s/{name}": taken for name, taken in seconds.items()}
    shards = [
        selected_cases(cases, Selection((), shard=Shard(at + 1, count)), Listener(), times)[0] for at in range(count)
    ]
    return ["".join(case.name for case in shard) for shard in shards]


def test_shards_get_equal_times(project):
    assert split(project, {"a": 1, "b": 2, "c": 6, "d": 3}) == ["c", "abd"]
    assert split(project, {"a": 1, "b": 3}, unknown="n") == ["b", "an"]
    assert split(project, {"a": 1}, count=3) == ["a", "", ""]


def test_needs_and_builds_stay_together(project):
    seconds = {"a": 1, "b": 3, "c": 3, "d": 2, "e": 2}
    assert split(project, seconds, b="a", c="a") == ["abc", "de"]
    assert split(project, seconds, together="bc") == ["bc", "ade"]


def test_a_set_up_that_all_need_runs_in_each_shard(project):
    assert split(project, {"a": 1, "b": 4, "c": 2, "d": 2}, b="a", c="a", d="a") == ["ab", "acd"]


def test_random_suites_are_split_whole_and_alike_on_every_machine(project):
    random = Random(1)
    names = "abcdefghijkl"
    for _ in range(30):
        needs = {
            name: random.sample(names[:at], random.choice([0, 0, 1, 2])) for at, name in enumerate(names) if at > 1
        }
        write_suite(project, names, **needs)
        with (project.suite_folder / "suite.toml").open("a") as suite:
            suite.write('[[case]]\nname = "u"\nrun = ["true"]\ncleanup = ["v"]\n[[case]]\nname = "v"\nrun = ["true"]\n')
        together = set(random.sample(names, 3))
        cases = load_suites([str(project.suite_folder)], {})
        cases = [replace(case, shard_group="build") if case.name in together else case for case in cases]
        times = {case.title: random.expovariate(1) for case in random.sample(cases, 10)}

        shards, digests = [], set()
        for index in (1, 2, 3):
            random.shuffle(cases)  # as another machine may list them
            own, shard = selected_cases(cases, Selection((), shard=Shard(index, 3)), Listener(), times)
            shards.append({case.name for case in own})
            digests.add(shard.split)
        assert (len(digests), set().union(*shards)) == (1, {*names, "u", "v"})
        assert any(together <= shard for shard in shards)
        assert all(set(needs.get(name, "")) <= shard for shard in shards for name in shard)
        assert all(("u" in shard) == ("v" in shard) for shard in shards)
        needed = {name for own in needs.values() for name in own}
        assert all(sum(name in shard for shard in shards) == 1 for name in set(names) - needed)


def test_the_longest_start_first_with_what_they_need(project):
    with_history(project, {"a": 2, "b": 5, "c": 1, "d": 9, "e": 3}, d="c").regress("--history", "db", "--jobs", 1)
    assert sorted(project.results, key=lambda name: project.results[name]["started"]) == list("cdbea")


@pytest.mark.slow
def test_a_shards_own_results_do_not_move_the_split_and_another_history_does(project):
    with_history(project, {"a": 1, "b": 2, "c": 6, "d": 3})

    def run(shard, *flags):
        done = project.regress("--shard", f"{shard}/2", "--out", shard, "--commit", "now", *flags)
        return "".join(name for name in "abcd" if f"s/{name} " in done.stdout)

    assert [run(shard, "--history", "db") for shard in (1, 2, 1)] == ["c", "abd", "c"]
    assert project.run("report", 1, 2).code == 0
    assert run(1) == "ac"
    done = project.run("report", 1, 2)
    assert (done.code, "were split differently" in done.stdout) == (1, True)
