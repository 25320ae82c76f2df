"""Users' tables: read them, audit them, turn them into arrays, and write results back."""

from kennfeld._table.column import Column
from kennfeld._table.frames import as_table, like, read_table
from kennfeld._table.history import Finding, History, prepare
from kennfeld._table.schema import Encoded, Schema
from kennfeld._table.table import Table

__all__ = ["Column", "Encoded", "Finding", "History", "Schema", "Table", "as_table", "like", "prepare", "read_table"]
