//! This process's resident memory, in bytes.

use std::fs;

use crate::Result;

pub fn resident() -> Result<usize> {
    status("VmRSS")
}

/// The most since [`forget_peak`].
pub fn peak() -> Result<usize> {
    status("VmHWM")
}

pub fn forget_peak() -> Result<()> {
    Ok(fs::write("/proc/self/clear_refs", "5")?)
}

fn status(key: &str) -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().nth(1));
    Ok(kilobytes.ok_or("The kernel does not report memory.")?.parse::<usize>()? << 10)
}
