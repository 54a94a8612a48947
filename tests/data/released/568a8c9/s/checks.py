from harness.api import Record


def two_copies(records: list[Record]):
    copies = [record for record in records if record.domain == "copy"]
    assert len(copies) == 2
    for record in records:
        assert isinstance(record, Record) and record.name and isinstance(record.category, str)
        assert record.start < record.end and record.depth >= 0 and record.count == 1
        assert record.file.name == "stdout.log" and record.line > 0
        assert record.fields["duration"] == record.end - record.start
        assert bool(record.thread) == (record.domain == "hsa")
    yield from (f"line {record.line} is slow" for record in copies if record.fields["duration"] > 10**9)
