"""Write small files, and read them as an import would."""

import csv
import gzip
import io
import json

from advice_ledger.batches import ColumnBatch
from advice_ledger.files.importing.inputs import find_files, open_inputs
from advice_ledger.files.importing.mapping import load_mapping

HEADER = "id,subject_id,check_key,observed_at,state"


def write(path, content, encoding="utf-8"):
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_workbook(path, sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_rows(path, rows):
    """Save dicts with the same keys in the format that the path's suffix names."""
    if path.suffix == ".xlsx":
        return write_workbook(path, {"Sheet1": [list(rows[0]), *(list(row.values()) for row in rows)]})
    if path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        return path
    writers = {
        ".csv": as_csv,
        ".tsv": lambda each: as_csv(each, delimiter="\t"),
        ".gz": lambda each: gzip.compress(as_csv(each).encode()),
        ".json": lambda each: json.dumps(each, indent=1),
        ".jsonl": as_json_lines,
    }
    return write(path, writers[path.suffix](rows))


class Read:
    """Everything that a reading gives. Each row is a dict of the fields that have a value."""

    def __init__(self, reading):
        self.by_kind, self.problems = {}, []
        for part in reading.parts():
            if not isinstance(part, ColumnBatch):
                self.problems += part
                continue
            for values in zip(*part.columns.values(), strict=True):
                row = {
                    name: value for name, value in zip(part.columns, values, strict=True) if value is not None
                }
                self.by_kind.setdefault(part.kind, []).append(row)
        self.warnings = reading.warnings

    @property
    def rows(self):
        assert not self.problems, self.problems[0]
        return [row for rows in self.by_kind.values() for row in rows]

    def column(self, name):
        return [row.get(name) for row in self.rows]


def read(path, **mapping):
    checked = load_mapping(mapping)
    with open_inputs(find_files([path], checked.kind), checked) as reading:
        return Read(reading)
