"""The size of `report.html` for a large run, and how soon Chromium has drawn it."""

import subprocess
import time

from tests.bench.growth import calls
from tests.report.browser import chromium
from tests.support import DATA, HARNESS

MOST_MB, MOST_SECONDS = 5, 1


def _page(project, what):
    """Runs the project's suite, and measures its page. The time is the least of three, each in a new browser."""
    command = [*HARNESS, "regress", "--suite", "s"]
    assert subprocess.run(command, cwd=project.folder, stdout=subprocess.DEVNULL).returncode == 1
    file = project.out / "report.html"
    size = file.stat().st_size / 1e6
    seconds, cpu_seconds = min(_seconds_to_draw(file) for _ in range(3))
    figure = f"{what}: {size:.2f} MB, drawn in {seconds:.2f} s, with {cpu_seconds:.2f} s of CPU in its main thread"
    return figure, size < MOST_MB and seconds < MOST_SECONDS


def _seconds_to_draw(file):
    """The wall and CPU time from opening the file until the first frame after all of it has loaded."""
    with chromium() as tab:
        time.sleep(2)  # the browser is still starting
        devtools = tab.page.context.new_cdp_session(tab.page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.monotonic()
        tab.go_to(file.as_uri())
        tab.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        seconds = time.monotonic() - began
        metrics = {one["name"]: one["value"] for one in devtools.send("Performance.getMetrics")["metrics"]}
        return seconds, metrics["TaskDuration"]


def pages(project, _):
    """A quarter of the cases lack the same call, and a quarter each print a wrong number of their own."""
    project.write("golden/sum.output", "gpu-harness output 1\n| error = 0\n")
    project.suite(f"""
        [[case]]
        name = "async_copy"
        run = ["cat", "{DATA}/roctracer/{{trace}}.txt"]
        matrix = {{ trace = ["good_1", "dropped_call"], size = {list(range(2500))} }}
        check = [{{ kind = "golden", file = "stdout", golden = "{DATA}/roctracer/good_1.txt" }}]
        [[case]]
        name = "matrix_multiply"
        run = ["sh", "-c", "echo error = $(({{size}} % 2 * {{size}}))"]
        matrix.size = {list(range(5000))}
        check = [{{ kind = "output", golden = "sum.output" }}]
    """)
    yield _page(project, "10,000 cases, half red")

    golden, actual = (calls(project.suite_folder / name, 10**6, 4, name == "b") for name in "ab")
    project.suite(f"""
        [[case]]
        name = "long"
        run = ["true"]
        check = [{{ kind = "golden", file = "{actual}", golden = "{golden}" }}]
    """)
    yield _page(project, "a failure in a million records")


BENCHMARKS = [pages]
