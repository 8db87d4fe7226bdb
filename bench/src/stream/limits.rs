//! The latency of continuous processing, and whether a query grows as it runs.

use std::fs;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use sinter::Session;
use sinter::arrow_array::cast::AsArray;
use sinter::arrow_array::types::Int64Type;
use sinter::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use sinter::functions::expr;
use sinter::streaming::{QueryEvent, Trigger};

use crate::{Options, Result, memory};

type Measure = fn(&Options) -> Result<String>;

pub const ALL: [(&str, Measure); 2] = [("continuous", continuous), ("many-batches", many_batches)];

const RECORDS: usize = 300_000;
const BETWEEN_RECORDS: Duration = Duration::from_micros(10);
const IDLE: Duration = Duration::from_secs(2);

/// The numbers in a file that describes this process, or one of its threads.
fn numbers_in(file: impl AsRef<std::path::Path>) -> Result<Vec<u64>> {
    Ok(fs::read_to_string(file)?.split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?)
}

fn processor_time() -> Result<Duration> {
    let nanos = fs::read_dir("/proc/self/task")?.map(|thread| Ok(numbers_in(thread?.path().join("schedstat"))?[0]));
    Ok(Duration::from_nanos(nanos.sum::<Result<_>>()?))
}

/// Records are pushed one by one. Each is timed from when it was due, so a late push counts against the query.
fn continuous(_: &Options) -> Result<String> {
    let record = |due: Duration| {
        RecordBatch::try_from_iter([("due", Arc::new(Int64Array::from(vec![due.as_nanos() as i64])) as ArrayRef)])
    };
    let (session, checkpoint, clock) = (Session::new()?, tempfile::tempdir()?, Instant::now());
    let (input, (sender, receiver)) = (session.stream_input(&record(Duration::ZERO)?.schema())?, mpsc::channel());
    let rows = input.frame().filter("due >= 0").select_expr(["due", "due % 1000 * 2"]);
    let writer = rows.write_stream().foreach_arrow(move |rows, _| {
        let now = clock.elapsed().as_nanos() as i64;
        rows.column(0).as_primitive::<Int64Type>().values().iter().for_each(|due| _ = sender.send(now - due));
        Ok(())
    });
    let writer = writer.option("checkpointLocation", checkpoint.path().display());
    let query = writer.trigger(Trigger::Continuous(Duration::from_millis(500))).start()?;
    query.process_all_available()?;
    let first = clock.elapsed();
    for due in (0..RECORDS as u32).map(|number| first + BETWEEN_RECORDS * number) {
        while clock.elapsed() < due {
            std::hint::spin_loop();
        }
        input.push(&record(due)?)?;
    }
    query.process_all_available()?;
    let before = processor_time()?;
    std::thread::sleep(IDLE);
    let idle = 100.0 * (processor_time()? - before).div_duration_f64(IDLE);
    query.stop();
    let mut nanos: Vec<_> = receiver.try_iter().collect();
    if nanos.len() != RECORDS {
        return Err(format!("{} of {RECORDS} records arrived.", nanos.len()).into());
    }
    nanos.sort_unstable();
    let [median, p99] = [50, 99].map(|percent| nanos[RECORDS * percent / 100] as f64 / 1e3);
    Ok(format!("at 100,000 records a second, median {median:.1} µs and p99 {p99:.1} µs; idle, {idle:.2}% of a core"))
}

/// 100,000 batches a unit of scale, of windows that open and close. It describes the first and the last tenth.
fn many_batches(options: &Options) -> Result<String> {
    let (session, checkpoint, (sender, ends)) = (Session::new()?, tempfile::tempdir()?, mpsc::sync_channel(1024));
    let log = checkpoint.path().join("log");
    session.streams().add_listener(move |event| {
        if let QueryEvent::Progress(_) = event {
            sender.send((Instant::now(), fs::metadata(&log).map_or(0, |log| log.len()))).ok();
        }
    });
    let rows = session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 100).load(None)?;
    let keys = [expr("window(timestamp, '10 seconds')"), expr("value % 50")];
    let counts = rows.with_watermark("timestamp", "5 seconds").group_by(keys).count();
    let query =
        counts.write_stream().format("noop").option("checkpointLocation", checkpoint.path().display()).start()?;
    let (tenth, mut last, mut tenths) = ((options.scale * 1e4) as u32, Instant::now(), Vec::new());
    for _ in 0..10 {
        let (start, mut largest) = (last, 0);
        for _ in 0..tenth {
            let (end, size) = ends.recv_timeout(Duration::from_secs(60))?;
            (last, largest) = (end, size.max(largest));
        }
        let (micros, resident) = (((last - start) / tenth).as_micros(), memory::resident()? >> 10);
        tenths.push(format!("{micros} µs a batch, {resident} KB resident, a checkpoint of up to {} KB", largest >> 10));
    }
    drop(ends);
    query.stop();
    Ok(format!("{} batches; first {}; last {}", 10 * tenth, tenths[0], tenths[9]))
}
