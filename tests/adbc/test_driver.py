"""The ADBC driver, through Python's stock driver manager. SINTER_LIB names the library."""

import datetime
import decimal
import os
import tempfile
import unittest
from typing import Literal

import pyarrow
from adbc_driver_manager import dbapi

PETS = pyarrow.table({"name": ["Rex", None], "legs": [4, 2]})
Mode = Literal["create", "append", "create_append", "replace"]
LEGS_AFTER: dict[Mode, int] = {"create": 6, "append": 12, "create_append": 18, "replace": 6}


class DriverTest(unittest.TestCase):
    def setUp(self) -> None:
        warehouse = self.enterContext(tempfile.TemporaryDirectory())
        options = {"uri": warehouse, "sinter.threads": "2"}
        self.db = self.enterContext(dbapi.connect(driver=os.environ["SINTER_LIB"], db_kwargs=options, autocommit=True))
        self.cursor = self.enterContext(self.db.cursor())

    def rows(self, sql: str, parameters: object = None) -> object:
        self.cursor.execute(sql, parameters)
        return self.cursor.fetchall()

    def test_parameters_come_back(self) -> None:
        values = (1, "'; --", None, decimal.Decimal("1.50"), datetime.date(2024, 2, 29), [1, 2])
        self.assertEqual(self.rows("SELECT ?, ?, ?, ?, ?, ?", values), [values])
        self.assertEqual(self.rows("SELECT :b - :a", {"a": 1, "b": 5}), [(4,)])

    def test_a_command_runs_for_each_row(self) -> None:
        self.cursor.execute("CREATE TABLE t (n INT, s STRING)")
        self.cursor.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, None)])
        self.assertEqual(self.rows("SELECT * FROM t ORDER BY n"), [(1, "a"), (2, None)])

    def test_a_plain_insert_writes_all_its_rows_at_once(self) -> None:
        self.cursor.execute("CREATE TABLE t (n INT, s STRING, d INT DEFAULT 9)")
        with self.assertRaisesRegex(dbapi.Error, "CAST_OVERFLOW"):
            self.cursor.executemany("INSERT INTO t VALUES (?, 'x', 0)", [(1,), (2**40,)])
        self.cursor.executemany("INSERT INTO t (s, n) VALUES (?, ?)", [("a", 1), (None, 2)])
        self.cursor.executemany("INSERT INTO t VALUES (? + 1, 'b', DEFAULT)", [(2,), (3,)])
        expected = [(1, "a", 9), (2, None, 9), (3, "b", 9), (4, "b", 9)]
        self.assertEqual(self.rows("SELECT * FROM t ORDER BY n"), expected)

    def test_each_way_to_ingest(self) -> None:
        for name, temporary in [("stored", False), ("odd `name`", True)]:
            with self.assertRaisesRegex(dbapi.Error, "TABLE_OR_VIEW_NOT_FOUND"):
                self.cursor.adbc_ingest(name, PETS, mode="append", temporary=temporary)
            for mode, legs in LEGS_AFTER.items():
                self.assertEqual(self.cursor.adbc_ingest(name, PETS, mode=mode, temporary=temporary), 2)
                self.assertEqual(self.rows(f"SELECT sum(legs) FROM `{name.replace('`', '``')}`"), [(legs,)])
            with self.assertRaisesRegex(dbapi.Error, "ALREADY_EXISTS"):
                self.cursor.adbc_ingest(name, PETS, temporary=temporary)

    def test_the_catalog_is_listed(self) -> None:
        self.cursor.adbc_ingest("pets", PETS)
        self.cursor.execute("CREATE VIEW pet_names AS SELECT name FROM pets")
        self.cursor.execute("CREATE TEMPORARY VIEW other AS SELECT 1")
        [catalog] = self.db.adbc_get_objects(table_name_filter="pet%").read_all().to_pylist()
        [database] = catalog["catalog_db_schemas"]
        tables = [
            (table["table_name"], table["table_type"], [column["column_name"] for column in table["table_columns"]])
            for table in database["db_schema_tables"]
        ]
        self.assertEqual(tables, [("pet_names", "VIEW", ["name"]), ("pets", "TABLE", ["name", "legs"])])
        self.assertEqual(self.db.adbc_get_table_schema("pets"), PETS.schema)
        self.assertEqual(self.db.adbc_get_info()["vendor_name"], "Sinter")

    def test_a_cancel_reaches_only_its_own_statements(self) -> None:
        other = self.enterContext(self.enterContext(self.db.adbc_clone()).cursor())
        for cancel in [self.cursor.adbc_cancel, self.db.adbc_cancel]:
            self.cursor.execute("SELECT max(xxhash64(id)) FROM range(1000000000000)")
            other.execute("SELECT count(xxhash64(id)) FROM range(1000)")
            cancel()
            with self.assertRaisesRegex(Exception, "SPARK_JOB_CANCELLED"):
                self.cursor.fetchall()
            self.assertEqual(other.fetchall(), [(1000,)])
            self.assertEqual(self.rows("SELECT 1"), [(1,)])

    def test_the_connection_survives_errors(self) -> None:
        with self.assertRaisesRegex(dbapi.ProgrammingError, "PARSE_SYNTAX_ERROR"):
            self.rows("SELEC 1")
        with self.assertRaisesRegex(Exception, "DIVIDE_BY_ZERO"):
            self.rows("SELECT 1 / id FROM range(3)")
        self.assertEqual(self.rows("SELECT 1"), [(1,)])


if __name__ == "__main__":
    unittest.main()
