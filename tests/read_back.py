"""Checks that Apache Spark and pyarrow read every type that Sinter writes, with the values that Spark computes itself.

Usage: python tests/read_back.py target/release/sinter    (with pyspark and pyarrow installed)
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
from pyspark.sql import DataFrame, SparkSession

ZONE = "America/Los_Angeles"
# Values at the edges of each type, and then one that varies with `id`.
FLAT = {
    "BOOLEAN": ["true", "id % 3 = 0"],
    "TINYINT": ["-128", "127", "id % 100"],
    "SMALLINT": ["-32768", "32767", "id"],
    "INT": ["-2147483648", "2147483647", "id * 7919"],
    "BIGINT": ["'-9223372036854775808'", "9223372036854775807", "xxhash64(id)"],
    "FLOAT": ["'NaN'", "'-Infinity'", "'1.4E-45'", "id / 7"],
    "DOUBLE": ["'NaN'", "'Infinity'", "'-0.0'", "'4.9E-324'", "id / 7"],
    "DECIMAL(1, 0)": ["-9", "id % 10"],
    "DECIMAL(9, 2)": ["-9999999.99", "id * 0.01"],
    "DECIMAL(18, 18)": ["-0.999999999999999999", "id * 0.000001"],
    "DECIMAL(38, 10)": ["-9999999999999999999999999999.9999999999", "id * 1.0000000001"],
    "STRING": ["'é \"😀\", \\\\ ;'", "repeat('long', 500)", "id"],
    "BINARY": ["X'00FF'", "string(id % 50)"],
    "DATE": ["'0001-01-01'", "'1582-10-10'", "'9999-12-31'", "date_from_unix_date(int(id))"],
    "TIMESTAMP": ["'1900-01-01 00:00:00'", "'1969-12-31 15:59:59.999'", "timestamp_millis(id * 987654321)"],
    "TIMESTAMP_NTZ": ["'0001-01-01 00:00:00'", "'2024-03-10 02:30:00'", "timestamp_millis(id * 987654321)"],
    "INTERVAL YEAR TO MONTH": ["INTERVAL '-9999-11' YEAR TO MONTH", "make_ym_interval(0, int(id))"],
    "INTERVAL DAY TO SECOND": ["INTERVAL '-99 23:59:59.999999' DAY TO SECOND", "make_dt_interval(0, int(id))"],
}
# Text files keep only milliseconds.
EXACT = ["timestamp_micros(id * 987654321987 - 60000000000000000) AS ancient", "'' AS empty"]
CODECS = ["none", "snappy", "gzip", "lz4", "zstd"]


def query(file_format: str) -> str:
    columns = ["id"]
    names: list[str] = []
    for kind, values in FLAT.items():
        if kind != "BINARY" or file_format != "csv":
            *edges, usual = (f"CAST({value} AS {kind})" for value in ["NULL", *values])
            cases = " ".join(f"WHEN {number} THEN {edge}" for number, edge in enumerate(edges))
            names.append(f"c{len(names)}")
            columns.append(f"CASE id % 11 {cases} ELSE {usual} END AS {names[-1]}")
    extra = [] if file_format in ("csv", "json") else EXACT
    if file_format != "csv":
        extra = extra + [f"if(id % 5 = 0, NULL, struct({', '.join(names)})) AS record"]
        extra += [f"slice(array({name}, NULL, {name}), 1, int(id % 4)) AS list_{name}" for name in names]
        extra += ["if(id % 7 = 0, NULL, map('k', array(named_struct('a', c3, 'b', map('x', c11))))) AS deep"]
    return f"SELECT {', '.join(['*', *extra])} FROM (SELECT {', '.join(columns)} FROM range(3000))"


def texts(frame: DataFrame) -> list[Any]:
    casts = (f"hex({name})" if kind == "binary" else f"string({name})" for name, kind in frame.dtypes)
    return list(frame.orderBy("id").selectExpr(*casts).collect())


def differ(ours: Any, theirs: Any) -> bool:
    """Compares the values' texts, in which NaN equals itself."""
    return repr(ours.cast(theirs.type).to_pylist()) != repr(theirs.to_pylist())


def main(sinter: str, folder: Path) -> bool:
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[1]").config(map=dict(quiet)).getOrCreate()
    spark.conf.set("spark.sql.session.timeZone", ZONE)
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    passed = True
    files = {"parquet": CODECS, "arrow": ["none", "zstd"], "csv": ["none", "gzip"], "json": ["none", "bzip2"]}
    for file_format, codecs in files.items():
        expected = spark.sql(query(file_format))
        expected_texts = texts(expected) if file_format != "arrow" else []
        # Spark gives pyarrow no months, and files hold intervals as integers.
        exported = [field.name for field in expected.schema if "interval" not in field.dataType.simpleString()]
        expected_arrow = expected.select(exported).toArrow() if file_format in ("parquet", "arrow") else None
        for codec in codecs:
            path, wrong = folder / f"{file_format}-{codec}", []
            write = f"INSERT OVERWRITE DIRECTORY '{path}' USING {file_format} OPTIONS (compression '{codec}')"
            script = f"SET TIME ZONE '{ZONE}'; {write} {query(file_format)}"
            subprocess.run([sinter, "-e", script], check=True, stdout=subprocess.DEVNULL)
            if file_format != "arrow":
                reader = spark.read if file_format == "parquet" else spark.read.schema(expected.schema)
                found = reader.load(str(path), format=file_format, mode="FAILFAST")
                wrong += ["types in Spark"] * (found.dtypes != expected.dtypes)
                columns = (zip(*rows, strict=True) for rows in (texts(found), expected_texts))
                for name, ours, theirs in zip(found.columns, *columns, strict=True):
                    wrong += [f"{name} in Spark: {a} for {b}" for a, b in zip(ours, theirs, strict=True) if a != b][:1]
            if expected_arrow is not None:
                file = next(path.glob("part-*"))
                is_ipc = file_format == "arrow"
                table = pyarrow.ipc.open_file(file).read_all() if is_ipc else pyarrow.parquet.read_table(file)
                table.validate(full=True)
                wrong += [f"{name} in pyarrow" for name in exported if differ(table[name], expected_arrow[name])]
            print(f"{file_format}, {codec}: {'; '.join(wrong) or 'equal'}")
            passed &= not wrong
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(sys.argv[1], Path(scratch)))
