"""A difference as a table and as JSON, and the wording that its page shares with them."""

import math
import re
from collections.abc import Iterator, Sequence

from harness.core.text import as_time, counted
from harness.diff.difference import Difference, Judgement, Row, Side
from harness.diff.profile import Profile, Section
from harness.diff.shapes import NO_SHAPE
from harness.traces.kernel_names import kernel_names

HEADINGS = {
    Section.CASE: "Cases",
    Section.OPERATOR: "GPU time by operator",
    Section.KERNEL: "Kernels",
    Section.COPY: "Copies",
    Section.CALL: "Calls",
    Section.ALLOCATION: "Allocations",
    Section.MARKER: "Markers",
    Section.REGION: "Regions",
    Section.STATISTIC: "Statistics",
    Section.COUNTER: "Counters",
}
_COLUMNS = ("time", "verdict", "count", "total", "median (spread)", "name")
_LARGEST_ROWS = 10
_MOST_ROWS = 30
_MOST_NOTES = 6
_WIDEST_NAME = 60
_NAMESPACE = re.compile(r"\b\w+::")


def as_table(difference: Difference) -> str:
    lines = [f"before: {difference.before.source}", f"after:  {difference.after.source}", *overview(difference)]
    for section, rows in difference.sections().items():
        shown = worth_showing(rows, _LARGEST_ROWS, _MOST_ROWS)
        lines += ["", f"{HEADINGS[section]}: {totals(rows)}", *_aligned(shown)]
        if len(shown) < len(rows):
            lines.append(f"  and {len(rows) - len(shown)} more")
    return "\n".join([*lines, "", *remarks(difference), headline(difference)])


def worth_showing(rows: Sequence[Row], largest: int, most: int) -> list[Row]:
    """The rows that have gained or lost most time, and then those others that have really changed."""
    changed = [row for row in rows[largest:] if row.change or (row.notes and row.before.number and row.after.number)]
    return [*rows[:largest], *changed][:most]


def headline(difference: Difference) -> str:
    """How many rows have each judgement, such as `1 slower, 39 within the noise`."""
    counts = difference.judgements
    words = {Judgement.NOISE: "within the noise", Judgement.TOO_FEW: "with too few samples to tell"}
    return ", ".join(f"{counts[one]} {words.get(one, one)}" for one in Judgement if counts[one]) or "Nothing to compare"


def overview(difference: Difference) -> list[str]:
    before, after = difference.before, difference.after
    if not (before.busy or after.busy):
        return []
    return [f"GPU busy: {_both_times(before.busy, after.busy)}", f"GPU idle: {_both_times(before.idle, after.idle)}"]


def remarks(difference: Difference) -> list[str]:
    sides = difference.before, difference.after
    texts = list(dict.fromkeys(f"{side.source}: {remark}" for side in sides for remark in side.remarks))
    if any(side.simulated for side in sides):
        texts.append("The times of gpu-sim and of replays are no performance, and are not judged.")
    judgements = difference.judgements
    if judgements[Judgement.TOO_FEW] > judgements[Judgement.NOISE]:
        more = "--repeat 10" if difference.before.is_of_a_run else "ten launches or calls"
        texts.append(f"To tell a change from noise takes {more} on each side, and more if the change is small.")
    return texts


def totals(rows: Sequence[Row]) -> str:
    """The time of a section on each side, and how many of its rows are on both."""
    shared = sum(row.judgement not in (Judgement.NEW, Judgement.GONE) for row in rows)
    text = f"{shared} of {counted(len(rows), 'row')} on both sides"
    if rows[0].key.section in (Section.MARKER, Section.REGION):  # they nest, so their sum means nothing
        return text
    before, after = sum(row.before.total for row in rows), sum(row.after.total for row in rows)
    return f"{_both_times(before, after)}; {text}" if before or after else text


def name_of(row: Row, width: int = _WIDEST_NAME) -> str:
    """The row's case, name and shape. A kernel's name loses its namespaces and parameters."""
    name = row.key.name
    if row.key.section is Section.KERNEL:
        name = _NAMESPACE.sub("", kernel_names(name)[1]) or name
    if len(name) > width:
        name = name[: width - 3] + "..."
    text = ": ".join(filter(None, [row.key.case, name])).replace("\n", " ")
    return text if row.key.shape == NO_SHAPE else f"{text} ({row.key.shape})"


def verdict_of(row: Row) -> str:
    if row.change and math.isfinite(row.change):
        return f"{abs(row.change):.0%} {row.judgement}"
    return "" if row.judgement is Judgement.NOT_JUDGED else row.judgement


def signed_time(nanoseconds: int) -> str:
    return f"+{as_time(nanoseconds)}" if nanoseconds > 0 else as_time(nanoseconds)


def cells_of(side: Side) -> tuple[str, str, str]:
    """The count, the total, and the median with its spread."""
    if not side.number:
        return "-", "-", "-"
    typical = "-" if side.median is None else as_time(side.median)
    if side.spread is not None:
        typical += f" ({as_time(side.spread)})"
    return str(side.number), as_time(side.total) if side.total else "-", typical


def _both_times(before: int, after: int) -> str:
    percent = f", {after / before - 1:+.1%}" if before else ""
    return f"{as_time(before)} -> {as_time(after)} ({signed_time(after - before)}{percent})"


def _aligned(rows: Sequence[Row]) -> Iterator[str]:
    """A line for each row below the names of the columns, and one for each of its notes."""
    table = [list(_COLUMNS)]
    for row in rows:
        sides = [cells_of(side) for side in (row.before, row.after) if side.number] or [cells_of(row.after)]
        cells = [old if old == new else f"{old} -> {new}" for old, new in zip(sides[0], sides[-1], strict=True)]
        table.append([signed_time(row.time_lost), verdict_of(row), *cells, name_of(row)])
    widths = [max(len(line[column]) for line in table) for column in range(len(_COLUMNS) - 1)]
    for (*cells, name), notes in zip(table, [[], *(row.notes for row in rows)], strict=True):
        yield "  ".join(["", *map(str.rjust, cells, widths), name])
        indent = " " * (widths[0] + 4)
        yield from (indent + note for note in notes[:_MOST_NOTES])
        if len(notes) > _MOST_NOTES:
            yield f"{indent}and {len(notes) - _MOST_NOTES} more"


def as_json(difference: Difference) -> dict[str, object]:
    return {
        "before": _profile_as_json(difference.before),
        "after": _profile_as_json(difference.after),
        "verdicts": difference.judgements,
        "rows": [_row_as_json(row) for row in difference.rows],
    }


def _profile_as_json(profile: Profile) -> dict[str, object]:
    return {"source": profile.source, "busy_ns": profile.busy, "idle_ns": profile.idle, "remarks": profile.remarks}


def _row_as_json(row: Row) -> dict[str, object]:
    before, after = (
        {"count": side.number, "total_ns": side.total, "median_ns": side.median, "spread_ns": side.spread}
        for side in (row.before, row.after)
    )
    return {
        "kind": row.key.section,
        "case": row.key.case,
        "name": row.key.name,
        "shape": row.key.shape.in_words(),
        "before": before,
        "after": after,
        "time_lost_ns": row.time_lost,
        "verdict": row.judgement,
        "change": row.change if row.change and math.isfinite(row.change) else None,
        "notes": row.notes,
    }
