"""Runs one task of the `files` suite on another engine. The job comes as JSON on stdin; its result goes to stdout."""

import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

Job = dict[str, Any]
Task = Callable[[], list[tuple[Any, ...]]]


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def duckdb_task(job: Job) -> Task:
    import duckdb

    db = duckdb.connect(config={"threads": job["threads"], "autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    declared = ", ".join(f"{name}: '{kind}'" for name, kind in job["columns"])
    options = f", columns = {{{declared}}}" if declared else ""
    sql = f"WITH t AS (FROM read_{job['format']}({quoted(job['path'])}{options})) {job['query']}"
    if job["output"]:
        sql = f"COPY ({sql}) TO {quoted(job['output'])}"
    return lambda: db.execute(sql).fetchall()


def polars_task(job: Job) -> Task:
    import polars

    types = {"BIGINT": polars.Int64, "DOUBLE": polars.Float64, "DATE": polars.Date, "STRING": polars.String}
    schema = {name: types[kind] for name, kind in job["columns"]} or None
    scans = {
        "csv": lambda: polars.scan_csv(job["path"], schema=schema, try_parse_dates=schema is None),
        "json": lambda: polars.scan_ndjson(job["path"], schema=schema),
        "parquet": lambda: polars.scan_parquet(job["path"]),
    }

    def run() -> list[tuple[Any, ...]]:
        frame = polars.SQLContext(t=scans[job["format"]]()).execute(job["query"])
        if job["output"]:
            frame.sink_parquet(job["output"], compression="snappy")
            return []
        return list(frame.collect(engine="streaming").rows())

    return run


def measure(job: Job) -> Job:
    task, seconds = {"duckdb": duckdb_task, "polars": polars_task}[job["engine"]](job), []
    for _ in range(job["runs"]):
        start = time.perf_counter()
        rows = task()
        seconds.append(time.perf_counter() - start)
    texts = [[None if value is None else str(value) for value in row] for row in rows]
    return {"seconds": seconds, "rows": texts, "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


if __name__ == "__main__":
    json.dump(measure(json.load(sys.stdin)), sys.stdout)
