"""Usage: validate.py TABLE SAMPLES. Stands for a validator that a project has already."""

import csv
import sys
from pathlib import Path

table, samples = Path(sys.argv[1]), int(sys.argv[2])
total = sum(int(count) for _, count in csv.reader(table.read_text().splitlines()))
if total != samples:
    sys.exit(f"{table.name} holds {total} samples, not {samples}")
print("all samples are there")
