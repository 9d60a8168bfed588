"""Recordings and labels on disk. docs/reference/files.md states the formats."""

from streamrec.files.csv_recordings import csv_header, csv_rows
from streamrec.files.dataframes import from_table, to_table
from streamrec.files.folders import find_recordings
from streamrec.files.formats import read_recording, write_recording
from streamrec.files.labels import read_labels, write_labels
from streamrec.files.loading import label_folder, load_examples
from streamrec.files.options import ReadOptions

__all__ = [
    "ReadOptions",
    "csv_header",
    "csv_rows",
    "find_recordings",
    "from_table",
    "label_folder",
    "load_examples",
    "read_labels",
    "read_recording",
    "to_table",
    "write_labels",
    "write_recording",
]
