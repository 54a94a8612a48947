"""CSV files give the same records after a spreadsheet has saved them, and a broken one is explained."""

import csv
import io
import re

import pytest
from msgspec.structs import replace

from harness.traces import open_trace
from harness.traces.record import BadTrace, Kind
from tests.support import DATA, shared

CASES = DATA / "cases/wrong_verdicts"
FILES = [
    *(DATA / f"rocprofv3/good/out_{name}.csv" for name in ("hsa_api_trace", "hsa_api_stats", "agent_info")),
    *sorted(CASES.glob("good*.csv")),
    *sorted(CASES.glob("zero*.csv")),
    *sorted(DATA.glob("cases/formats/*.csv")),
]


def saved(text, cell=str, header=str, tail=(), **dialect):
    names, *rows = filter(None, csv.reader(io.StringIO(text)))
    file = io.StringIO()
    writer = csv.writer(file, **dialect)
    writer.writerow([*(header(name) if name not in ("SQ_WAVES", "GRBM_COUNT") else name for name in names), *tail])
    writer.writerows([*map(cell, row), *tail] for row in rows)
    return file.getvalue()


CHANGES = {
    "bom and empty rows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,,,,\r\n\r\n",
    "semicolons": lambda text: saved(text, delimiter=";"),
    "decimal commas": lambda text: saved(text, lambda cell: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell), delimiter=";"),
    "tabs": lambda text: saved(text, delimiter="\t"),
    "lower case": lambda text: saved(text, header=str.lower),
    "upper case": lambda text: saved(text, header=str.upper),
    "sep": lambda text: f"sep=,\n{text}",
    "title": lambda text: f"Run 3, MI300,,,\n\n{text}",
    "cr": lambda text: saved(text, lineterminator="\r"),
    "floats": lambda text: saved(text, lambda cell: f"{cell}.0" if cell.isdecimal() else cell),
    "trailing separator": lambda text: saved(text, tail=[""]),
    "trailing separator in rows": lambda text: re.sub(r"(?<=\n)(.+)", r"\1,", text),
    "all": lambda text: (
        "sep=;\rKernels\r" + saved(text, header=str.upper, tail=[""], delimiter=";", lineterminator="\r")
    ),
}


def read(tmp_path, text):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    reader = open_trace(tmp_path / "saved.csv")
    return reader.format, [replace(record, line=0) for record in reader], reader.warnings


@pytest.mark.parametrize("change", CHANGES)
def test_a_spreadsheet_changes_no_record(tmp_path, change):
    for file in FILES:
        clean = read(tmp_path, file.read_text())
        assert clean[1] and read(tmp_path, CHANGES[change](file.read_text())) == clean, file


def test_spaces_after_commas_and_no_last_line_break(tmp_path):
    text = FILES[0].read_text()
    assert read(tmp_path, text.replace(",", ", ").rstrip()) == read(tmp_path, text)


def test_lines_keep_their_numbers_after_a_title(tmp_path):
    text = (CASES / "good_kernel_trace.csv").read_text().replace(",2000,", ",x,")
    with pytest.raises(BadTrace, match=r"saved.csv:5: .*Start_Timestamp is not a whole number"):
        read(tmp_path, f"sep=,\nKernels\n{text}".replace("\n", "\r"))


def test_lost_digits_are_named(tmp_path):
    with pytest.raises(BadTrace, match=r":3: .*Start_Timestamp has lost digits.*3.27E\+12"):
        read(tmp_path, (CASES / "good_kernel_trace.csv").read_text().replace(",2000,", ",3.27E+12,"))
    _, _, warnings = read(tmp_path, (CASES / "zero_counter_collection.csv").read_text().replace("0.000000", "3.27E+12"))
    assert [("Counter_Value has lost digits" in warning) for warning in warnings] == [True]


@pytest.mark.parametrize("number", ["1e+06", "1E+06", "1.000000e+06"])
def test_a_whole_number_may_have_an_exponent(tmp_path, number):
    text = (CASES / "zero_counter_collection.csv").read_text().replace("0.000000", number).replace("1024", number)
    _, (kernel, counter, *_), warnings = read(tmp_path, text)
    assert (kernel.fields["grid"], counter.value, warnings) == (10**6, 10**6, [])


@pytest.mark.parametrize(
    ("file", "column", "title"),
    [
        (FILES[0], "Function", "rocprofv3's trace of calls"),
        (FILES[0], "Thread_Id", "rocprofv3's trace of calls"),
        (FILES[0], "Start_Timestamp", "rocprofv3's trace of calls"),
        (FILES[1], "Calls", "a profiler's statistics"),
        (CASES / "good_kernel_trace.csv", "Kernel_Name", "rocprofv3's trace of kernels"),
        (CASES / "good_kernel_trace.csv", "Kind", "rocprofv3's trace of kernels"),
        (CASES / "zero_counter_collection.csv", "Counter_Value", "rocprofv3's counter collection"),
        (DATA / "cases/formats/rocprof.csv", "KernelName", "rocprof's list of kernels"),
        (DATA / "cases/formats/pmc_perf.csv", "Kernel_Name", "rocprof-compute's pmc_perf.csv"),
    ],
)
def test_a_missing_column_is_named(tmp_path, file, column, title):
    rows = list(csv.reader(io.StringIO(file.read_text())))
    at = rows[0].index(column)
    text = io.StringIO()
    csv.writer(text).writerows(row[:at] + row[at + 1 :] for row in rows)
    with pytest.raises(BadTrace, match=f"looks like {title}, but has no column {column}$"):
        read(tmp_path, text.getvalue())


def test_a_foreign_table_resembles_nothing(tmp_path):
    with pytest.raises(BadTrace, match="must start with the header"):
        read(tmp_path, "Name,Age,City\nAda,36,London\n")


def test_a_row_of_too_many_lines_names_the_limit(tmp_path):
    text = (CASES / "good_kernel_trace.csv").read_text()
    assert read(tmp_path, text.replace("fill", "f" + "\ni" * 48))[1][0].name.count("\n") == 48
    with pytest.raises(BadTrace, match="50 lines, which is the limit"):
        read(tmp_path, text.replace("fill", "f" + "\ni" * 52))


def summary(name):
    return [(record.kind, record.name, record.id) for record in open_trace(DATA / "cases/formats" / name)]


def test_rocprofv2():
    assert summary("hip_api_trace_77.csv") == [("hip", "hipMemcpy", 1), ("hip", "hipLaunchKernel", 2)]
    assert summary("hcc_ops_trace_77.csv") == [("copy", "CopyHostToDevice", 1), ("kernel", "fill(int*)", 2)]
    assert [name for _, name, _ in summary("roctx_trace_77.csv")] == ["solve", "(end of a range)"]
    assert summary("results_77.csv") == [("kernel", "fill(int*) (.kd)", None), ("counter", "SQ_WAVES", None)]


def test_pc_samples():
    assert summary("77_pc_sampling_host_trap.csv") == [("sample", "s_waitcnt vmcnt(0)", 2), ("sample", "s_endpgm", 2)]


def test_rocprof_compute_has_every_dispatch_and_counter():
    file = shared("corpus/rocprof-compute/mi200/pmc_perf.csv")
    rows, records = list(csv.DictReader(io.StringIO(file.read_text()))), list(open_trace(file))
    kernels = [record for record in records if record.kind is Kind.KERNEL]
    assert [(one.name, one.fields["grid"]) for one in kernels] == [(row["Kernel_Name"], 1048576) for row in rows]
    assert [one.value for one in records if one.name == "SQ_WAVES"] == [float(row["SQ_WAVES"]) for row in rows]
    counters = {column for column in rows[0] if re.match(r"SQ|TC|TA_|TD_|CP|SPI|GRBM", column)}
    assert {record.name for record in records if record.kind is Kind.COUNTER} == counters


def test_rocprofv2s_process_is_in_the_files_name():
    assert {record.pid for record in open_trace(DATA / "cases/formats/hip_api_trace_77.csv")} == {"77"}


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("wrong_verdicts/zero_counter_collection.csv", "0.000000", "n/a", ":2: .* Counter_Value is not a number: n/a"),
        ("formats/rocprof.csv", ",16,", ",n/a,", ":2: .* SQ_WAVES is not a number: n/a"),
        ("formats/rocprof.csv", "\n0,", "\nTotal,", ":2: .* Index is not a whole number"),
    ],
)
def test_a_cell_that_is_no_number_is_named(tmp_path, file, old, new, words):
    (tmp_path / "a.csv").write_text((DATA / "cases" / file).read_text().replace(old, new, 1))
    with pytest.raises(BadTrace, match=words):
        list(open_trace(tmp_path / "a.csv"))
