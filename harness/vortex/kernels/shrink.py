"""Makes a failing kernel as small as it can be while it still fails.

Every candidate is a sound kernel too, so its failure is as real as the first.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from harness.vortex.kernels.assembly import PAIR_NUMBERS, THREAD_NUMBERS, Assembly
from harness.vortex.kernels.kernel import COLUMNS, FREE_REGISTERS, NAN_BOX, Body, Kernel, Part, Piece, Values, pieces_in
from harness.vortex.kernels.trial import Failure
from harness.vortex.logs.instruction import IDLE, Instruction, lanes, register

_MOST_TRIES = 500
_MOST_SECONDS = 300  # a failure that depends on timing shrinks slowly


def shrink(failure: Failure, failure_of: Callable[[Kernel], Failure | None]) -> Failure:
    """The failure of the smallest kernel that was found."""
    tried: set[str] = set()
    end = time.monotonic() + _MOST_SECONDS
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        size = _size(failure.kernel, Assembly(failure.kernel))
        for candidate in _candidates(failure):
            if len(tried) >= _MOST_TRIES or time.monotonic() > end:
                return failure
            assembly = Assembly(candidate)
            if _size(candidate, assembly) >= size or str(assembly) in tried:
                continue
            tried.add(str(assembly))
            found = failure_of(candidate)
            if found and _can_replace(found, failure):
                failure, has_shrunk = found, True
                break
    return failure


def _can_replace(new: Failure, old: Failure) -> bool:
    """A sure failure may be of another kind: a wrong jump that diverges in a long kernel crashes a short one."""
    if new.finding.kind == old.finding.kind:
        return True
    return not new.may_be_slow and new.finding.kind != "trace"


def _size(kernel: Kernel, assembly: Assembly) -> tuple[int, int, int]:
    """The instructions under test count most, since each one that is left may get the blame."""
    tested = [piece for piece in pieces_in(kernel.body) if piece.opcode]
    return len(tested), len(assembly.by_pc), len(str(assembly))


def _candidates(failure: Failure) -> Iterator[Kernel]:
    """Simpler kernels that may fail as well. Those that would save the most come first."""
    kernel = failure.kernel
    yield from _ends_at_the_divergence(failure)
    yield from _with_fewer_threads(failure)
    for body in _smaller_bodies(kernel.body):
        yield replace(kernel, body=body)
    yield from _with_simpler_values(kernel)
    yield from _with_fewer_registers(kernel)


def _ends_at_the_divergence(failure: Failure) -> Iterator[Kernel]:
    """Kernels of one warp with only the last pieces before the divergence, and the register values that these saw."""
    kernel, history = failure.kernel, failure.history
    by_pc = Assembly(kernel).by_pc
    pieces_of = [by_pc[int(one.pc, 16)].pieces if int(one.pc, 16) in by_pc else () for one in history]

    def starting_with(*body: Piece) -> Kernel:
        inside = [any(piece is body[0] for piece in pieces) for pieces in pieces_of]
        start = _start_after(kernel, history[: inside.index(True)] if any(inside) else history)
        return replace(kernel, start=start, body=body, has_all_warps=False)

    # A wrong jump or mask shows only in the instruction after it.
    for pieces in reversed(pieces_of[-2:]):
        for piece in reversed(pieces):
            yield starting_with(piece)
    outermost = [pieces[0] for pieces in pieces_of if pieces]
    if not outermost:
        return
    end = 1 + next(index for index, piece in enumerate(kernel.body) if piece is outermost[-1])
    for count in (2, 3, 4, 8, 16, 32, 64):
        yield starting_with(*kernel.body[max(0, end - count) : end])
    yield replace(kernel, body=kernel.body[:end])


def _start_after(kernel: Kernel, executed: Sequence[Instruction]) -> tuple[Values, ...]:
    """Start values that are what these instructions left in the registers of their warp."""
    registers = {start.register: list((start.values * COLUMNS)[:COLUMNS]) for start in kernel.start}
    for instruction in executed:
        values = registers.get(register(instruction.destination)) if instruction.destination else None
        if not values:
            continue
        box = NAN_BOX if _is_boxed(instruction, kernel) else 0
        written = lanes(instruction.destination)
        for column in range(COLUMNS):
            if (value := written[column % len(written)]) != IDLE:
                values[column] = box | int(value, 16)
    return tuple(Values(name, tuple(values)) for name, values in registers.items())


def _is_boxed(instruction: Instruction, kernel: Kernel) -> bool:
    """Whether its result is a single-precision value in a 64-bit register. Logs leave out the upper half of one."""
    if not kernel.isa.has("D") or not instruction.destination.startswith("f"):
        return False
    operation = kernel.isa.operations.get(instruction.opcode)
    return operation is not None and (operation.extension == "F" or operation.form.startswith("s "))


def _with_fewer_threads(failure: Failure) -> Iterator[Kernel]:
    """The kernel on one warp, and on one thread, which gets the values of each of the others in turn."""
    kernel = failure.kernel
    threads = failure.shape.get("num_threads", 1)
    settings = _settings_in(kernel)
    if kernel.has_all_warps:
        for first in range(0, COLUMNS, threads):
            rotated = {old: old.values[first:] + old.values[:first] for old in settings}
            yield replace(_with_values(kernel, rotated), has_all_warps=False)
        yield replace(kernel, spawns_half=False)
    if kernel.has_all_threads and not any(piece.needs_all_threads for piece in pieces_in(kernel.body)):
        for lane in range(min(threads, COLUMNS)):
            of_lane = {old: (old.values[lane % len(old.values)],) for old in settings}
            yield replace(_with_values(kernel, of_lane), has_all_threads=False)
    is_one_core = failure.shape.get("num_cores") == failure.shape.get("num_clusters") == 1
    if is_one_core and not kernel.has_all_warps and not kernel.has_all_threads:
        yield replace(kernel, has_own_memory=False)


def _smaller_bodies(body: Body) -> Iterator[Body]:
    """The body without a half, a quarter and so on, and then with one of its pieces made smaller."""
    count = len(body)
    while count:
        for first in range(0, len(body), count):
            yield body[:first] + body[first + count :]
        count //= 2
    for index, piece in enumerate(body):
        for pieces in _in_place_of(piece):
            yield body[:index] + pieces + body[index + 1 :]


def _in_place_of(piece: Piece) -> Iterator[Body]:
    yield from piece.bodies
    for plainer in piece.plainer:
        yield from ((plainer.with_body(body),) for body in piece.bodies or [()])
    for index, part in enumerate(piece.parts):
        if isinstance(part, tuple):
            for body in _smaller_bodies(part):
                yield (replace(piece, parts=(*piece.parts[:index], body, *piece.parts[index + 1 :])),)


def _with_simpler_values(kernel: Kernel) -> Iterator[Kernel]:
    """The kernel with values that take fewer instructions to set: small ones, or the same for all threads."""
    settings = _settings_in(kernel)
    varying = [old for old in settings if len(set(old.values)) > 1]
    yield _with_values(kernel, {old: THREAD_NUMBERS for old in varying if old.register.startswith("x")})
    for old in settings:
        simpler: list[tuple[int, ...]] = [(value,) for value in old.values[:4]]
        if old.register.startswith("x"):
            simpler[:0] = [(0,), (1,), THREAD_NUMBERS, PAIR_NUMBERS] if old in varying else [(0,), (1,)]
        for new in simpler:
            yield _with_values(kernel, {old: new})


def _with_fewer_registers(kernel: Kernel) -> Iterator[Kernel]:
    """The kernel with one register that needs a value replaced by another such register, or by x0."""
    results = {piece.result for piece in pieces_in(kernel.body)}
    names = sorted({values.register for values in _settings_in(kernel) if _is_free(values.register, kernel)})
    for old in names:
        others = [new for new in names if new != old and new[0] == old[0]]
        if old in FREE_REGISTERS and old not in results:
            others.insert(0, "x0")
        for new in others:
            yield replace(kernel, body=tuple(piece.renamed(old, new) for piece in kernel.body))


def _is_free(register: str, kernel: Kernel) -> bool:
    """Whether any value of another such register would do for it. With D, a float register is for one precision."""
    return register in FREE_REGISTERS or (register.startswith("f") and not kernel.isa.has("D"))


def _settings_in(kernel: Kernel) -> list[Values]:
    parts = (part for piece in pieces_in(kernel.body) for part in piece.parts)
    return [*kernel.needed_start(), *(part for part in parts if isinstance(part, Values))]


def _with_values(kernel: Kernel, new_values: Mapping[Values, tuple[int, ...]]) -> Kernel:
    def changed(old: Values) -> Values:
        return Values(old.register, new_values.get(old, old.values))

    def changed_body(body: Body) -> Body:
        return tuple(replace(piece, parts=tuple(map(changed_part, piece.parts))) for piece in body)

    def changed_part(part: Part) -> Part:
        if isinstance(part, str):
            return part
        return changed(part) if isinstance(part, Values) else changed_body(part)

    return replace(kernel, start=tuple(map(changed, kernel.start)), body=changed_body(kernel.body))
