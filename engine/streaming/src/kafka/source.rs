//! Reading topics. The query keeps the offsets itself, and belongs to no consumer group.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rskafka::client::error::{Error as ClientError, ProtocolError};
use rskafka::client::partition::OffsetAt;
use rskafka::record::RecordAndOffset;
use sinter_core::memory::Budget;
use sinter_core::table::Table;
use sinter_core::{DataType, Datum, Error, Field, Options, Result, Schema, bail};

use super::{Address, Brokers, Partition};
use crate::Stream;
use crate::checkpoint::{decode, encode};
use crate::rows::TableBuilder;
use crate::source::{Source, Step};

const FETCHED_BYTES: Range<i32> = 0..4 << 20;
/// A broker gives the first batch of records whatever the limit.
const ONE_BATCH: Range<i32> = 0..2;
/// A batch's rows are in memory, so a backlog is read in parts unless `maxOffsetsPerTrigger` says otherwise.
const MOST_OFFSETS: u64 = 1 << 20;
const MOST_OFFSETS_AT_ONCE: u64 = 1 << 14;
const CONTINUOUS_LISTING_INTERVAL: Duration = Duration::from_secs(1);
const EARLIEST: i64 = -2;
const LATEST: i64 = -1;
const UNSUPPORTED: [&str; 6] = [
    "startingTimestamp",
    "startingOffsetsByTimestamp",
    "endingOffsets",
    "endingTimestamp",
    "minOffsetsPerTrigger",
    "maxTriggerDelay",
];

type Offsets = BTreeMap<Partition, i64>;
type Ranges = BTreeMap<Partition, Range<i64>>;

#[derive(Clone)]
enum Subscription {
    Topics(Vec<String>),
    Pattern(regex::Regex),
    Assigned(BTreeMap<String, Vec<i32>>),
}

#[derive(Clone)]
enum Start {
    All(i64),
    Each(BTreeMap<String, BTreeMap<i32, i64>>),
}

#[derive(Clone)]
struct Choices {
    subscription: Subscription,
    start: Start,
    most_offsets: u64,
    fails_on_loss: bool,
}

struct Kafka {
    choices: Choices,
    brokers: Brokers,
    position: Offsets,
    end: Option<Offsets>,
    /// The partitions, and when they were listed.
    listed: Option<(Vec<Partition>, Instant)>,
    last_rows: Instant,
    is_continuous: bool,
    budget: Budget,
}

fn schema() -> Schema {
    use DataType::*;
    let columns = [("key", Binary), ("value", Binary), ("topic", String), ("partition", Int), ("offset", Long)];
    let columns = columns.into_iter().chain([("timestamp", Timestamp), ("timestampType", Int)]);
    columns.map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

pub(crate) fn stream(options: &Options) -> Result<Stream> {
    let headers = options.flag("includeHeaders", false)?.then_some("includeHeaders");
    if let Some(name) = UNSUPPORTED.into_iter().find(|name| options.get(name).is_some()).or(headers) {
        return Err(Error::unsupported(format_args!("the option `{name}`")));
    }
    let subscription = match ["subscribe", "subscribePattern", "assign"].map(|name| options.get(name)) {
        [Some(topics), None, None] => {
            Subscription::Topics(topics.split(',').map(|topic| topic.trim().into()).collect())
        }
        [None, Some(pattern), None] => Subscription::Pattern(
            regex::Regex::new(&format!("^(?:{pattern})$"))
                .map_err(|_| options.invalid("subscribePattern", "a regular expression"))?,
        ),
        [None, None, Some(json)] => Subscription::Assigned(
            serde_json::from_str(json).map_err(|_| options.invalid("assign", r#"JSON such as {"topic":[0,1]}"#))?,
        ),
        _ => bail!("INVALID_OPTIONS", "Kafka needs exactly one of `subscribe`, `subscribePattern` and `assign`."),
    };
    let start = match options.get("startingOffsets").unwrap_or("latest").trim() {
        text if text.eq_ignore_ascii_case("latest") => Start::All(LATEST),
        text if text.eq_ignore_ascii_case("earliest") => Start::All(EARLIEST),
        json => Start::Each(serde_json::from_str(json).map_err(|_| {
            options.invalid("startingOffsets", r#"earliest, latest, or JSON such as {"topic":{"0":23}}"#)
        })?),
    };
    let most_offsets = options.positive("maxOffsetsPerTrigger")?.unwrap_or(MOST_OFFSETS);
    let choices = Choices { subscription, start, most_offsets, fails_on_loss: options.flag("failOnDataLoss", true)? };
    let address = Address::new(options)?;
    Ok(Stream::of_source("Kafka".into(), schema(), move |attachment| {
        Ok(Kafka {
            choices: choices.clone(),
            brokers: Brokers::connect(&address, &attachment.runtime.scheduler)?,
            position: Offsets::new(),
            end: None,
            listed: None,
            last_rows: Instant::now(),
            is_continuous: attachment.is_continuous,
            budget: attachment.runtime.budget.clone(),
        })
    }))
}

impl Subscription {
    fn has(&self, (topic, number): &Partition) -> bool {
        match self {
            Self::Topics(topics) => topics.contains(topic),
            Self::Pattern(pattern) => pattern.is_match(topic),
            Self::Assigned(assigned) => assigned.get(topic).is_some_and(|numbers| numbers.contains(number)),
        }
    }
}

impl Kafka {
    fn partitions(&mut self) -> Result<Vec<Partition>> {
        if let Some((partitions, _)) =
            self.listed.as_ref().filter(|(_, at)| self.is_continuous && at.elapsed() < CONTINUOUS_LISTING_INTERVAL)
        {
            return Ok(partitions.clone());
        }
        let mut partitions = self.brokers.list()?;
        partitions.retain(|partition| self.choices.subscription.has(partition));
        Ok(self.listed.insert((partitions, Instant::now())).0.clone())
    }

    fn offset_at(&mut self, partition: &Partition, at: OffsetAt) -> Result<i64> {
        let client = self.brokers.partition(partition)?;
        self.brokers.waiter.wait(client.get_offset(at))
    }

    fn latest(&mut self) -> Result<Offsets> {
        let partitions = self.partitions()?.into_iter();
        partitions.map(|partition| Ok((partition.clone(), self.offset_at(&partition, OffsetAt::Latest)?))).collect()
    }

    fn lose(&self, (topic, number): &Partition, how: std::fmt::Arguments<'_>) -> Result<()> {
        if self.choices.fails_on_loss {
            bail!("KAFKA_DATA_LOSS", "Partition {number} of `{topic}` {how}. To go on, set `failOnDataLoss` to false.");
        }
        Ok(())
    }

    fn fetch(&mut self, partition: &Partition, mut offsets: Range<i64>, table: &mut TableBuilder) -> Result<()> {
        let (client, mut bytes) = (self.brokers.partition(partition)?, FETCHED_BYTES);
        while !offsets.is_empty() {
            let records = match self.brokers.waiter.answer(client.fetch_records(offsets.start, bytes.clone(), 0))? {
                Ok((records, end)) if end > offsets.start => records,
                Ok(_) | Err(ClientError::ServerError { protocol_error: ProtocolError::OffsetOutOfRange, .. }) => {
                    self.lose(partition, format_args!("has lost offset {}, which was not read", offsets.start))?;
                    let earliest = self.offset_at(partition, OffsetAt::Earliest)?;
                    offsets.start = if earliest > offsets.start { earliest } else { offsets.end };
                    continue;
                }
                // The client rejects any answer that holds a transaction's marker. Fetched alone, a marker is passed.
                Err(cause) if cause.to_string().contains("Unknown control batch record") => {
                    offsets.start += i64::from(std::mem::replace(&mut bytes, ONE_BATCH) == ONE_BATCH);
                    continue;
                }
                Err(cause) => return Err(self.brokers.waiter.address.failed(cause)),
            };
            for RecordAndOffset { record, offset } in records.iter().take_while(|record| record.offset < offsets.end) {
                let [key, value] =
                    [&record.key, &record.value].map(|bytes| bytes.as_deref().map_or(Datum::Null, Datum::Bytes));
                let numbers = [partition.1.into(), *offset, record.timestamp.timestamp_micros(), 0].map(Datum::Int);
                table.push([key, value, Datum::Bytes(partition.0.as_bytes())].into_iter().chain(numbers))?;
            }
            // An offset without a record was compacted away.
            offsets.start = records.last().map_or(offsets.start, |last| last.offset) + 1;
        }
        Ok(())
    }
}

impl Source for Kafka {
    fn begin(&mut self) -> Result<()> {
        for partition in self.partitions()? {
            let (topic, number) = &partition;
            let chosen = match &self.choices.start {
                Start::All(all) => Some(all),
                Start::Each(each) => each.get(topic).and_then(|offsets| offsets.get(number)),
            };
            let offset = match chosen.copied() {
                Some(EARLIEST) => self.offset_at(&partition, OffsetAt::Earliest)?,
                Some(LATEST) => self.offset_at(&partition, OffsetAt::Latest)?,
                Some(offset @ 0..) => offset,
                _ => bail!("INVALID_OPTIONS", "`startingOffsets` has no offset for partition {number} of `{topic}`."),
            };
            self.position.insert(partition, offset);
        }
        Ok(())
    }

    fn fix_end(&mut self) -> Result<()> {
        self.latest().map(|latest| self.end = Some(latest))
    }

    fn next(&mut self, heeds_limits: bool) -> Result<Option<Step>> {
        let latest = match &self.end {
            Some(end) => end.clone(),
            None => self.latest()?,
        };
        let mut gone = self
            .position
            .keys()
            .filter(|partition| self.choices.subscription.has(partition) && !latest.contains_key(*partition));
        gone.try_for_each(|partition| self.lose(partition, format_args!("is gone")))?;
        let mut ranges = Ranges::new();
        for (partition, end) in latest {
            let start = match self.position.get(&partition).copied() {
                Some(start) if start <= end => start,
                known => {
                    known.iter().try_for_each(|start| {
                        self.lose(&partition, format_args!("went back from offset {start} to {end}"))
                    })?;
                    let earliest = self.offset_at(&partition, OffsetAt::Earliest)?.min(end);
                    self.position.insert(partition.clone(), earliest);
                    earliest
                }
            };
            ranges.insert(partition, start..end);
        }
        let waiting: u128 = ranges.values().map(|range| (range.end - range.start) as u128).sum();
        let most = if self.is_continuous { MOST_OFFSETS_AT_ONCE } else { self.choices.most_offsets };
        if heeds_limits && waiting > u128::from(most) {
            for range in ranges.values_mut().filter(|range| !range.is_empty()) {
                range.end =
                    range.start + ((range.end - range.start) as u128 * u128::from(most) / waiting).max(1) as i64;
            }
        }
        (waiting > 0).then(|| encode(&ranges)).transpose()
    }

    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>> {
        let mut table = TableBuilder::new(&schema(), &self.budget);
        for (partition, offsets) in decode::<Ranges>(step)?.into_iter().filter(|(_, offsets)| !offsets.is_empty()) {
            self.fetch(&partition, offsets, &mut table)?;
        }
        self.last_rows = Instant::now();
        Ok(Arc::new(table.finish()?))
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        self.position.extend(decode::<Ranges>(step)?.into_iter().map(|(partition, offsets)| (partition, offsets.end)));
        Ok(())
    }

    fn position(&self) -> Result<Step> {
        encode(
            &self.position.iter().map(|(partition, offset)| (partition.clone(), *offset..*offset)).collect::<Ranges>(),
        )
    }

    fn offset(&self) -> serde_json::Value {
        let mut topics = serde_json::json!({});
        self.position.iter().for_each(|((topic, number), offset)| topics[topic][number.to_string()] = (*offset).into());
        topics
    }

    /// The longer a topic has been quiet, the less often it is asked.
    fn patience(&self) -> Duration {
        (self.last_rows.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(100))
    }
}
