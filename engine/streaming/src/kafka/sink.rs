//! Writing topics, at least once.

use std::collections::BTreeMap;

use rskafka::chrono::DateTime;
use rskafka::client::partition::Compression;
use rskafka::record::Record;
use sinter_core::{Batch, DataType, Datum, Error, HashMap, Options, Result, Schema, bail, error};
use sinter_exec::Runtime;

use super::{Address, Brokers, Partition};
use crate::rows::for_each_row;
use crate::sink::Sink;

/// Brokers refuse more than a megabyte at once, unless they are told otherwise.
const BYTES_AT_ONCE: usize = 512 << 10;
const RECORD_OVERHEAD: usize = 32;

pub struct KafkaSink {
    brokers: Brokers,
    schema: Schema,
    /// The positions of `key`, `value`, `topic` and `partition`.
    columns: [Option<usize>; 4],
    topic: Option<String>,
    partition_counts: HashMap<String, u32>,
    /// Spreads the records that have no key.
    writes: u32,
}

impl KafkaSink {
    pub fn new(options: &Options, schema: Schema, runtime: &Runtime) -> Result<Self> {
        let column = |name: &str, types: &[DataType]| match schema.iter().position(|field| &*field.name == name) {
            Some(at) if !types.contains(&schema[at].data_type) => {
                Err(error!("KAFKA_INVALID_COLUMN", "Kafka cannot take `{name}` of type {}.", schema[at].data_type))
            }
            found => Ok(found),
        };
        let (bytes, topic) =
            ([DataType::String, DataType::Binary], options.get("topic").map(|topic| topic.trim().into()));
        let columns = [
            column("key", &bytes)?,
            column("value", &bytes)?,
            column("topic", &bytes[..1])?,
            column("partition", &[DataType::Int])?,
        ];
        if schema.iter().any(|field| &*field.name == "headers") {
            return Err(Error::unsupported("Kafka's headers"));
        } else if columns[1].is_none() || columns[2].is_none() && topic.is_none() {
            bail!("KAFKA_INVALID_COLUMN", "Kafka needs a column `value`, and a column or an option `topic`.");
        }
        let brokers = Brokers::connect(&Address::new(options)?, &runtime.scheduler)?;
        Ok(Self { brokers, schema, columns, topic, partition_counts: HashMap::default(), writes: 0 })
    }

    /// A key goes where Kafka's own producer would put it.
    fn partition(&mut self, [key, _, topic, number]: [Datum<'_>; 4]) -> Result<Partition> {
        let topic = match (&self.topic, topic) {
            (Some(topic), _) => topic.clone(),
            (None, Datum::Bytes(topic)) => String::from_utf8_lossy(topic).into(),
            _ => bail!("KAFKA_NULL_TOPIC_IN_DATA", "A row's topic is NULL."),
        };
        if !self.partition_counts.contains_key(&topic) {
            let count = self.brokers.list()?.iter().filter(|(name, _)| *name == topic).count();
            self.partition_counts.insert(topic.clone(), count as u32);
        }
        let number = match (self.partition_counts[&topic], number, key) {
            (0, ..) => return Err(self.brokers.waiter.address.failed(format_args!("it has no topic `{topic}`"))),
            (count, Datum::Int(number), _) if (0..i64::from(count)).contains(&number) => number as u32,
            (_, Datum::Int(number), _) => bail!("KAFKA_INVALID_COLUMN", "`{topic}` has no partition {number}."),
            (count, _, Datum::Bytes(key)) => (murmur2::murmur2(key, murmur2::KAFKA_SEED) & i32::MAX as u32) % count,
            (count, ..) => self.writes % count,
        };
        Ok((topic, number as i32))
    }

    fn send(&mut self, partition: &Partition, records: Vec<Record>) -> Result<()> {
        let client = self.brokers.partition(partition)?;
        self.brokers.waiter.wait(client.produce(records, Compression::NoCompression)).map(drop)
    }
}

impl Sink for KafkaSink {
    fn describe(&self) -> String {
        "KafkaSink".into()
    }

    fn write(&mut self, _: u64, rows: Vec<Batch>) -> Result<()> {
        let timestamp = DateTime::from_timestamp_millis(crate::now()).unwrap_or_default();
        let mut waiting = BTreeMap::<Partition, (Vec<Record>, usize)>::new();
        self.writes = self.writes.wrapping_add(1);
        for_each_row(&rows, &self.schema.clone(), |row| {
            let values = self.columns.map(|column| column.map_or(Datum::Null, |column| row[column]));
            let [key, value] = [values[0], values[1]].map(|bytes| (!bytes.is_null()).then(|| bytes.bytes().to_vec()));
            let (record, partition) =
                (Record { key, value, headers: BTreeMap::new(), timestamp }, self.partition(values)?);
            let ((records, bytes), size) =
                (waiting.entry(partition.clone()).or_default(), record.approximate_size() + RECORD_OVERHEAD);
            if *bytes + size > BYTES_AT_ONCE {
                self.send(&partition, std::mem::take(records))?;
                *bytes = 0;
            }
            records.push(record);
            *bytes += size;
            Ok(())
        })?;
        waiting.into_iter().try_for_each(|(partition, (records, _))| self.send(&partition, records))
    }
}
