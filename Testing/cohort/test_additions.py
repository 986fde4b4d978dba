import csv
import unicodedata
from dataclasses import replace

import pytest

from LiverACMLib import InputError
from LiverACMLib.cohort.listing import Entry
from LiverACMLib.cohort.records import Row
from LiverACMLib.cohort.tables import write_overviews

ROWS = [
    Row(1, "007", "1.2", "ok", 1500.5, confidence=0.9, labels="007/series-1.labels.nii.gz"),
    Row(2, "007", "1.3", "ok", 1400.5, confidence=0.9, labels="007/series-2.labels.nii.gz"),
    Row(3, "=Röe.nii", reasons="It cannot be read; copy it again."),
]
NOTES = ['two\nlines; "quoted", too', "-1,5", "=A1"]


def write(rows, out):
    write_overviews([Entry(row) for row in rows], out)


def read(out):
    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def save(out, table, encoding="utf-8", **dialect):
    with (out / "results.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(table)


@pytest.fixture
def table(tmp_path):
    write(ROWS, tmp_path)
    return [[*row, note] for row, note in zip(read(tmp_path), ["note", *NOTES], strict=True)]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: [table[0], *table[:0:-1]],
        lambda table: [row[::-1] for row in table],
        lambda table: [[*row, ""] for row in [*table[:2], [], ["  "], *table[2:], [""] * 4]],
        lambda table: [[{"007": "7", "1.2": "1,2", "'=Röe.nii": "=Röe.nii"}.get(c, c) for c in row] for row in table],
        lambda table: [[*(f" {name.upper()}" for name in table[0][:-1]), "note"], *table[1:]],
        lambda table: [[*row[1:3], row[-1]] for row in table],
        lambda table: [[unicodedata.normalize("NFD", cell) for cell in row] for row in table],
    ],
    ids=["as it is", "sorted", "columns moved", "empty cells", "retyped", "headings", "columns deleted", "accents"],
)
def test_cells_stay_with_their_scan_however_the_table_was_saved(tmp_path, table, change, delimiter):
    save(tmp_path, change(table), delimiter=delimiter)
    write(ROWS, tmp_path)
    assert read(tmp_path) == table


def test_a_title_a_total_and_cells_without_a_heading_are_kept(tmp_path, table):
    table = [
        ["My cohort"],
        [*table[0], ""],
        *([*row, "more"] for row in table[1:]),
        ["", "Total", *[""] * (len(table[0]) - 1)],
    ]
    save(tmp_path, [table[0], table[1][:-1], *table[2:]])
    write(ROWS, tmp_path)
    assert read(tmp_path) == table


def test_a_users_spleen_column_is_not_taken_for_the_batchs(tmp_path, table):
    table[0][-1] = "spleen_ml"
    save(tmp_path, table)
    write(ROWS, tmp_path)
    assert read(tmp_path) == table
    with_organs = [replace(row, others_ml={"spleen": 200.0}, model="bundled organ model") for row in ROWS]
    for _ in range(2):
        write(with_organs, tmp_path)
        assert [[row[10], row[-1]] for row in read(tmp_path)] == [["spleen_ml", "spleen_ml (added)"]] + [
            ["200.0", note] for note in NOTES
        ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("input,note\na,Röe".encode("cp1252"), "not UTF-8"),
        (b"scan,note\na,b", "no row of headings"),
        (b"input,status,status\na,ok,mine", "two columns"),
        (b'input,note\na,"open\nb,c', "unexpected end"),
    ],
)
def test_a_table_that_cannot_be_understood_is_left_alone(tmp_path, content, cause):
    (tmp_path / "results.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        write(ROWS, tmp_path)
    assert (tmp_path / "results.csv").read_bytes() == content
