-- People and their departments as Parquet tables, for the Rust, C and C++ tests.
CREATE TABLE people USING parquet AS SELECT * FROM VALUES
  (34, 'F', 5200.0D, 1), (45, 'F', 6100.0D, 1), (51, 'M', 5900.0D, 1), (30, 'M', 9000.0D, 1),
  (38, 'F', NULL, 2), (62, 'M', 4100.0D, 2), (33, 'M', 3650.5D, 2), (NULL, 'F', 7000.0D, 2),
  (41, 'F', 8000.0D, NULL), (57, 'M', 8000.0D, 9)
AS t(age, gender, salary, dept_id);

CREATE TABLE departments USING parquet AS SELECT * FROM VALUES (1, 'Research'), (2, 'Sales'), (3, 'Legal') AS t(id, name);
