"""Reads a JSON list of SQL statements, runs them on one local Spark session, and prints a JSON list of their results."""

import datetime
import decimal
import json
import math
import os
import sys
import tempfile
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import Row, SparkSession
from pyspark.sql.types import VariantVal


def convert_value(value: Any) -> Any:
    """Return value in the form that it has in Quiver's JSON."""
    if isinstance(value, VariantVal):
        return convert_value(value.toPython())
    if isinstance(value, Row):
        return {key: convert_value(item) for key, item in value.asDict().items()}
    if isinstance(value, list):
        return [convert_value(item) for item in value]
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="seconds" if value.second else "minutes")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def run_statement(spark: SparkSession, sql: str) -> dict[str, Any]:
    try:
        result = spark.sql(sql)
        return {"columns": result.columns, "rows": [[convert_value(value) for value in row] for row in result.collect()]}
    except (PySparkException, Py4JJavaError) as error:
        return {"error": "\n".join(line for line in str(error).splitlines() if not line.startswith("\tat "))}


def main() -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    with tempfile.TemporaryDirectory() as warehouse_directory:
        settings: dict[str, Any] = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # Compiles less, which suits tiny tables.
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.session.timeZone": "America/Los_Angeles",  # No result may depend on it.
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": warehouse_directory,
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
            json.dump([run_statement(spark, sql) for sql in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    main()
