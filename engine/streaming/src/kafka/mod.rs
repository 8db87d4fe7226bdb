//! Kafka as a source and a sink. The client is asynchronous, and runs on the thread that waits for it.

mod sink;
mod source;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rskafka::BackoffConfig;
use rskafka::client::partition::{PartitionClient, UnknownTopicHandling};
use rskafka::client::{Client, ClientBuilder};
pub use sink::KafkaSink;
use sinter_core::{Error, Options, Result, error};
use sinter_rdd::Scheduler;
pub(crate) use source::stream;

const SERVERS: &str = "kafka.bootstrap.servers";
const TIMEOUT: &str = "kafka.default.api.timeout.ms";
const INTERNAL_TOPICS: [&str; 3] = ["__consumer_offsets", "__transaction_state", "__share_group_state"];
const DEFAULT_TIMEOUT_MILLIS: u64 = 60_000;
/// How often a request that is waited for looks whether the query has been stopped.
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

/// A topic, and the number of one of its partitions.
type Partition = (String, i32);

/// How to reach the brokers.
#[derive(Clone)]
struct Address {
    servers: String,
    /// For how long a request is tried again.
    timeout: Duration,
}

struct Brokers {
    client: Client,
    partitions: BTreeMap<Partition, Arc<PartitionClient>>,
    waiter: Waiter,
}

struct Waiter {
    address: Address,
    scheduler: Scheduler,
    /// `None` only while it is dropped.
    runtime: Option<tokio::runtime::Runtime>,
}

impl Address {
    /// Refuses every setting of Kafka's own client that would be ignored, such as those for TLS and SASL.
    fn new(options: &Options) -> Result<Self> {
        let is_default = |name, value: &str| match name {
            "kafka.security.protocol" => value.eq_ignore_ascii_case("plaintext"),
            "kafka.isolation.level" => value == "read_uncommitted",
            _ => !name.starts_with("kafka.") || [SERVERS, TIMEOUT].contains(&name),
        };
        if let Some((name, _)) = options.iter().find(|(name, value)| !is_default(name, value)) {
            return Err(Error::unsupported(format_args!("the option `{name}`")));
        }
        let timeout =
            Duration::from_millis(options.positive(TIMEOUT)?.unwrap_or(DEFAULT_TIMEOUT_MILLIS).min(u32::MAX.into()));
        Ok(Self { servers: options.required(SERVERS)?.into(), timeout })
    }

    fn failed(&self, cause: impl Display) -> Error {
        error!("KAFKA_FAILED", "Kafka at {} failed: {cause}.", self.servers)
    }
}

impl Waiter {
    /// The outer error is for a request that was stopped or never answered.
    fn answer<T: Send>(&self, request: impl Future<Output = T> + Send) -> Result<T> {
        let runtime = self.runtime.as_ref().ok_or_else(|| Error::internal("a closed client"))?;
        // The client gives up first, and knows the cause.
        let deadline = Instant::now() + 2 * self.address.timeout;
        let wait = async {
            let mut request = std::pin::pin!(request);
            while Instant::now() < deadline {
                match tokio::time::timeout(BETWEEN_CHECKS, &mut request).await {
                    Ok(answer) => return Ok(answer),
                    Err(_) => self.scheduler.check()?,
                }
            }
            Err(self.address.failed("it does not answer"))
        };
        if tokio::runtime::Handle::try_current().is_err() {
            return runtime.block_on(wait);
        }
        // A thread that runs the host's own tasks must not run ours.
        std::thread::scope(|scope| scope.spawn(|| runtime.block_on(wait)).join().map_err(Error::from_panic)?)
    }

    fn wait<T: Send, E: Display + Send>(&self, request: impl Future<Output = Result<T, E>> + Send) -> Result<T> {
        self.answer(request)?.map_err(|cause| self.address.failed(cause))
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

impl Brokers {
    fn connect(address: &Address, scheduler: &Scheduler) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|cause| address.failed(cause))?;
        let waiter = Waiter { address: address.clone(), scheduler: scheduler.clone(), runtime: Some(runtime) };
        let retries = BackoffConfig {
            max_backoff: Duration::from_secs(1),
            deadline: Some(address.timeout),
            ..BackoffConfig::default()
        };
        let servers = address.servers.split(',').map(|server| server.trim().into()).collect();
        let client = waiter.wait(ClientBuilder::new(servers).client_id("sinter").backoff_config(retries).build())?;
        Ok(Self { client, partitions: BTreeMap::new(), waiter })
    }

    fn list(&self) -> Result<Vec<Partition>> {
        let topics = self
            .waiter
            .wait(self.client.list_topics())?
            .into_iter()
            .filter(|topic| !INTERNAL_TOPICS.contains(&&*topic.name));
        Ok(topics
            .flat_map(|topic| topic.partitions.into_iter().map(move |number| (topic.name.clone(), number)))
            .collect())
    }

    fn partition(&mut self, partition: &Partition) -> Result<Arc<PartitionClient>> {
        if !self.partitions.contains_key(partition) {
            let client = self.client.partition_client(partition.0.clone(), partition.1, UnknownTopicHandling::Retry);
            self.partitions.insert(partition.clone(), Arc::new(self.waiter.wait(client)?));
        }
        Ok(Arc::clone(&self.partitions[partition]))
    }
}
