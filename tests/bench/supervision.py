"""Each benchmark yields its figures, and whether each is on target."""

import random
import shutil
import signal
import statistics
import sys
import time
from collections import Counter

from tests.bench.measure import against, cost
from tests.support import HARNESS, wait_until

_BARE_COPY = """
import os, subprocess, sys, tty
ours, theirs = os.openpty()
tty.setraw(theirs)
program = subprocess.Popen(sys.argv[1:], stdout=theirs)
os.close(theirs)
subprocess.run("cat", stdin=ours, stderr=subprocess.DEVNULL)  # it takes the terminal's end for an error
sys.exit(program.wait())
"""


def flood(project, fault):
    for shape in ("lines", "solid"):
        project.suite(f"""
            [[case]]
            name = "flood"
            run = ["{fault}", "flood", "1024", "{shape}"]
            pass_regex = ["the tail"]
            fail_regex = ['lane \\d+ differs']
        """)
        ours = cost([*HARNESS, "regress", "--suite", "s"], project.folder)
        bare = cost([sys.executable, "-S", "-c", _BARE_COPY, fault, "flood", 1024, shape], project.folder)
        yield against(f"1 GiB, {shape}", ours, bare, 0.67)


def abort(project, _):
    """From just before the line is written until the app hears SIGTERM."""
    project.write(
        "app.py",
        """
        import os, signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(f"{time.monotonic() - said}"))
        time.sleep(0.3)
        said = time.monotonic()
        with open(sys.argv[1], "a") as file:
            file.write("GPU core dump failed" + sys.argv[2])
        time.sleep(60)
        """,
    )
    for where, target, end in [
        ("a line", "/dev/stdout", "\\n"),
        ("half a line", "/dev/stdout", ""),
        ("a log", "a", "\\n"),
    ]:
        project.suite(f"""
            [[case]]
            name = "abort"
            run = ["{sys.executable}", "{{suite}}/app.py", "{target}", "{end}"]
            watch = ["a"]
            grace = 0.02
        """).regress("--repeat", 20, "--jobs", 1)
        delays = [float(project.log(name, "stderr.log")) for name in project.results]
        yield f"{where}: median {statistics.median(delays):.3f} s, worst {max(delays):.3f} s", max(delays) < 0.2


def signals(project, fault):
    """A passing case leaves a mark as its last act, so a pass without one was never finished."""
    project.suite(f"""
        defaults.grace = 0.2
        [[case]]
        name = "marks"
        matrix.n = [1, 2, 3]
        matrix.how = [
            {{ id = "quick", run = ["touch", "mark"] }},
            {{ id = "leaky", run = ["sh", "-c", "{fault} daemon; sleep 0.1; touch mark"] }},
            {{ id = "polite", run = ["sh", "-c", "trap 'exit 0' TERM; sleep 0.3 & wait; touch mark"] }},
            {{ id = "stuck", run = ["{fault}", "daemon-and-hang"], timeout = 0.3 }},
        ]
    """)
    began = time.monotonic()
    project.regress("--jobs", 2)
    duration, chance, tally = time.monotonic() - began, random.Random(1), Counter()
    for _ in range(200):
        shutil.rmtree(project.out, ignore_errors=True)
        process = project.start("regress", "--suite", "s", "--jobs", 2)
        time.sleep(chance.uniform(0, duration))
        process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
        process.communicate()
        assert process.returncode != 0
        wait_until(lambda: not project.survivors(), seconds=1.5)
        if not (project.out / "results.json").exists():
            tally["ended before their first report"] += 1
            continue
        assert len(project.junit.findall(".//testcase")) == len(project.results) == 12
        green = {case.get("name") for case in project.junit.iterfind(".//testcase") if not case.xpath("error|failure")}
        green |= {name for name, verdict in project.verdicts.items() if verdict == "passed"}
        for name in green:
            assert (project.out / "s" / name.translate(str.maketrans("[,=", "..-", "]")) / "work/mark").exists()
        tally["left true reports"] += 1
    yield f"no survivor in 200 runs; {', '.join(f'{count} {what}' for what, count in tally.items())}", True


BENCHMARKS = [flood, abort, signals]
