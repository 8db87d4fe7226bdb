//! Kafka as a source and a sink, against a broker on the loopback interface. It needs Java and Maven.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use sinter::streaming::{DataStreamReader, StreamingQuery, Trigger};
use sinter::{DataFrame, Session};

use crate::support::{Batches, Home, Process, condition, eventually, session};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/streaming/kafka");

struct Cluster {
    servers: String,
    broker: Option<Process>,
    peer: Process,
    home: Home,
}

fn jars() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("kafka")
}

fn java() -> Command {
    let mut java = Command::new("java");
    java.args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp"]).arg(jars().join("*")).stdout(Stdio::null());
    java
}

impl Cluster {
    fn start() -> Self {
        let mut maven = Command::new("mvn");
        maven.args(["-q", "-B", "dependency:copy-dependencies", &format!("-DoutputDirectory={}", jars().display())]);
        assert!(maven.current_dir(HERE).status().expect("Maven").success());
        let [servers, controller] = [(); 2]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|socket| socket.local_addr().unwrap().to_string());
        let home = Home::new();
        let settings = format!(
            "process.roles=broker,controller\nnode.id=1\ncontroller.quorum.voters=1@{controller}\nlog.dirs={}\n\
             listeners=PLAINTEXT://{servers},CONTROLLER://{controller}\nadvertised.listeners=PLAINTEXT://{servers}\n\
             controller.listener.names=CONTROLLER\ntransaction.state.log.replication.factor=1\nlog.cleaner.enable=false\n\
             transaction.state.log.min.isr=1\ntransaction.state.log.num.partitions=1\nbroker.session.timeout.ms=6000\n",
            home.path("logs")
        );
        fs::write(home.path("settings"), settings).unwrap();
        let format =
            ["kafka.tools.StorageTool", "format", "-t", "c2ludGVyLXRlc3QtMDAwMQ", "-c", &home.path("settings")];
        assert!(java().args(format).status().expect("Java").success());
        let peer = Process::start(
            java().arg(format!("{HERE}/Peer.java")).arg(&servers).stdin(Stdio::piped()).stdout(Stdio::piped()),
        );
        let mut cluster = Self { servers, broker: None, peer, home };
        cluster.start_broker();
        cluster
    }

    fn start_broker(&mut self) {
        self.broker = Some(Process::start(java().args(["kafka.Kafka", &self.home.path("settings")])));
    }

    fn ask(&mut self, command: &str) -> String {
        let mut answer = String::new();
        writeln!(self.peer.0.stdin.as_ref().unwrap(), "{command}").unwrap();
        BufReader::new(self.peer.0.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        assert!(answer.ends_with('\n'), "no answer to {command}");
        answer.trim().into()
    }

    fn reader(&self, session: &Session, topic: &str) -> DataStreamReader {
        let reader = session.read_stream().format("kafka").option("kafka.bootstrap.servers", &self.servers);
        reader.option("subscribe", topic).option("startingOffsets", "earliest")
    }

    fn copy(&self, rows: &DataFrame, topic: &str, trigger: Trigger) -> StreamingQuery {
        let writer =
            rows.write_stream().format("kafka").option("kafka.bootstrap.servers", &self.servers).option("topic", topic);
        writer.option("checkpointLocation", self.home.path(topic)).trigger(trigger).start().unwrap()
    }
}

fn numbers(reader: DataStreamReader) -> DataFrame {
    reader.load(None).unwrap().select_expr(["int(string(value)) n"])
}

fn sorted_numbers(batches: &Batches) -> Vec<i32> {
    let mut numbers: Vec<_> = batches.rows().iter().map(|number| number.parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn kafka_is_read_and_written() {
    let (mut cluster, session) = (Cluster::start(), session());
    every_kind_of_batch_is_read_once(&mut cluster, &session);
    keys_go_where_kafka_puts_them(&mut cluster, &session);
    lost_offsets_stop_the_query(&mut cluster, &session);
    a_query_outlasts_its_broker_or_says_why_not(&mut cluster, &session);
}

fn every_kind_of_batch_is_read_once(cluster: &mut Cluster, session: &Session) {
    let (home, batches) = (Home::new(), Batches::default());
    cluster.ask("create numbers 3");
    for (round, how) in ["none", "transaction", "gzip", "snappy", "lz4", "zstd"].into_iter().enumerate() {
        cluster.ask(&format!("produce numbers {how} {} {}", 50 * round, 50 * round + 50));
        let rows = numbers(cluster.reader(session, "numbers").option("maxOffsetsPerTrigger", 20));
        home.run(batches.of(&rows)).unwrap();
    }
    assert_eq!(sorted_numbers(&batches), Vec::from_iter(0..300));
    assert!(batches.take().iter().all(|(_, rows)| rows.len() <= 20));

    let latest =
        batches.of(&numbers(cluster.reader(session, "numbers").option("startingOffsets", "latest"))).start().unwrap();
    cluster.ask("produce numbers none 300 303");
    latest.process_all_available().unwrap();
    latest.stop();
    assert_eq!(sorted_numbers(&batches), [300, 301, 302]);
}

fn keys_go_where_kafka_puts_them(cluster: &mut Cluster, session: &Session) {
    let (rows, original) = (
        cluster.reader(session, "numbers").load(None).unwrap().select(["key", "value"]),
        cluster.ask("consume numbers"),
    );
    cluster.ask("create copy 3");
    cluster.copy(&rows, "copy", Trigger::AvailableNow).await_termination(None).unwrap();
    assert_eq!(cluster.ask("consume copy"), original);

    cluster.ask("create flowing 3");
    let query = cluster.copy(&rows, "flowing", Trigger::Continuous(Duration::from_millis(50)));
    query.process_all_available().unwrap();
    query.stop();
    assert_eq!(cluster.ask("consume flowing"), original);

    let failure = cluster.copy(&rows, "absent", Trigger::AvailableNow).await_termination(None).unwrap_err();
    assert!(failure.message().contains("no topic `absent`"), "{failure}");
}

fn lost_offsets_stop_the_query(cluster: &mut Cluster, session: &Session) {
    let (home, batches) = (Home::new(), Batches::default());
    cluster.ask("create lossy 1");
    cluster.ask("produce lossy none 0 2");
    home.run(batches.of(&numbers(cluster.reader(session, "lossy")))).unwrap();
    cluster.ask("produce lossy none 2 6");
    cluster.ask("trim lossy 4");
    let failure = home.run(batches.of(&numbers(cluster.reader(session, "lossy")))).map(drop).unwrap_err();
    assert!(failure.message().contains("[KAFKA_DATA_LOSS]"), "{failure}");
    home.run(batches.of(&numbers(cluster.reader(session, "lossy").option("failOnDataLoss", false)))).unwrap();
    assert_eq!(sorted_numbers(&batches), [0, 1, 4, 5]);
}

fn a_query_outlasts_its_broker_or_says_why_not(cluster: &mut Cluster, session: &Session) {
    let (batches, reader) = (Batches::default(), cluster.reader(session, "numbers"));
    let patient = batches.of(&numbers(reader.clone().option("kafka.default.api.timeout.ms", 300_000))).start().unwrap();
    let [stopped, hasty] = [60_000, 3000].map(|timeout| {
        let query = numbers(reader.clone().option("kafka.default.api.timeout.ms", timeout))
            .write_stream()
            .format("noop")
            .start()
            .unwrap();
        query.process_all_available().map(|()| query).unwrap()
    });
    cluster.broker = None;
    let failure = hasty.await_termination(None).unwrap_err();
    assert!(failure.message().contains(&format!("[KAFKA_FAILED] Kafka at {}", cluster.servers)), "{failure}");
    stopped.stop();
    assert!(stopped.exception().is_none());
    cluster.start_broker();
    cluster.ask("produce numbers none 303 310");
    eventually(|| patient.exception().is_some() || batches.rows().len() >= 310);
    patient.stop();
    assert_eq!(
        (patient.exception().map(|error| error.to_string()), sorted_numbers(&batches)),
        (None, Vec::from_iter(0..310))
    );
}

#[test]
fn settings_that_would_be_ignored_are_refused() {
    let reader = session().read_stream().format("kafka").option("kafka.bootstrap.servers", "127.0.0.1:1");
    assert_eq!(condition(reader.clone().load(None)), "INVALID_OPTIONS");
    for (name, value) in
        [("kafka.security.protocol", "SSL"), ("kafka.isolation.level", "read_committed"), ("includeHeaders", "true")]
    {
        assert_eq!(
            condition(reader.clone().option("subscribe", "t").option(name, value).load(None)),
            "UNSUPPORTED_FEATURE"
        );
    }
}
