use std::path::Path;

use sinter_core::{DataType, Result, Scalar};
use sinter_storage::{Destination, SaveMode, write};

use crate::support::*;

fn pairs(rows: &[(i64, &str)]) -> Rows {
    rows.iter().map(|(id, key)| vec![Scalar::Int(*id), Scalar::Bytes(key.as_bytes().into())]).collect()
}

fn save(path: &Path, rows: &[(i64, &str)], destination: Destination) -> Result<()> {
    let (format, path, partition_by) = ("parquet".into(), path.display().to_string(), vec!["c1".into()]);
    let table = in_memory(&schema(&[DataType::Long, DataType::String]), &pairs(rows));
    write((&*table).into(), &Destination { format, path, partition_by, ..destination }, &context())
}

#[track_caller]
fn assert_holds(path: &Path, rows: &[(i64, &str)]) {
    let mut found = read(&open("parquet", path, &[], None).unwrap()).unwrap();
    found.sort_by_key(|row| row[0].datum().int());
    assert_rows(&found, &pairs(rows));
}

#[test]
fn every_type_comes_back() {
    let (schema, folder) = (schema(&[flat_types(), nested_types()].concat()), tempfile::tempdir().unwrap());
    for (index, (count, distinct, nulls)) in
        [(0, 1, 0), (70, 1, 100), (9000, 50, 0), (9000, 1 << 20, 10)].into_iter().enumerate()
    {
        let (rows, path) = (Random(6).rows(&schema, count, distinct, nulls), folder.path().join(index.to_string()));
        let destination =
            Destination { format: "parquet".into(), path: path.display().to_string(), ..Destination::default() };
        write((&*in_memory(&schema, &rows)).into(), &destination, &context()).unwrap();
        let table = open("parquet", &path, &[], None).unwrap();
        assert_eq!(table.schema(), &schema);
        assert_rows(&read(&table).unwrap(), &rows);
    }
}

#[test]
fn save_modes_keep_what_they_should() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mode) = (&folder.path().join("table"), |mode| Destination { mode, ..Destination::default() });
    save(path, &[(1, "a"), (2, "b")], mode(SaveMode::ErrorIfExists)).unwrap();
    assert_eq!(save(path, &[(9, "a")], mode(SaveMode::ErrorIfExists)).unwrap_err().condition(), "PATH_ALREADY_EXISTS");
    save(path, &[(9, "a")], mode(SaveMode::Ignore)).unwrap();
    save(path, &[(3, "b"), (4, "c")], mode(SaveMode::Append)).unwrap();
    assert_holds(path, &[(1, "a"), (2, "b"), (3, "b"), (4, "c")]);
    let options = [("partitionOverwriteMode", "dynamic")].into_iter().collect();
    save(path, &[(5, "b")], Destination { options, ..mode(SaveMode::Overwrite) }).unwrap();
    assert_holds(path, &[(1, "a"), (4, "c"), (5, "b")]);
    let overwrite_only = vec![("c1".into(), Scalar::Bytes(b"c"[..].into()))];
    save(path, &[], Destination { overwrite_only, ..mode(SaveMode::Overwrite) }).unwrap();
    assert_holds(path, &[(1, "a"), (5, "b")]);
    save(path, &[(6, "z")], mode(SaveMode::Overwrite)).unwrap();
    assert_holds(path, &[(6, "z")]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn no_partition_value_leaves_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let (path, rows) =
        (folder.path().join("table"), [(1, "../../up"), (2, ".."), (3, "50%41"), (4, "a=b\n\0"), (5, "é *")]);
    save(&path, &rows, Destination::default()).unwrap();
    assert_holds(&path, &rows);
    assert_eq!((folder.path().read_dir().unwrap().count(), path.read_dir().unwrap().count()), (1, rows.len() + 1));
}
