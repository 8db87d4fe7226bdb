//! Rows are sorted into folders, cut into chunks that are encoded in parallel, and appended to files in order.

use std::collections::VecDeque;
use std::ops;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sinter_core::memory::Buffer;
use sinter_core::{Batch, Field, HashMap, Result, Scalar, Schema};

use super::staging::Staging;
use super::{Encoder, Slice};
use crate::cursor::Cells;
use crate::source::folder_name;
use crate::{Context, Waves, text};

/// How many rows are held back, in all folders, for the sake of whole chunks.
const MOST_HELD_ROWS: usize = 2 << 20;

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
        while let Some(wave) = rows.next()? {
            for (path, part) in parallel.map(wave, |batch| Ok(self.split(batch)))?.into_iter().flatten() {
                let number = *numbers.entry(path).or_insert_with_key(|path| {
                    folders.push(Folder::new(path.clone()));
                    folders.len() - 1
                });
                folders[number].held_rows += part.range.len();
                folders[number].held.push_back(part);
            }
            self.drain(&mut folders, false)?;
            // A folder that fills slowly keeps every batch alive that it has a row of.
            let held =
                folders.iter().flat_map(|folder| &folder.held).map(|part| (Arc::as_ptr(&part.batch), part.batch.rows));
            if held.collect::<HashMap<_, _>>().values().sum::<usize>() > MOST_HELD_ROWS
                || budget.used() > budget.limit() / 2
            {
                self.drain(&mut folders, true)?;
            }
        }
        self.drain(&mut folders, true)?;
        if folders.is_empty() && self.keys.is_empty() {
            // A file without rows still tells the schema.
            folders.push(Folder::new(PathBuf::new()));
            self.start_file(&mut folders[0])?;
        }
        parallel.map(folders.into_iter().filter_map(|folder| folder.file), |file| self.encoder.finish(file)).map(drop)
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
    fn drain(&self, folders: &mut [Folder<E::File>], everything: bool) -> Result<()> {
        let (chunk_rows, mut chunks) = (E::CHUNK_ROWS.min(self.file_rows), Vec::new());
        let whole = folders.iter().map(|folder| folder.held_rows / chunk_rows).sum::<usize>();
        let shared_evenly = whole - whole % self.context.parallel.workers();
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
        // Whoever encodes the chunk that is due appends it, and those after it that are ready.
        let state = Mutex::new((folders, 0, HashMap::default()));
        self.context.parallel.run(chunks.len(), &|index, _| {
            let encoded = self.encode(&chunks[index].parts)?;
            let (folders, due, ready) = &mut *state.lock();
            ready.insert(index, encoded);
            while let Some(encoded) = ready.remove(due) {
                self.append(&mut folders[chunks[*due].folder], chunks[*due].rows, encoded)?;
                *due += 1;
            }
            Ok(())
        })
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
