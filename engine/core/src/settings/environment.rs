//! Defaults that come from the machine and the process.

use std::path::Path;
use std::{env, fs};

use super::keys::{MEMORY_LIMIT, SIMD, THREADS, TIME_ZONE};
use super::{Settings, parse_time_zone};
use crate::{Error, Result};

impl Settings {
    /// The local time zone, four fifths of the memory, and what the `SINTER_*` environment variables say.
    pub fn from_environment() -> Result<Self> {
        let mut settings = Self::default();
        if let Some(bytes) = physical_memory().into_iter().chain(cgroup_memory()).min() {
            settings.memory_limit = bytes / 5 * 4;
        }
        settings.set(TIME_ZONE, &Self::local_time_zone())?;
        for (variable, key) in
            [("SINTER_THREADS", THREADS), ("SINTER_SIMD", SIMD), ("SINTER_MEMORY_LIMIT", MEMORY_LIMIT)]
        {
            if let Some(value) = env::var(variable).ok().filter(|value| !value.is_empty()) {
                let blame = |error: Error| Error::new(error.condition(), format!("{variable}: {}", error.message()));
                settings.set(key, &value).map_err(blame)?;
            }
        }
        settings.entries.clear();
        Ok(settings)
    }

    /// The name of the user that the process runs as.
    pub fn user_name() -> String {
        // SAFETY: `geteuid` has no arguments and cannot fail.
        let id = unsafe { libc::geteuid() }.to_string();
        let users = fs::read_to_string("/etc/passwd").unwrap_or_default();
        let listed =
            users.lines().find(|line| line.split(':').nth(2) == Some(&id)).and_then(|line| line.split(':').next());
        listed.map(String::from).or_else(|| env::var("USER").ok()).unwrap_or(id)
    }

    /// The name of the machine's time zone, or `UTC` if it has none that Spark would accept.
    pub fn local_time_zone() -> String {
        let source = env::var("TZ").ok().or_else(|| fs::read_link("/etc/localtime").ok()?.to_str().map(String::from));
        let name = source.as_deref().and_then(|source| source.trim_start_matches(':').rsplit("zoneinfo/").next());
        // POSIX counts the offset in `GMT+8` westward, and Java eastward.
        let is_region = |name: &&str| name.contains('/') || !name.contains(['+', '-']);
        name.filter(is_region).filter(|name| parse_time_zone(name).is_some()).unwrap_or("UTC").into()
    }
}

fn physical_memory() -> Option<usize> {
    // SAFETY: `sysconf` only reads system constants.
    let (pages, page_bytes) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    usize::try_from(pages).ok()?.checked_mul(usize::try_from(page_bytes).ok()?)
}

/// The tightest limit on this process's control group or one above it.
fn cgroup_memory() -> Option<usize> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}
