//! Files of lines.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use sinter_core::{Error, Result, bail, error};

use super::context::slice;
use super::elements::Chunks;
use super::lineage::Node;
use super::{Compute, Context, Rdd};

const MOST_PARTITION_BYTES: u64 = 32 << 20;
const CHUNK_BYTES: usize = 16 << 10;
const COMPRESSED: [&str; 6] = ["gz", "bz2", "zst", "lz4", "snappy", "deflate"];

impl Context {
    /// The lines of a file, or of a folder's files in the order of their names, as UTF-8. As in Spark, names that start
    /// with `_` or `.` are skipped, and a line ends at LF, CR or both.
    pub fn text_file(&self, path: impl AsRef<Path>, min_partitions: usize) -> Result<Rdd<String>> {
        let path = path.as_ref();
        let files = list(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => error!("PATH_NOT_FOUND", "The path {} does not exist.", path.display()),
            _ => Error::of_file("list", path, cause),
        })?;
        let total: u64 = files.iter().map(|(_, len)| len).sum();
        let (goal, mut parts) = ((total / min_partitions.max(1) as u64).clamp(1, MOST_PARTITION_BYTES), Vec::new());
        for (file, len) in files {
            if file.extension().is_some_and(|extension| COMPRESSED.iter().any(|known| extension == *known)) {
                return Err(Error::unsupported(format_args!("compressed files such as {} in RDDs", file.display())));
            }
            let count = (len / goal).max(1) as usize;
            parts.extend((0..count).map(|part| (file.clone(), slice(len, part, count))));
        }
        let node = Node::new(format!("text_file {}", path.display()), parts.len(), &[]);
        Ok(Rdd::new(self, node, move |partition, _| {
            let (file, bytes) = parts[partition].clone();
            let lines = Lines::open(&file, bytes).map_err(|cause| Error::of_file("read", &file, cause))?;
            Ok(Box::new(lines.map(move |chunk| chunk.map_err(|cause| Error::of_file("read", &file, cause))))
                as Chunks<String>)
        }))
    }
}

/// Each file, and its length.
fn list(path: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut files = vec![path.to_path_buf()];
    if fs::metadata(path)?.is_dir() {
        files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        files.retain(|file| !matches!(file.file_name().unwrap_or_default().as_encoded_bytes(), [b'_' | b'.', ..]));
        files.sort_unstable();
    }
    files.into_iter().map(|file| fs::metadata(&file).map(|metadata| (file, metadata.len()))).collect()
}

/// The lines that follow an LF within a range of a file, and the file's first line if the range starts the file.
struct Lines {
    reader: BufReader<File>,
    position: u64,
    end: u64,
}

impl Lines {
    fn open(file: &Path, bytes: Range<u64>) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(4 * CHUNK_BYTES, File::open(file)?);
        reader.seek(SeekFrom::Start(bytes.start))?;
        let skipped = match reader.fill_buf()? {
            _ if bytes.start > 0 => reader.skip_until(b'\n')?,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(io::Error::other("it is UTF-16, not UTF-8")),
            _ => 0,
        };
        Ok(Self { reader, position: bytes.start + skipped as u64, end: bytes.end })
    }
}

impl Iterator for Lines {
    type Item = io::Result<Vec<String>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut bytes, is_first) = (Vec::with_capacity(2 * CHUNK_BYTES), self.position == 0);
        let most = self.end.checked_sub(self.position)?.min(CHUNK_BYTES as u64);
        let stretch = self.reader.by_ref().take(most).read_to_end(&mut bytes);
        if let Err(cause) = stretch.and_then(|_| self.reader.read_until(b'\n', &mut bytes)) {
            return Some(Err(cause));
        }
        self.position += bytes.len() as u64;
        let mut text =
            String::from_utf8(bytes).unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into());
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let text = text.strip_prefix('\u{feff}').filter(|_| is_first).unwrap_or(&text);
        (!text.is_empty()).then(|| Ok(text.lines().map(String::from).collect()))
    }
}

impl<T: Display + 'static, C: Compute<Item = T>> Rdd<T, C> {
    /// Makes the folder, with a file of lines for each partition. It appears only when all of them are written.
    pub fn save_as_text_file(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path.exists() {
            bail!("PATH_ALREADY_EXISTS", "The path {} already exists.", path.display());
        }
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let unwritable = |cause| Error::of_file("write", path, cause);
        let staging = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(unwritable)?;
        let attempts = self.run(|task| {
            let file = tempfile::Builder::new().make_in(staging.path(), |path| File::create_new(path));
            let (file, name) = file.map_err(unwritable)?.into_parts();
            let (mut values, mut out) = (self.own_values(task)?, BufWriter::new(file));
            values.try_for_each(|value| writeln!(out, "{value}")).and_then(|()| out.flush()).map_err(unwritable)?;
            Ok(name)
        })?;
        let commit = || {
            let folder = staging.path().join("done");
            fs::create_dir(&folder)?;
            for (partition, attempt) in attempts.into_iter().enumerate() {
                attempt.persist(folder.join(format!("part-{partition:05}")))?;
            }
            File::create(folder.join("_SUCCESS"))?;
            fs::rename(folder, path)
        };
        commit().map_err(unwritable)
    }
}
