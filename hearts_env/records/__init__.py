"""Records of hands and games. docs/records.md gives the formats."""

from hearts_env.records.arrays import to_arrays
from hearts_env.records.openspiel import from_openspiel, to_openspiel
from hearts_env.records.record import HandRecord, Record
from hearts_env.records.streams import read_records, record_writer

__all__ = ["HandRecord", "Record", "from_openspiel", "read_records", "record_writer", "to_arrays", "to_openspiel"]
