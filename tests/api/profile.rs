//! The page that `sinter.profile` asks for.

use std::fs;

use sinter::streaming::Trigger;
use sinter::{Session, Settings};

fn page_of(work: impl FnOnce(&Session)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (path, session) = (folder.path().join("profile.html"), Session::with_settings(Settings::default()));
    session.set("sinter.profile", path.to_str().unwrap()).unwrap();
    work(&session);
    session.reset(Some("sinter.profile")).unwrap();
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_query_shows_its_stages_rows_and_code() {
    let sql = "SELECT a.id % 7, count(*) FROM range(5000) a JOIN range(1234) b ON a.id = b.id GROUP BY 1";
    let page = page_of(|session| assert_eq!(session.sql(sql).unwrap().collect().unwrap().len(), 7));
    for part in ["FROM range(5000)", "<b>1,234 rows</b>", "<b>7 rows</b>", "reads stage 1", "id=code-1-1", "1 task in"]
    {
        assert!(page.contains(part), "no {part} in {page}");
    }
}

#[test]
fn users_text_stays_text() {
    let sql = "SELECT id AS `</code><script>`, '</pre><script>' || id FROM range(3) WHERE string(id) <> '\"><script>'";
    let page = page_of(|session| drop(session.sql(sql).unwrap().collect().unwrap()));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn an_rdd_job_has_a_stage_on_each_side_of_its_shuffle() {
    let page = page_of(|session| {
        let pairs = session.context().parallelize(vec![1, 2, 1], 3).map(|key| (key, 1));
        assert_eq!(pairs.reduce_by_key(|a, b| a + b).count().unwrap(), 2);
    });
    assert!(page.contains("reads stage 1") && page.contains("3 tasks") && !page.contains("Stage 3"), "{page}");
}

#[test]
fn a_path_that_cannot_be_written_is_refused_at_once() {
    let session = Session::with_settings(Settings::default());
    let error = session.set("sinter.profile", "absent/folder/profile.html").unwrap_err();
    assert!(error.message().contains("absent/folder"), "{error}");
    assert_eq!(session.get("sinter.profile").as_deref(), Some(""));
}

#[test]
fn a_stream_shows_its_batches() {
    let page = page_of(|session| {
        let rows = session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 4321).load(None).unwrap();
        let writer = rows.write_stream().format("memory").query_name("ticks").trigger(Trigger::Once);
        writer.start().unwrap().await_termination(None).unwrap();
    });
    assert!(page.contains("Batch 0 of ticks") && page.contains("<b>4,321 rows</b>"), "{page}");
}
