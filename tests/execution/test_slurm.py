import shutil
import signal

import pytest

from tests.execution import cluster
from tests.support import HARNESS, cause, finish, wait_until

pytestmark = pytest.mark.slow

SLEEPERS = 'case = [{ name = "c", run = ["sh", "-c", "touch up; sleep 60"], gpus = 1, matrix.n = [1, 2, 3] }]'


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with cluster.running(tmp_path_factory.mktemp("slurm")) as running:
        yield running


def start(project, slurm, *flags):
    return project.start("regress", "--slurm", "--jobs", 4, *flags, command=[*slurm.enter, *HARNESS], env=slurm.env)


def test_hsa_trace_gives_the_same_verdicts_as_here(project, slurm):
    project.run("regress", "--suite", "hsa_trace")
    here = {name: (one["verdict"], one["checks"], one["platform"]) for name, one in project.results.items()}
    done = finish(start(project, slurm, "--suite", "hsa_trace", "--partition", "main", "--account", "any"))
    assert done.code == 0, done
    assert {name: (one["verdict"], one["checks"], one["platform"]) for name, one in project.results.items()} == here
    assert {one["node"] for one in project.results.values()} == {"localhost"}


def test_gpus_timeouts_and_refusals(project, slurm):
    project.suite("""
        [[case]]
        name = "meets"
        run = ["sh", "-c", "echo $ROCR_VISIBLE_DEVICES; touch {n}; until [ -e 1 -a -e 2 ]; do sleep 0.1; done"]
        cwd = "."
        matrix.n = [1, 2]
        gpus = 1
        timeout = 30
        [[case]]
        name = "hangs"
        run = ["sleep", "60"]
        timeout = 0.2
        [[case]]
        name = "greedy"
        run = ["true"]
        gpus = 3
        [[case]]
        name = "loses-its-node"
        run = ["sh", "-c", "scancel --signal=KILL $SLURM_JOB_ID; sleep 30"]
    """)
    assert finish(start(project, slurm, "--suite", "s")).code == 1
    assert sorted(project.log(f"meets[n={n}]") for n in (1, 2)) == ["0\n", "1\n"]
    assert cause(project.results["hangs"]) == "timeout: still running after 0.2 s"
    assert "Requested node configuration is not available" in cause(project.results["greedy"])
    for name in ("greedy", "loses-its-node"):
        assert (project.verdicts[name], project.results[name]["findings"][0]["kind"]) == ("error", "infrastructure")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_mpirun_finds_a_slot_for_each_rank(project, slurm):
    project.suite("""
        [[case]]
        name = "c"
        launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", "2"]
        env.OMPI_MCA_oob_tcp_if_include = "lo"
        run = ["printenv", "OMPI_COMM_WORLD_RANK"]
    """)
    assert finish(start(project, slurm, "--suite", "s")).code == 0
    assert sorted(project.log("c").split()) == ["0", "1"]


def test_an_interrupt_empties_the_queue(project, slurm):
    process = start(project.suite(SLEEPERS), slurm, "--suite", "s")
    wait_until(lambda: len(list(project.out.glob("s/*/work/up"))) == 2)
    assert "PENDING" in slurm.ask("squeue", "--noheader", "--format=%T")
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert not {"PENDING", "RUNNING"} & set(slurm.ask("squeue", "--noheader", "--format=%T").split())
    wait_until(lambda: not slurm.ask("squeue", "--noheader") and not project.survivors())
    assert set(project.verdicts.values()) == {"error"}


def test_without_slurm_the_flag_is_refused(project):
    project.suite(SLEEPERS).regress("--slurm", env={"PATH": "/nowhere"}).assert_refused("needs srun")


def test_a_kill_empties_the_queue_too(project, slurm):
    process = start(project.suite(SLEEPERS), slurm, "--suite", "s")
    wait_until(lambda: len(list(project.out.glob("s/*/work/up"))) == 2)
    process.kill()
    process.communicate()
    wait_until(lambda: not slurm.ask("squeue", "--noheader") and not project.survivors())
