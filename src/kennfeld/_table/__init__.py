"""Users' tables: read them, audit them, turn them into arrays, and write results back."""

from kennfeld._table.audit.review import Finding
from kennfeld._table.column import Column
from kennfeld._table.frames import as_table, like, read_table
from kennfeld._table.history import History, prepare
from kennfeld._table.inspection import Inspection, inspect
from kennfeld._table.schema import Encoded, Schema
from kennfeld._table.table import Table
from kennfeld._table.writer import beside, write_table

__all__ = [
    "Column",
    "Encoded",
    "Finding",
    "History",
    "Inspection",
    "Schema",
    "Table",
    "as_table",
    "beside",
    "inspect",
    "like",
    "prepare",
    "read_table",
    "write_table",
]
