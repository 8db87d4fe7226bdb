"""Sinter's library, given its path, or else DuckDB, through ADBC, as bench/src/interfaces/driver.rs asks."""

import sys
import time
from typing import Any

import adbc_driver_duckdb.dbapi
import pyarrow
import pyarrow.compute
from adbc_driver_manager import dbapi


def digest(array: Any) -> int:
    kind = array.type
    if pyarrow.types.is_struct(kind):
        return sum(map(digest, array.flatten()))
    if pyarrow.types.is_nested(kind):
        return digest(array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()])
    if pyarrow.types.is_string(kind):
        array = pyarrow.compute.binary_length(array)
    elif pyarrow.types.is_date(kind):
        array = array.cast("int32")
    return int(pyarrow.compute.sum(array.cast("int64", safe=False)).as_py() or 0)


def serve(cursor: Any) -> None:
    for line in sys.stdin:
        action, sql = line.rstrip("\n").split("\t")
        start = time.perf_counter()
        cursor.execute(sql)
        table = cursor.fetch_arrow_table()
        if action == "insert":
            start = time.perf_counter()
            cursor.adbc_ingest("copied", table, mode="append")
        millis = 1e3 * (time.perf_counter() - start)
        checksum = sum(digest(column.combine_chunks()) for column in table.columns) if sql.startswith("SELECT") else 0
        print(millis, table.num_rows, checksum % 2**63, sep="\t", flush=True)
        del table


if __name__ == "__main__":
    if sys.argv[1:]:
        connection = dbapi.connect(driver=sys.argv[1], autocommit=True)
    else:
        connection = adbc_driver_duckdb.dbapi.connect()
        connection.adbc_connection.set_autocommit(True)
    with connection, connection.cursor() as cursor:
        serve(cursor)
