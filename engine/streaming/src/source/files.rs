//! The files that appear in a folder. Each must appear whole, as by a rename, and is read once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sinter_core::table::Table;
use sinter_core::{Error, HashMap, HashSet, Result, bail};
use sinter_exec::Runtime;
use sinter_storage::{list_files, local_path};

use super::{POLLING_DELAY, Source, Step};
use crate::checkpoint::{decode, encode};
use crate::{Stream, refused, storage};

/// A file that is gone is forgotten when it is this many nanoseconds older than the newest.
const MEMORY: i64 = 7 * 24 * 3600 * 1_000_000_000;
/// An idle query spends at most one part in so many on listing.
const LISTING_SHARE: u32 = 50;
/// A listing fails if a file goes away during it.
const LISTING_ATTEMPTS: usize = 3;

/// A path, and the time of the last write.
type File = (String, i64);

#[derive(Serialize, Deserialize)]
struct Taken {
    batches: u64,
    files: Vec<File>,
}

#[derive(Clone)]
struct Folder {
    path: String,
    /// Names no path.
    source: sinter_storage::Source,
    most_files: Option<u64>,
    is_latest_first: bool,
}

struct Files {
    folder: Folder,
    runtime: Runtime,
    seen: HashMap<String, i64>,
    batches: u64,
    /// The last files to read, if there is an end.
    remaining: Option<Vec<File>>,
    listing_time: Duration,
}

pub(super) fn stream(mut source: sinter_storage::Source, runtime: &Runtime) -> Result<Stream> {
    let options = source.options.clone();
    let cleans = options.get("cleanSource").is_some_and(|how| !how.eq_ignore_ascii_case("off"));
    let unsupported =
        ["maxBytesPerTrigger", "maxFileAge", "fileNameOnly"].into_iter().find(|name| options.get(name).is_some());
    if let Some(name) = unsupported.or(cleans.then_some("cleanSource")) {
        return Err(Error::unsupported(format_args!("the option `{name}`")));
    }
    let infers = runtime.settings.is_on("spark.sql.streaming.schemaInference");
    let is_known = sinter_storage::FILE_FORMATS.iter().any(|known| known.eq_ignore_ascii_case(&source.format));
    if is_known && source.schema.is_none() && !infers && !source.format.eq_ignore_ascii_case("text") {
        bail!("UNABLE_TO_INFER_SCHEMA", "A stream of files needs a schema, or spark.sql.streaming.schemaInference.");
    }
    let schema = sinter_storage::open(&source, &storage(runtime))?.schema().clone();
    let path = local_path(options.required("path")?)?.components().collect::<std::path::PathBuf>();
    source.options = options.iter().filter(|(name, _)| *name != "path").collect();
    if path.is_dir() && options.get("basePath").is_none() {
        source.options.set("basePath", path.to_string_lossy());
    }
    source.schema = Some(schema.clone());
    let folder = Folder {
        path: path.to_string_lossy().into(),
        source,
        most_files: options.positive("maxFilesPerTrigger")?,
        is_latest_first: options.flag("latestFirst", false)?,
    };
    Ok(Stream::of_source(format!("FileStreamSource[{}]", folder.path), schema, move |attachment| {
        if attachment.is_continuous {
            return Err(refused("Continuous processing cannot read files"));
        }
        let (seen, batches, remaining, listing_time) = Default::default();
        Ok(Files {
            folder: folder.clone(),
            runtime: attachment.runtime.clone(),
            seen,
            batches,
            remaining,
            listing_time,
        })
    }))
}

impl Files {
    /// In the order in which they are to be read.
    fn list_new(&mut self) -> Result<Vec<File>> {
        let (started, list) = (Instant::now(), || list_files(&self.folder.path, &self.folder.source.options));
        let listed = (1..LISTING_ATTEMPTS).fold(list(), |listed, _| listed.or_else(|_| list()))?;
        let (mut known, mut new) = (Vec::new(), Vec::new());
        for (path, modified) in listed {
            let path = path.into_os_string().into_string();
            let path = path.map_err(|path| Error::unsupported(format_args!("{path:?}, a path that is not UTF-8")))?;
            if self.seen.contains_key(&path) { known.push(path) } else { new.push((path, modified)) }
        }
        if known.len() < self.seen.len() {
            let (known, newest) = (HashSet::from_iter(known), self.seen.values().copied().max().unwrap_or(0));
            self.seen.retain(|path, modified| newest.saturating_sub(*modified) < MEMORY || known.contains(path));
        }
        new.sort_by_key(|(_, modified)| if self.folder.is_latest_first { !*modified } else { *modified });
        self.listing_time = started.elapsed();
        Ok(new)
    }
}

impl Source for Files {
    fn fix_end(&mut self) -> Result<()> {
        self.list_new().map(|files| self.remaining = Some(files))
    }

    fn next(&mut self, heeds_limits: bool) -> Result<Option<Step>> {
        let most = self.folder.most_files.filter(|_| heeds_limits).map_or(usize::MAX, |most| most as usize);
        let files: Vec<_> = match &mut self.remaining {
            Some(remaining) => {
                remaining.retain(|(path, _)| !self.seen.contains_key(path));
                remaining.iter().take(most).cloned().collect()
            }
            None => self.list_new()?.into_iter().take(most).collect(),
        };
        (!files.is_empty()).then(|| encode(&Taken { batches: self.batches + 1, files })).transpose()
    }

    fn read(&mut self, step: &Step) -> Result<Arc<dyn Table>> {
        let paths = decode::<Taken>(step)?.files.into_iter().map(|(path, _)| path).collect();
        sinter_storage::open(&sinter_storage::Source { paths, ..self.folder.source.clone() }, &storage(&self.runtime))
    }

    fn advance(&mut self, step: &Step) -> Result<()> {
        let Taken { batches, files } = decode(step)?;
        self.batches = batches;
        self.seen.extend(files);
        Ok(())
    }

    fn position(&self) -> Result<Step> {
        encode(&Taken { batches: self.batches, files: self.seen.clone().into_iter().collect() })
    }

    fn offset(&self) -> serde_json::Value {
        self.batches.checked_sub(1).map(|last| serde_json::json!({ "logOffset": last })).into()
    }

    fn patience(&self) -> Duration {
        POLLING_DELAY.max(self.listing_time * LISTING_SHARE).min(Duration::from_secs(1))
    }
}
