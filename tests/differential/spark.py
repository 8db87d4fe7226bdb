"""Runs each line of standard input in Apache Spark. Prints an error, or else a count and so many lines."""

import logging
import re
import sys
import tempfile

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.driver.memory": "1500m",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    # Tables are small, so that compiling and scheduling would take most of the time.
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def answer(spark: SparkSession, statement: str) -> list[str]:
    """The columns' types, and then each row, with tabs between the values."""
    frame = spark.sql(statement)
    if not statement.startswith(("SELECT", "WITH")):
        return []
    rows = frame.selectExpr(*(f"CAST({name} AS STRING)" for name in frame.columns)).collect()
    lines = ["\t".join("NULL" if text is None else text.replace("null", "NULL") for text in row) for row in rows]
    return ["\t".join(field.dataType.simpleString() for field in frame.schema), *lines]


def main() -> None:
    logging.disable(logging.ERROR)
    with tempfile.TemporaryDirectory() as warehouse:
        builder = SparkSession.builder.master("local[1]").config("spark.sql.warehouse.dir", warehouse)
        spark = builder.config(map=dict(SETTINGS)).getOrCreate()
        spark.sparkContext.setLogLevel("OFF")
        for statement in sys.stdin:
            try:
                lines = answer(spark, statement)
                print(len(lines), *lines, sep="\n", flush=True)
            except Exception as error:
                print(re.sub(r"\s+", " ", str(error))[:400], flush=True)
        spark.stop()


if __name__ == "__main__":
    main()
