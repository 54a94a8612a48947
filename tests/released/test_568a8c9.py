"""What worked with the release 568a8c9 still works. These tests use nothing but the public interface."""

import json
import lzma
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import etree

from tests.released import interface
from tests.support import DATA, Project

RELEASE = DATA / "released/568a8c9"
FACTS = set((RELEASE / "interface.txt").read_text().splitlines())
RESULTS = lzma.decompress((RELEASE / "results.json.xz").read_bytes())
JUNIT = lzma.decompress((RELEASE / "junit.xml.xz").read_bytes())

# This chooses one case that passes, and one that cannot run here, which --live makes an error.
CHOOSE = (
    "--suite s --match default* --match tools[tool=rocprof] --tag bless --tag elsewhere --exclude-tag slow"
    " --live --tool builtin --var answer=7"
)
# A command line with every flag of its task, its exit code, and words that it prints. `setup` would download.
COMMANDS = [
    (f"audit {CHOOSE} --jobs 1 --out out --seed 3", 1, "default names"),
    (f"bless {CHOOSE} --jobs 1 --out out --repeat 2", 2, "no selected case has a `tool` to replace"),
    (f"cases {CHOOSE} --shard 1/1", 0, "default names[threads=2]"),
    (
        f"regress {CHOOSE} --jobs 1 --out out --repeat 1 --retries 1 --shard 1/1 --label x --junit copy.xml"
        " --fail-fast --max-time 60",
        1,
        "--live allows no skip",
    ),
    ("regress --suite s --match absent --failed --slurm --account a --partition p --slurm-arg=--time=1", 3, "Nothing"),
    (
        "compare --golden s/stored/count.golden --actual s/inputs/dropped_call.txt --mode count"
        " --only hsa_* --ignore *_destroy --any-count *_free",
        0,
        "",
    ),
    ("compare s/stored/count.golden s/inputs/dropped_call.txt --mode count", 1, "expected 4, found 3"),
    ("convert --file s/inputs/good_1.txt --to csv --output out.csv", 0, ""),
    ("doctor", 0, "HSA"),
    ("init --folder new", 0, "new"),
    ("inspect --file s/inputs/good_1.txt --json", 0, '"hsa_signal_create"'),
    ("report --run build/results --out out --junit copy.xml", 1, "32 failed"),
    ("schema", 0, '"$schema"'),
    ("setup --help", 0, "HSA runtime"),
    ("verify --path s/inputs/good_1.txt --expect kernel --log s/app.c --ranks 1 --strict", 1, "kernel"),
]


def released_project(folder):
    """The released suite with its goldens and baselines, and the results that the release wrote for it."""
    project = Project(folder)
    project.env["EXAMPLE_PASSED"] = "passed"
    shutil.copytree(RELEASE / "s", project.suite_folder, dirs_exist_ok=True)
    project.out.mkdir(parents=True)
    (project.out / "results.json").write_bytes(RESULTS)
    return project


@pytest.fixture
def project(tmp_path):
    return released_project(tmp_path)


def released_results():
    return {result["name"]: result for result in json.loads(RESULTS)["results"]}


def outcomes(results):
    """All that does not depend on the machine or on the wording of a message."""
    return {
        name: (
            result["verdict"],
            [finding["kind"] for finding in result["findings"] if finding["level"] in ("failure", "error")],
            [check["records"] for check in result["checks"]],
            result["metrics"],
            result["baselines"],
            result["line"],
        )
        for name, result in results.items()
    }


def junit_cases(root):
    return {
        (case.get("classname"), case.get("name")): [child.tag for child in case if not child.tag.startswith("system")]
        for case in root.iter("testcase")
    }


def fields(result):
    return {*result, *result["platform"], *(key for part in result["findings"] + result["checks"] for key in part)}


def test_the_suite_gets_the_same_results_from_its_goldens_and_baselines(project):
    assert project.regress("--label", "released").code == 1
    results = project.results
    assert outcomes(results) == outcomes(released_results())
    assert junit_cases(project.junit) == junit_cases(etree.fromstring(JUNIT))

    document = json.loads((project.out / "results.json").read_bytes())
    assert document["format_version"] == 1
    assert document.keys() >= json.loads(RESULTS).keys()
    for name, released in released_results().items():
        assert fields(results[name]) >= fields(released), name


def test_bless_writes_the_same_goldens_and_baselines(project):
    def contents(folder):
        return {path.name: path.read_text() for path in folder.iterdir()}

    stored = project.suite_folder / "stored"
    shutil.rmtree(stored)
    assert project.run("bless", "--suite", "s", "--tag", "bless", "--repeat", "2").code == 0
    released = contents(RELEASE / "s/stored")
    assert contents(stored) == {name: text.replace("golden 1\n", "golden 2\n", 1) for name, text in released.items()}


def test_released_results_can_be_reported(project):
    assert project.run("report", "build/results", "--out", "merged").code == 1
    assert junit_cases(etree.parse(project.folder / "merged/junit.xml")) == junit_cases(etree.fromstring(JUNIT))
    page = (project.folder / "merged/report.html").read_text()
    assert "hsa_amd_memory_pool_free: expected 4, found 3" in page
    assert "0x85cfd7f2" in page  # a lane's value


def test_released_results_say_which_cases_failed(project):
    assert project.regress("--failed", "--match", "bytes").code == 1
    assert project.verdicts == {"bytes[input=larger]": "failed"}


def test_the_released_command_lines_work(tmp_path):
    def run(number):
        line, *_ = COMMANDS[number]
        return released_project(tmp_path / str(number)).run(*line.split())

    with ThreadPoolExecutor(2) as pool:
        for (line, code, words), done in zip(COMMANDS, pool.map(run, range(len(COMMANDS))), strict=True):
            assert done.code == code, (line, done)
            assert words in done.stdout + done.stderr, line


def test_the_command_lines_use_every_released_task_and_flag():
    used = set()
    for line, *_ in COMMANDS:
        task, *words = line.split()
        used |= {f"task {task}", *(f"task {task} {word.partition('=')[0]}" for word in words)}
    assert {fact for fact in FACTS if fact.startswith("task ")} - used == set()


def test_no_suite_key_script_flag_or_python_name_is_gone():
    schema = json.loads(interface.output_of("schema"))
    current = {*interface.suite_keys(schema), *interface.script_flags(), *interface.python_names()}
    assert sorted(fact for fact in FACTS - current if not fact.startswith("task ")) == []
