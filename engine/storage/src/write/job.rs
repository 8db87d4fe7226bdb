//! Rows are sorted into folders, cut into chunks that are encoded in parallel, and appended to files in order.

use std::collections::VecDeque;
use std::ops;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::memory::Buffer;
use sinter_core::{Batch, Field, HashMap, Repr, Result, Scalar, Schema};

use super::staging::Staging;
use super::{Encoder, Slice};
use crate::cursor::Cells;
use crate::source::folder_name;
use crate::{Context, Waves, text};

/// How many rows are held back, in all folders, for the sake of whole chunks.
const MOST_HELD_ROWS: usize = 2 << 20;
/// Each worker gets this many chunks at a time, so that few wait for the last.
const CHUNKS_PER_WORKER: usize = 3;
/// Long rows make shorter chunks.
const CHUNK_BYTES: usize = 64 << 20;

pub(super) struct Job<'a, E: Encoder> {
    pub schema: &'a Schema,
    pub keys: &'a [usize],
    pub stored: &'a [usize],
    pub file_rows: usize,
    pub encoder: E,
    pub staging: &'a Staging,
    pub context: &'a Context<'a>,
}

/// Some rows of a batch.
struct Part {
    batch: Arc<Batch>,
    /// Of `picks` if there are any, and otherwise of the batch's rows.
    range: ops::Range<usize>,
    picks: Option<Arc<[u32]>>,
}

struct Folder<File> {
    path: PathBuf,
    held: VecDeque<Part>,
    held_rows: usize,
    file: Option<File>,
    file_rows: usize,
    files: usize,
}

struct Chunk {
    folder: usize,
    rows: usize,
    parts: Vec<Part>,
}

impl<File> Folder<File> {
    fn new(path: PathBuf) -> Self {
        Self { path, held: VecDeque::new(), held_rows: 0, file: None, file_rows: 0, files: 0 }
    }

    fn take(&mut self, mut rows: usize) -> Vec<Part> {
        let mut parts = Vec::new();
        self.held_rows -= rows;
        while let Some(part) = self.held.front_mut().filter(|_| rows > 0) {
            let range = part.range.start..part.range.end.min(part.range.start + rows);
            (rows, part.range.start) = (rows - range.len(), range.end);
            parts.push(Part { batch: part.batch.clone(), range, picks: part.picks.clone() });
            self.held.pop_front_if(|part| part.range.is_empty());
        }
        parts
    }
}

impl<E: Encoder> Job<'_, E> {
    pub fn run(&self, mut rows: Waves<'_>) -> Result<()> {
        let Context { budget, parallel, .. } = *self.context;
        let (mut folders, mut numbers) = (Vec::new(), HashMap::<PathBuf, usize>::default());
        let mut chunk_rows = 1;
        while let Some(wave) = rows.next()? {
            chunk_rows = self.chunk_rows(&wave[wave.len() / 2]);
            for (path, part) in parallel.map(wave, |batch| Ok(self.split(batch)))?.into_iter().flatten() {
                let number = *numbers.entry(path).or_insert_with_key(|path| {
                    folders.push(Folder::new(path.clone()));
                    folders.len() - 1
                });
                folders[number].held_rows += part.range.len();
                folders[number].held.push_back(part);
            }
            self.drain(&mut folders, chunk_rows, false)?;
            let most_held = MOST_HELD_ROWS.max(2 * CHUNKS_PER_WORKER * parallel.workers() * chunk_rows);
            // A folder that fills slowly keeps every batch alive that it has a row of.
            let held =
                folders.iter().flat_map(|folder| &folder.held).map(|part| (Arc::as_ptr(&part.batch), part.batch.rows));
            if held.collect::<HashMap<_, _>>().values().sum::<usize>() > most_held || budget.used() > budget.limit() / 2
            {
                self.drain(&mut folders, chunk_rows, true)?;
            }
        }
        self.drain(&mut folders, chunk_rows, true)?;
        if folders.is_empty() && self.keys.is_empty() {
            // A file without rows still tells the schema.
            folders.push(Folder::new(PathBuf::new()));
            self.start_file(&mut folders[0])?;
        }
        parallel.map(folders.into_iter().filter_map(|folder| folder.file), |file| self.encoder.finish(file)).map(drop)
    }

    /// How many rows like those of `batch` make a chunk.
    fn chunk_rows(&self, batch: &Batch) -> usize {
        const SAMPLED_ROWS: usize = 1024;
        let (rows, Context { budget, parallel, .. }) = (batch.rows.min(SAMPLED_ROWS), *self.context);
        let mut bytes = rows * self.stored.len() * size_of::<u64>();
        for &column in self.stored.iter().filter(|column| self.schema[**column].data_type.repr() == Repr::Bytes) {
            Cells::of(&batch.columns[column], rows).for_each_value(|value| bytes += value.map_or(0, <[u8]>::len));
        }
        let room = CHUNK_BYTES.min(budget.limit() / (8 * parallel.workers()));
        (room * rows / bytes.max(1)).clamp(1, E::CHUNK_ROWS.min(self.file_rows))
    }

    /// The rows of a batch by their folders.
    fn split(&self, batch: Batch) -> Vec<(PathBuf, Part)> {
        let batch = Arc::new(batch);
        if self.keys.is_empty() {
            return vec![(PathBuf::new(), Part { range: 0..batch.rows, batch, picks: None })];
        }
        let values =
            |&key: &usize| Cells::of(&batch.columns[key], batch.rows).datums(self.schema[key].data_type.repr());
        let keys: Vec<_> = self.keys.iter().map(values).collect();
        let mut groups = HashMap::<Vec<Scalar>, Vec<u32>>::default();
        for row in 0..batch.rows {
            groups.entry(keys.iter().map(|values| values[row].to_scalar()).collect()).or_default().push(row as u32);
        }
        let name = |(&column, value): (&usize, &Scalar)| {
            let Field { name, data_type, .. } = &self.schema[column];
            folder_name(name, text::print(value.datum(), data_type, self.context.settings).as_deref())
        };
        let part = |(key, picks): (Vec<Scalar>, Vec<u32>)| {
            (
                self.keys.iter().zip(&key).map(name).collect(),
                Part { batch: batch.clone(), range: 0..picks.len(), picks: Some(picks.into()) },
            )
        };
        groups.into_iter().map(part).collect()
    }

    /// Writes the whole chunks that are held, or else everything.
    fn drain(&self, folders: &mut [Folder<E::File>], chunk_rows: usize, everything: bool) -> Result<()> {
        let mut chunks = Vec::new();
        let whole = folders.iter().map(|folder| folder.held_rows / chunk_rows).sum::<usize>();
        let shared_evenly = whole - whole % (CHUNKS_PER_WORKER * self.context.parallel.workers());
        for (number, folder) in folders.iter_mut().enumerate() {
            while if everything {
                folder.held_rows > 0
            } else {
                folder.held_rows >= chunk_rows && chunks.len() < shared_evenly
            } {
                let rows = folder.held_rows.min(chunk_rows);
                chunks.push(Chunk { folder: number, rows, parts: folder.take(rows) });
            }
        }
        let (ready, appender) = (Mutex::new(HashMap::default()), Mutex::new((folders, 0)));
        let append_due = |(folders, due): &mut (&mut [Folder<E::File>], usize)| {
            let take = |due: usize| ready.lock().remove(&due);
            while let Some(encoded) = take(*due) {
                self.append(&mut folders[chunks[*due].folder], chunks[*due].rows, encoded)?;
                *due += 1;
            }
            Ok(())
        };
        // One worker at a time appends the chunks that are due, while the others go on encoding.
        self.context.parallel.run(chunks.len(), &|index, _| {
            let encoded = self.encode(&chunks[index].parts)?;
            ready.lock().insert(index, encoded);
            appender.try_lock().map_or(Ok(()), |mut appender| append_due(&mut appender))
        })?;
        append_due(&mut appender.into_inner())
    }

    fn encode(&self, parts: &[Part]) -> Result<E::Chunk> {
        let room = |part: &Part| {
            let room = |&column: &usize| {
                Buffer::new(self.context.budget, part.range.len() * part.batch.columns[column].format().cell().width)
            };
            self.stored.iter().filter(|_| part.picks.is_some()).map(room).collect::<Result<Vec<_>>>()
        };
        let mut rooms: Vec<_> = parts.iter().map(room).collect::<Result<_>>()?;
        let slices = parts.iter().zip(&mut rooms).map(|(Part { batch, range, picks }, rooms)| {
            let whole = self.stored.iter().map(|&column| Cells::of(&batch.columns[column], batch.rows));
            let columns = match picks {
                Some(picks) => {
                    whole.zip(rooms).map(|(cells, room)| cells.gather(&picks[range.clone()], room)).collect()
                }
                None => whole.map(|cells| cells.slice(range.clone())).collect(),
            };
            Slice { rows: range.len(), columns }
        });
        self.encoder.encode(&slices.collect::<Vec<_>>())
    }

    fn start_file<'f>(&self, folder: &'f mut Folder<E::File>) -> Result<&'f mut E::File> {
        let output = self.staging.create(&folder.path, folder.files, self.encoder.extension())?;
        folder.files += 1;
        Ok(folder.file.insert(self.encoder.start(output)?))
    }

    fn append(&self, folder: &mut Folder<E::File>, rows: usize, chunk: E::Chunk) -> Result<()> {
        folder.file_rows += rows;
        if let Some(full) = folder.file.take_if(|_| folder.file_rows > self.file_rows) {
            self.encoder.finish(full)?;
            folder.file_rows = rows;
        }
        match &mut folder.file {
            Some(file) => self.encoder.append(file, chunk),
            None => self.encoder.append(self.start_file(folder)?, chunk),
        }
    }
}
