"""Runs each line of standard input in Apache Spark. Prints an error, or else a count and so many lines."""

import logging
import re
import sys
import tempfile
from decimal import Decimal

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


def shown(text: str | None, type_name: str) -> str:
    """What `show` prints for a value that was cast to `text`."""
    if text is None:
        return "NULL"
    if type_name.startswith("decimal"):
        return f"{Decimal(text):f}"
    return text if type_name == "string" else re.sub(r"(?<=[\[{ ])null(?=[,\]}])", "NULL", text)


def answer(spark: SparkSession, statement: str) -> list[str]:
    """The columns' types, and then each row, with tabs between the values."""
    frame = spark.sql(statement)
    if not statement.startswith(("SELECT", "WITH")):
        return []
    rows = frame.selectExpr(*(f"CAST({name} AS STRING)" for name in frame.columns)).collect()
    types = [field.dataType.simpleString() for field in frame.schema]
    return ["\t".join(types), *("\t".join(map(shown, row, types)) for row in rows)]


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
