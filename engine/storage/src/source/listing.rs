//! From paths and globs to the files that they stand for.

use std::borrow::Cow;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};
use sinter_core::{Error, Result, bail, error, with_stack};

use super::{DataFile, Manifest, Options};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

pub(super) struct Listing {
    pub files: Vec<DataFile>,
    /// For each file, the names of its partition folders, outermost first.
    pub folders: Vec<Vec<String>>,
}

struct Walk {
    recursive: bool,
    filter: Option<GlobMatcher>,
    /// The folders being listed, by device and inode, so that a link to one of them is not followed for ever.
    ancestors: Vec<(u64, u64)>,
    /// Of the folder being listed, if a streaming query writes it.
    manifest: Option<Manifest>,
    files: Vec<DataFile>,
}

/// The files that a path stands for, each with the time of its last write, in nanoseconds since the epoch.
pub fn list_files(path: &str, options: &Options) -> Result<Vec<(PathBuf, i64)>> {
    let files = Listing::new(&[path], options)?.files.into_iter();
    Ok(files.map(|file| (file.modified(), file.path)).map(|(modified, path)| (path, modified)).collect())
}

impl Listing {
    pub fn new(paths: &[&str], options: &Options) -> Result<Self> {
        if let Some(name) = ["modifiedBefore", "modifiedAfter"].into_iter().find(|name| options.get(name).is_some()) {
            return Err(Error::unsupported(format_args!("the option `{name}`")));
        }
        for name in ["ignoreCorruptFiles", "ignoreMissingFiles"] {
            if options.flag(name, false)? {
                return Err(Error::unsupported(format_args!("the option `{name}`")));
            }
        }
        let filter = options.get("pathGlobFilter").map(matcher).transpose()?;
        let (recursive, base) =
            (options.flag("recursiveFileLookup", false)?, options.get("basePath").map(local_path).transpose()?);
        let mut walk = Walk { recursive, filter, ancestors: Vec::new(), manifest: None, files: Vec::new() };
        let mut folders = Vec::new();
        for path in paths {
            for root in expand(&local_path(path)?)? {
                let metadata = root.metadata().map_err(|error| unlisted(&root, error))?;
                if !metadata.is_dir() && !metadata.is_file() {
                    bail!("FAILED_READ_FILE.NO_HINT", "{} is neither a regular file nor a folder.", root.display());
                }
                let base = base.as_ref().unwrap_or(&root);
                if !root.starts_with(base) {
                    return Err(options.invalid("basePath", &format!("a folder above {}", root.display())));
                }
                walk.manifest = if metadata.is_dir() { Manifest::read(&root)? } else { None };
                walk.visit(root.clone(), &metadata)?;
                let found = walk.files[folders.len()..].iter();
                folders
                    .extend(found.map(|file| if recursive { Vec::new() } else { partition_folders(&file.path, base) }));
            }
        }
        Ok(Self { files: walk.files, folders })
    }
}

fn partition_folders(file: &Path, base: &Path) -> Vec<String> {
    let between = file.parent().and_then(|folder| folder.strip_prefix(base).ok()).into_iter().flatten();
    between.map(|name| name.to_string_lossy().into_owned()).filter(|name| name.contains('=')).collect()
}

impl Walk {
    fn visit(&mut self, path: PathBuf, metadata: &Metadata) -> Result<()> {
        let identity = (metadata.dev(), metadata.ino());
        if metadata.is_file() {
            let passes = self.filter.as_ref().is_none_or(|filter| filter.is_match(&*name_of(&path)));
            if passes && (metadata.len() > 0 || self.ancestors.is_empty()) {
                self.files.push(DataFile::new(path, metadata));
            }
        } else if metadata.is_dir() && !self.ancestors.contains(&identity) {
            self.ancestors.push(identity);
            for child in children(&path)? {
                if self.manifest.as_ref().is_some_and(|manifest| manifest.hides(&child)) {
                    continue;
                }
                let metadata = child.metadata().map_err(|error| unlisted(&child, error))?;
                if self.recursive || !metadata.is_dir() || name_of(&child).contains('=') {
                    with_stack(|| self.visit(child, &metadata))?;
                }
            }
            self.ancestors.pop();
        }
        Ok(())
    }
}

/// The absolute path that a path or `file:` URI names.
pub fn local_path(path: &str) -> Result<PathBuf> {
    let local = path.strip_prefix("file://").or(path.strip_prefix("file:")).unwrap_or(path);
    if let Some((scheme, _)) = local.split_once("://").filter(|(scheme, _)| scheme.chars().all(char::is_alphanumeric)) {
        return Err(Error::unsupported(format_args!("`{scheme}://` paths, only local files")));
    }
    std::path::absolute(local).map_err(|_| error!("PATH_NOT_FOUND", "'{path}' is not a path."))
}

fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// What a folder holds in order of name, without markers and unfinished files.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut children: Vec<PathBuf> = entries.map_err(|error| unlisted(folder, error))?;
    children.retain(|child| {
        let name = name_of(child);
        !(name.starts_with('.') || (name.starts_with('_') && !name.contains('=')) || name.ends_with("._COPYING_"))
    });
    children.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(children)
}

/// A path that exists stands for itself, whatever characters it has.
fn expand(pattern: &Path) -> Result<Vec<PathBuf>> {
    if !pattern.to_string_lossy().contains(GLOB_CHARACTERS) || pattern.exists() {
        return Ok(vec![pattern.into()]);
    }
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        let text = part.to_string_lossy();
        if text.contains(GLOB_CHARACTERS) {
            let matcher = matcher(&text)?;
            let listed: Vec<_> =
                found.iter().filter(|path| path.is_dir()).map(|path| children(path)).collect::<Result<_>>()?;
            found = listed.into_iter().flatten().filter(|path| matcher.is_match(&*name_of(path))).collect();
        } else {
            found.iter_mut().for_each(|path| path.push(part));
        }
    }
    found.retain(|path| path.exists());
    if found.is_empty() { Err(unlisted(pattern, io::ErrorKind::NotFound.into())) } else { Ok(found) }
}

fn matcher(glob: &str) -> Result<GlobMatcher> {
    const LONGEST: usize = 4096;
    const MOST_GROUPS: usize = 64;
    let invalid = |cause: &dyn std::fmt::Display| error!("PATH_NOT_FOUND", "The glob is malformed: {cause}.");
    if glob.len() > LONGEST || glob.matches('{').count() > MOST_GROUPS {
        return Err(invalid(&"it is too long"));
    }
    Glob::new(glob).map(|glob| glob.compile_matcher()).map_err(|error| invalid(&error))
}

fn unlisted(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
            error!("PATH_NOT_FOUND", "Path does not exist: {}.", path.display())
        }
        _ => error!("FAILED_READ_FILE.NO_HINT", "Cannot list {}: {error}.", path.display()),
    }
}
