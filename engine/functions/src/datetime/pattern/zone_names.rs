//! The English names of time zones, as Java 17 takes them from the Unicode CLDR.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use sinter_core::{Error, HashMap, Result};

use crate::datetime::zone::in_known_years;

/// A line has the short and long names of standard time, of summer time and of both, and then the regions that use
/// them. Where a name is ambiguous, the first line and its first region count.
const TABLE: &str = include_str!("zone_names.txt");

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter_map(|line| line.rsplit_once('|'))
}

pub(super) fn region(name: &str) -> Option<&'static str> {
    static REGIONS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        let mut found = HashMap::default();
        for (names, regions) in lines() {
            for name in names.split('|') {
                found.entry(name.to_ascii_lowercase()).or_insert(regions.split(' ').next().unwrap_or(regions));
            }
        }
        found
    });
    REGIONS.get(&name.to_ascii_lowercase()).copied()
}

/// As in Java, a zone has today's names at all times. With no instant, the name is the one for all seasons.
pub(super) fn name(zone: &TimeZone, instant: Option<i64>, full: bool) -> Result<&'static str> {
    static NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        lines().flat_map(|(names, regions)| regions.split(' ').map(move |region| (region, names))).collect()
    });
    let region = zone.iana_name().unwrap_or_default();
    let season = instant.map_or(2, |instant| zone.to_offset_info(in_known_years(instant)).dst().is_dst().into());
    let name = NAMES.get(region).and_then(|names| names.split('|').nth(2 * season + usize::from(full)));
    name.ok_or_else(|| Error::unsupported(format_args!("the name of the zone {region} in a pattern")))
}
