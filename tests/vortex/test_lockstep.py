import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.traces.record import BadTrace
from harness.vortex import instruction_golden, lockstep
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import IDLE, Instruction, lanes
from harness.vortex.masks import MASKED, Masks
from tests.vortex.recordings import HEALTHY, LATE, NEW, OLD, lines_of, log

DRIVERS = ("simx", "rtlsim")


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_pairs_agree(name):
    logs = [VortexLog(log(name, driver)) for driver in DRIVERS]
    comparison = lockstep.compare(*logs)
    assert (comparison.divergence, comparison.shortfall) == (None, None)
    assert comparison.agreed == len(list(logs[0].instructions())) > 100
    assert instruction_golden.compare(*map(instruction_golden.observe, logs)) is None


def test_masked_values_are_counted(project):
    done = project.run("compare", *(log(f"{LATE}/mix", driver) for driver in DRIVERS))
    masked = "48 from never-written float registers, 4 from performance counters"
    assert (done.code, done.stdout) == (0, f"PASS: 348 instructions agree; values masked: {masked}\n")


class Mutant:
    """A real log's text, with one instruction changed."""

    def __init__(self, lines, driver, victim):
        self.lines, self.driver, self.victim = list(lines), driver, victim
        # A uuid recurs in each launch, and before 3.0 simx names it only where the instruction begins.
        owners, owner, launches = [], None, 0
        for line in lines:
            uuid = re.search(r"\(#(\d+)\)$", line)
            launches += "[sim] run()" in line or (line.startswith("DEBUG Fetch") and uuid[1] == "0")
            owner = (launches, int(uuid[1])) if uuid else owner if line.startswith("DEBUG") else None
            owners.append(owner)
        self.own = [at for at, owner in enumerate(owners) if owner == (victim.launch, victim.uuid)]

    def substitute(self, pattern, replacement):
        for at in self.own:
            self.lines[at] = re.sub(pattern, replacement, self.lines[at])

    def change_pc(self, _):
        self.substitute(f"PC={self.victim.pc}", "PC=0x7ff0")
        return "the instruction differs"

    def change_mask(self, _):
        self.substitute(r"tmask=([01])", lambda bit: f"tmask={1 - int(bit[1])}")
        return "of the thread mask differs"

    def drop(self, _):
        self.substitute(r"(?s).+", "\n")
        return "the instruction differs|is missing in"

    def change_value(self, choice):
        role, value, lane = choice
        pattern = rf"{re.escape(value.partition('=')[0])}=\{{(.*?)\}}"
        if self.driver == "simx":
            marker = "Dest" if role == "result" else "Src"
            at = next(at for at in self.own if marker in self.lines[at] and re.search(pattern, self.lines[at]))
            position = lane
        else:
            pattern = (
                r"commit: .* data=\{(.*?)\}"
                if role == "result"
                else r"issue0(?:-dispatch.*)? wid=.* rs1_data=\{(.*?)\}"
            )
            slices = [at for at in self.own if re.search(pattern, self.lines[at])]
            width = re.search(pattern, self.lines[slices[0]])[1].count(",") + 1
            position = width - 1 - lane % width
            has_lane = rf"(?:sid={lane // width}, |wid=\d+, )PC=.* tmask=[01]{{{position}}}1"
            at = next(at for at in slices if re.search(has_lane, self.lines[at]))
        found = re.search(pattern, self.lines[at])
        values = found[1].split(", ")
        values[position] = hex(int(values[position], 16) ^ 0x10)
        self.lines[at] = self.lines[at][: found.start(1)] + ", ".join(values) + self.lines[at][found.end(1) :]
        return rf"lane {lane} of {role} \w+ differs"


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", [f"{OLD}/diverge", f"{LATE}/mix", f"{LATE}/2core-simd2", f"{NEW}/twice"])
def test_any_one_change_is_found_where_it_was_made(name, driver, tmp_path):
    lines, path = lines_of(name, driver), tmp_path / "changed.log"
    masks = Masks(VortexLog(log(name, driver)).dialect.generation)
    original = list(map(masks.apply, VortexLog(log(name, driver)).instructions()))
    (other := tmp_path / "other.log").write_text("".join(lines_of(name, DRIVERS[driver == "simx"])))

    @settings(max_examples=30)
    @given(st.randoms(use_true_random=True))
    def is_found(random):
        victim = random.choice([one for one in original if one.uuid & 0xFFFF_FFFF])  # the first one marks a launch
        shown = [("result", victim.destination), *(("operand", value) for value in victim.sources[:1])]
        values = [
            (role, value, lane)
            for role, value in shown
            for lane, text in enumerate(lanes(value) if value else ())
            if text not in (IDLE, MASKED)
        ]
        mutant = Mutant(lines, driver, victim)
        change = random.choice(
            [mutant.change_pc, mutant.change_mask, mutant.drop, *[mutant.change_value] * 3 * bool(values)]
        )
        expected = change(random.choice(values or [None]))
        path.write_text("".join(mutant.lines))

        comparison = lockstep.compare(*map(VortexLog, (path, other) if driver == "simx" else (other, path)))
        message = (comparison.divergence or comparison.shortfall).message
        assert re.search(expected, message) and victim.pc in message and victim.place in message

    is_found()


def test_a_divergence_is_told_in_full(project):
    lines = lines_of(f"{LATE}/mix", "simx")
    victim = next(one for one in VortexLog(log(f"{LATE}/mix", "simx")).instructions() if one.opcode == "MUL")
    mutant = Mutant(lines, "simx", victim)
    mutant.change_value(("result", victim.destination, 2))
    done = project.run("compare", project.write("simx.log", "".join(mutant.lines)), log(f"{LATE}/mix", "rtlsim"))
    assert done.code == 1
    place = "MUL at PC 0x80000040 (launch 1, core 0, warp 0)"
    assert done.stdout.startswith(f"FAIL: {place}: lane 2 of result x21 differs: simx has 0x0, rtlsim has 0x10\n")
    assert f"s/simx.log:{victim.destination_line}\n" in done.stdout
    assert re.search(r"mix.rtlsim.log.xz:\d+\n", done.stdout)
    assert "Before it in this warp:\n    0x8000002c CSRRS" in done.stdout
    assert "x6 was last written by 0x80000038 CSRRS" in done.stdout


def test_a_kernel_that_writes_no_register_is_compared_by_its_operands(tmp_path):
    (path := tmp_path / "simx.log").write_text("".join(x for x in lines_of(f"{LATE}/mix", "simx") if "Dest " not in x))
    assert lockstep.compare(VortexLog(path), VortexLog(path)).agreed > 0


def test_a_log_without_values_cannot_pass(tmp_path):
    (path := tmp_path / "level1.log").write_text(
        "".join(x for x in lines_of(f"{LATE}/mix", "simx") if " Reg: " not in x)
    )
    with pytest.raises(BadTrace, match="holds no register values"):
        lockstep.compare(VortexLog(path), VortexLog(path))


def synthetic(opcode, destination, *sources, immediate="", mask="11"):
    return Instruction(0, 0, 0, 0, "0x0", mask, opcode, immediate, list(sources), destination, launch=1)


@pytest.mark.parametrize(
    ("csr", "is_masked"),
    [(0xB00, True), (0xB1F, True), (0xB80, True), (0xB9F, True), (0xB20, False), (0xBA0, False), (0xCC0, False)],
)
def test_only_the_counters_among_csrs_are_masked(csr, is_masked):
    read = Masks("3.0").apply(synthetic("CSRRS", "x5={0x1, 0x2}", "x0={0x0, 0x0}", immediate=hex(csr)))
    assert (read.destination, read.sources) == ("x5={?, ?}" if is_masked else "x5={0x1, 0x2}", ["x0={0x0, 0x0}"])


@pytest.mark.parametrize(("generation", "kept"), [("2.x", "x9={0x0, 0x0}"), ("3.0", "x9={?, ?}")])
def test_only_3_0_masks_what_an_earlier_launch_left(generation, kept):
    masks, later = Masks(generation), synthetic("SW", "", "x2={0x0, 0x4}", "x9={0x0, 0x0}")
    masks.apply(synthetic("LUI", "x9={0x1000, 0x1000}"))
    later.launch = 2
    assert masks.apply(later).sources == ["x2={0x0, 0x4}", kept]


def test_a_mask_follows_its_lane_through_memory_until_it_is_overwritten():
    steps = [
        (synthetic("CSRRS", "x5={0x1, -}", immediate="0xb00", mask="10"), "x5={?, -}"),
        (synthetic("ADDI", "x6={0x2, 0x3}", "x5={0x1, 0x2}"), "x6={?, 0x3}"),
        (synthetic("SW", "", "x2={0x104, 0x204}", "x6={0x2, 0x3}", immediate="0xffc"), ""),
        (synthetic("LB", "x7={0x0, 0x0}", "x2={0x203, 0x103}", immediate="0x0"), "x7={0x0, ?}"),
        (synthetic("SW", "", "x2={0x100, 0x200}", "x0={0x0, 0x0}", immediate="0x0"), ""),
        (synthetic("LW", "x7={0x0, 0x0}", "x2={0x100, 0x100}", immediate="0x0"), "x7={0x0, 0x0}"),
        (synthetic("ADDI", "x8={0x0, 0x0}", "x7={0x0, 0x0}"), "x8={0x0, 0x0}"),
        (synthetic("SPLIT", "x9={0x1, 0x1}", "x8={0x0, 0x0}"), "x9={0x1, 0x1}"),
    ]
    masks = Masks("2.x")
    assert [masks.apply(step).destination for step, _ in steps] == [expected for _, expected in steps]
