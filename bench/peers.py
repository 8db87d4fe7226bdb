"""Runs one job for `sinter-bench` on another engine. The job comes as JSON on stdin, and its result goes to stdout."""

import contextlib
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

Job = dict[str, Any]
# Runs a query to its end, and returns the rows as an Arrow table if the engine has a fast way to.
Run = Callable[[str], Any]


def quoted(path: object) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def portable(sql: str) -> str:
    """Spark's spelling of quoted names, intervals and a few aliases, as the other engines want it."""
    sql = sql.replace("`", '"')
    sql = re.sub(r"\binterval (\d+) (day|month|year)s?\b", r"interval '\1' \2", sql, flags=re.IGNORECASE)
    return re.sub(r"(?<=\))\s+(at|days|returns)\b", r' AS "\1"', sql, flags=re.IGNORECASE)


@contextlib.contextmanager
def duckdb_engine(job: Job) -> Iterator[Run]:
    import duckdb

    with duckdb.connect(config={"threads": job["threads"], "autoinstall_known_extensions": False}) as db:
        db.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        db.execute("SET parquet_metadata_cache = true")
        db.execute("SET enable_progress_bar = false")
        if job.get("memory"):
            db.execute(f"SET memory_limit = '{job['memory']}B'")
        for name, path in job["tables"].items():
            db.execute(f"CREATE {'TABLE' if job['cached'] else 'VIEW'} {name} AS FROM read_parquet({quoted(path)})")
            for column in pyarrow.parquet.read_schema(path) if job["cached"] else []:
                if pyarrow.types.is_dictionary(column.type):
                    values = f"SELECT DISTINCT {column.name} FROM {name} ORDER BY ALL"
                    db.execute(f"CREATE TYPE {name}_{column.name} AS ENUM ({values})")
                    db.execute(f"ALTER TABLE {name} ALTER {column.name} TYPE {name}_{column.name}")
        yield lambda sql: db.sql(sql).to_arrow_table()


@contextlib.contextmanager
def hyper_engine(job: Job) -> Iterator[Run]:
    from tableauhyperapi import Connection, CreateMode, HyperProcess, Telemetry

    with tempfile.TemporaryDirectory() as folder:
        parameters = {"log_config": "", "default_database_version": "4", "domain_socket_dir": folder}
        with (
            HyperProcess(Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters=parameters) as process,
            Connection(process.endpoint, Path(folder) / "bench.hyper", CreateMode.CREATE) as db,
        ):
            for name, path in job["tables"].items():
                if job["cached"]:
                    db.execute_command(f"CREATE TABLE {name} AS (SELECT * FROM external({quoted(path)}))")
                else:
                    db.execute_command(f"CREATE TEMP EXTERNAL TABLE {name} FOR {quoted(path)}")
            # Its rows are left unread, since reading them in Python would take longer than many a query.
            yield lambda sql: db.execute_command(re.sub(r"(?i)\bdouble(?=\))", "double precision", sql))


@contextlib.contextmanager
def polars_engine(job: Job) -> Iterator[Run]:
    import polars

    load = polars.read_parquet if job["cached"] else polars.scan_parquet
    db = polars.SQLContext({name: load(path) for name, path in job["tables"].items()})
    yield lambda sql: db.execute(sql).collect(engine="streaming").to_arrow()


@contextlib.contextmanager
def datafusion_engine(job: Job) -> Iterator[Run]:
    import datafusion

    db = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(job["threads"]))
    for name, path in job["tables"].items():
        frame = db.read_parquet(path)
        db.register_view(name, frame.cache() if job["cached"] else frame)
    yield lambda sql: db.sql(sql).to_arrow_table()


@contextlib.contextmanager
def spark_engine(job: Job) -> Iterator[Run]:
    """The plugin and plain Spark get the same settings: 3 GB in all, half of it off the heap."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": f"local[{job['threads']}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "1500m",
        "spark.memory.offHeap.enabled": "true",
        "spark.memory.offHeap.size": "1500m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if job["engine"] == "plugin":
        settings |= {"spark.jars": job["plugin_jar"], "spark.plugins": "dev.sinter.spark.SinterPlugin"}
    with SparkSession.builder.config(map=dict(settings)).getOrCreate() as db:
        for name, path in job["tables"].items():
            db.read.parquet(path).createOrReplaceTempView(name)
        yield lambda sql: db.sql(sql).toArrow()


ENGINES = {
    "duckdb": duckdb_engine,
    "hyper": hyper_engine,
    "polars": polars_engine,
    "datafusion": datafusion_engine,
    "spark": spark_engine,
    "plugin": spark_engine,
}


def text_of(value: object) -> str | None:
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def rows_of(table: Any) -> list[tuple[str | None, ...]]:
    columns = [column.to_pylist() for column in table.columns]
    return [tuple(map(text_of, row)) for row in zip(*columns, strict=True)]


def measure(run: Run, sql: str, job: Job) -> Job:
    seconds = []
    try:
        for _ in range(job["runs"]):
            start = time.perf_counter()
            table = run(sql)
            seconds.append(time.perf_counter() - start)
    except Exception as error:
        return {"error": str(error)}
    return {"seconds": seconds, "rows": rows_of(table) if job["with_rows"] else []}


def mebibytes(key: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0]) >> 10


def time_queries(job: Job) -> list[Job]:
    engine = ENGINES[job["engine"]]
    start = time.perf_counter()
    with engine(job) as run:
        report = f"Loaded in {time.perf_counter() - start:.1f} s"
        loaded = mebibytes("VmRSS")
        results = [measure(run, sql if engine is spark_engine else portable(sql), job) for sql in job["queries"]]
    # These two have processes of their own.
    if engine not in (hyper_engine, spark_engine):
        report += f", to {loaded} MiB of resident memory; its peak was {mebibytes('VmHWM')} MiB"
    print(report, file=sys.stderr)
    return results


def write_tables(job: Job) -> None:
    """One thread, so that a seed always gives the same rows. An ENUM is written as a dictionary."""
    with duckdb_engine({"threads": 1, "tables": {}}) as run:
        run("SELECT setseed(0.5)")
        for path, sql in job["write"].items():
            pyarrow.parquet.write_table(run(sql), path, row_group_size=1 << 20)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    json.dump((write_tables if "write" in job else time_queries)(job), sys.stdout)
