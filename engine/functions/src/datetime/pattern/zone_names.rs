//! The English names of the commonest time zones.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sinter_core::{Error, Result};

use crate::datetime::zone::in_known_years;

/// A region, and the short and long names of its standard time and of its summer time.
#[rustfmt::skip]
const ZONES: [(&str, [(&str, &str); 2]); 19] = [
    ("UTC", [("UTC", "Coordinated Universal Time"); 2]),
    ("GMT", [("GMT", "Greenwich Mean Time"); 2]),
    ("America/Los_Angeles", [("PST", "Pacific Standard Time"), ("PDT", "Pacific Daylight Time")]),
    ("America/Denver", [("MST", "Mountain Standard Time"), ("MDT", "Mountain Daylight Time")]),
    ("America/Chicago", [("CST", "Central Standard Time"), ("CDT", "Central Daylight Time")]),
    ("America/New_York", [("EST", "Eastern Standard Time"), ("EDT", "Eastern Daylight Time")]),
    ("America/Halifax", [("AST", "Atlantic Standard Time"), ("ADT", "Atlantic Daylight Time")]),
    ("America/Anchorage", [("AKST", "Alaska Standard Time"), ("AKDT", "Alaska Daylight Time")]),
    ("Pacific/Honolulu", [("HST", "Hawaii-Aleutian Standard Time"), ("HDT", "Hawaii-Aleutian Daylight Time")]),
    ("Europe/London", [("GMT", "Greenwich Mean Time"), ("BST", "British Summer Time")]),
    ("Atlantic/Canary", [("WET", "Western European Standard Time"), ("WEST", "Western European Summer Time")]),
    ("Europe/Paris", [("CET", "Central European Standard Time"), ("CEST", "Central European Summer Time")]),
    ("Europe/Bucharest", [("EET", "Eastern European Standard Time"), ("EEST", "Eastern European Summer Time")]),
    ("Asia/Kolkata", [("IST", "India Standard Time"); 2]),
    ("Asia/Shanghai", [("CST", "China Standard Time"), ("CDT", "China Daylight Time")]),
    ("Asia/Seoul", [("KST", "Korean Standard Time"), ("KDT", "Korean Daylight Time")]),
    ("Asia/Tokyo", [("JST", "Japan Standard Time"), ("JDT", "Japan Daylight Time")]),
    ("Australia/Sydney", [("AEST", "Australian Eastern Standard Time"), ("AEDT", "Australian Eastern Daylight Time")]),
    ("Pacific/Auckland", [("NZST", "New Zealand Standard Time"), ("NZDT", "New Zealand Daylight Time")]),
];

pub(super) fn region(name: &str) -> Option<&'static str> {
    let is_named = |(short, long): &(&str, &str)| short.eq_ignore_ascii_case(name) || long.eq_ignore_ascii_case(name);
    ZONES.iter().find(|(_, names)| names.iter().any(is_named)).map(|(region, _)| *region)
}

/// As in Java, a zone has today's names at all times.
pub(super) fn name(zone: &TimeZone, instant: i64, full: bool) -> Result<&'static str> {
    const JANUARY_2025: Timestamp = Timestamp::constant(1_736_899_200, 0);
    let (winter, is_summer) =
        (zone.to_offset_info(JANUARY_2025), zone.to_offset_info(in_known_years(instant)).dst().is_dst());
    let is_alike = |(region, names): &&(&str, [(&str, &str); 2])| {
        names[usize::from(winter.dst().is_dst())].0 == winter.abbreviation()
            && TimeZone::get(region).is_ok_and(|known| known.to_offset(JANUARY_2025) == winter.offset())
    };
    let names = ZONES.iter().filter(is_alike).map(|(_, names)| names[usize::from(is_summer)]).next_back();
    let unknown =
        || Error::unsupported(format_args!("the pattern letter `z` in the zone {}", zone.iana_name().unwrap_or("")));
    names.map(|(short, long)| if full { long } else { short }).ok_or_else(unknown)
}
