import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks.golden import golden_file
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.golden_file import read_side
from harness.checks.golden.observation import observe
from harness.core.errors import HarnessError
from harness.traces.record import BadTrace
from harness.traces.trace import Trace
from tests.support import DATA

MODES = ("events", "count", "order", "exact")


def findings(golden, actual, mode="order", **options):
    """Names are those of recordings. An empty or damaged trace gives its message."""
    paths = [DATA / f"roctracer/{side}.txt" if isinstance(side, str) else side for side in (golden, actual)]
    try:
        sides = [read_side(path, mode)[0] for path in paths]
    except BadTrace as damage:
        return {"failure": str(damage)}
    found, _ = compare(*sides, Rules(mode, **options))
    return {finding.level: f"{finding.message}\n{finding.detail}" for finding in reversed(found)}


def failure(*sides, **options):
    return findings(*sides, **options).get("failure", "")


def synthetic(path, *threads):
    calls = [(number, name) for number, names in enumerate(threads) for name in names]
    path.write_text("".join(f"{t}:{t} 1:{number} hsa_{name}(8) = 0 :1\n" for t, (number, name) in enumerate(calls)))
    return path


@pytest.mark.parametrize(
    ("name", "fails_in"),
    [
        ("good_2", []),
        ("no_shut_down", []),
        ("own_tracer_rocr523", ["exact"]),  # it prints a callback's address, where roctracer prints 1
        ("dropped_call", ["count", "order", "exact"]),
        ("swapped_order", ["order", "exact"]),
        ("crash_flush_linebuffered", ["count", "order", "exact"]),
        ("own_tracer_crash", ["events", "count", "order", "exact"]),
    ],
)
def test_recordings_against_a_good_run(name, fails_in):
    assert [mode for mode in MODES if failure("good_1", name, mode)] == fails_in


@pytest.mark.parametrize("name", ["crash", "crash_flush", "hang_killed", "hang_killed_flush"])
def test_an_empty_trace_matches_nothing(name):
    for mode in MODES:
        assert "holds no records" in failure("good_1", name, mode)
        assert "holds no records" in failure(name, name, mode)


def test_a_failure_reads_like_a_diff():
    text = failure("good_1", "swapped_order")
    assert "call 1: wrong order: hsa_signal_create came before hsa_amd_memory_pool_allocate" in text
    assert "+++ actual " in text and "swapped_order.txt:" in text
    assert "\n+ hsa_signal_create = 0\n" in text


def test_what_one_tool_cannot_see_is_listed():
    assert "copy, lifecycle records" in findings("good_1", "own_tracer_rocr523")["note"]


def test_drift_passes_and_loss_fails():
    golden, noise, lost = (DATA / f"cases/drift_{name}.txt" for name in ("golden", "noise", "lost"))
    assert findings(golden, noise) == {"note": "hipGetDevicePropertiesR0600 is compared as hipGetDeviceProperties\n"}
    for mode in MODES:
        assert 'kernel "scale(float*, int)" is missing' in failure(golden, lost, mode, any_count=("scale",))


def test_options():
    free = ("hsa_amd_memory_pool_free",)
    assert not failure("good_1", "dropped_call", any_count=free)
    assert not failure("good_1", "dropped_call", ignore=free)
    assert not failure("good_1", "dropped_call", only=("hsa_signal_*",))
    assert failure("good_1", "dropped_call", only=free)
    assert "nothing was checked" in failure("good_1", "good_1", ignore=("*",))
    assert "'typo' in `only` matches no record" in failure("good_1", "good_1", only=(*free, "typo"))


@pytest.mark.parametrize(
    ("change", "fails_in"), [((") = 0", ") = 4097"), ["order", "exact"]), (("(8", "(9"), ["exact"])]
)
def test_statuses_and_arguments(tmp_path, change, fails_in):
    golden, actual = synthetic(tmp_path / "golden", "ab"), tmp_path / "actual"
    actual.write_text(golden.read_text().replace(*change, 1))
    assert [mode for mode in MODES if failure(golden, actual, mode)] == fails_in


@given(*[st.lists(st.text("abc", min_size=1, max_size=12), min_size=1, max_size=3)] * 2, st.randoms())
def test_a_stored_golden_accepts_exactly_its_own_threads_in_any_order(tmp_path_factory, threads, others, random):
    folder = tmp_path_factory.mktemp("golden")
    shuffled = random.sample(threads, len(threads))
    traces = [synthetic(folder / str(n), *each) for n, each in enumerate([threads, shuffled, others])]
    first, second = (golden_file.render(observe(Trace.at(path), "order"), Rules("order"), "t") for path in traces[:2])
    assert first == second
    (folder / "golden").write_text(first)
    assert not failure(folder / "golden", traces[1])
    assert bool(failure(folder / "golden", traces[2])) == (sorted(threads) != sorted(others))


@pytest.mark.parametrize(
    ("change", "words"),
    [(("golden 2", "golden 9"), ":1: .*upgrade"), (("}\n", ""), "ends inside a block"), ((" = 0", " ="), ":7: ")],
)
def test_a_bad_golden_names_its_line(tmp_path, change, words):
    text = golden_file.render(observe(Trace.at(synthetic(tmp_path / "t", "ab")), "order"), Rules("order"), "t")
    (tmp_path / "golden").write_text(text.replace(*change))
    with pytest.raises(HarnessError, match=words):
        golden_file.load(tmp_path / "golden")


@pytest.mark.parametrize("mode", ["order", "exact"])
def test_timing_decides_whether_a_query_is_ready(tmp_path, mode):
    def query(status):
        path = tmp_path / f"synthetic_{status}.txt"
        path.write_text(f"1:2 1:1 hipEventQuery(event=0x10) = {status} :1\n")
        return path

    assert not failure(query("hipSuccess"), query("hipErrorNotReady"), mode)
    assert "hipErrorInvalidHandle" in failure(query("hipSuccess"), query("hipErrorInvalidHandle"), mode)
