//! Time zones under the names that Spark accepts, which are those of Java's `ZoneId`.

use jiff::tz::{Offset, TimeZone};

/// Java's `ZoneId.SHORT_IDS`.
#[rustfmt::skip]
const SHORT_IDS: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"), ("AET", "Australia/Sydney"), ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"), ("AST", "America/Anchorage"), ("BET", "America/Sao_Paulo"), ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"), ("CNT", "America/St_Johns"), ("CST", "America/Chicago"), ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"), ("ECT", "Europe/Paris"), ("EST", "-05:00"), ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"), ("IST", "Asia/Kolkata"), ("JST", "Asia/Tokyo"), ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"), ("NET", "Asia/Yerevan"), ("NST", "Pacific/Auckland"), ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"), ("PRT", "America/Puerto_Rico"), ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"), ("VST", "Asia/Ho_Chi_Minh"),
];

/// Reads a region such as `Europe/Paris`, an abbreviation such as `PST`, or an offset such as `+8` or `GMT-03:30`.
pub fn parse_time_zone(name: &str) -> Option<TimeZone> {
    let name = SHORT_IDS.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long);
    let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if matches!(name, "Z" | "UTC" | "GMT" | "UT" | "Etc/UTC") {
        return Some(TimeZone::UTC);
    }
    if let Some(digits) = offset.strip_prefix(['+', '-']) {
        let sign = if offset.starts_with('-') { -1 } else { 1 };
        return Offset::from_seconds(sign * offset_seconds(digits)?).ok().map(TimeZone::fixed);
    }
    // Java's names are case-sensitive, and jiff's are not.
    TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name))
}

fn offset_seconds(text: &str) -> Option<i32> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
        return None;
    }
    let parts: Vec<&str> = text.split(':').collect();
    let (hours, minutes, seconds) = match (&parts[..], text.len()) {
        ([hours], 1 | 2) => (*hours, "0", "0"),
        ([_], 4) => (&text[..2], &text[2..], "0"),
        ([_], 6) => (&text[..2], &text[2..4], &text[4..]),
        (&[hours, minutes], _) if hours.len() <= 2 && minutes.len() <= 2 => (hours, minutes, "0"),
        (&[hours, minutes, seconds], _) if hours.len() <= 2 && minutes.len() == 2 && seconds.len() == 2 => {
            (hours, minutes, seconds)
        }
        _ => return None,
    };
    let (hours, minutes, seconds): (i32, i32, i32) =
        (hours.parse().ok()?, minutes.parse().ok()?, seconds.parse().ok()?);
    let total = hours * 3600 + minutes * 60 + seconds;
    (minutes < 60 && seconds < 60 && total <= 18 * 3600).then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_named_as_in_java() {
        let offset = |name| parse_time_zone(name).map(|zone| zone.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds());
        let valid = [("Z", 0), ("+8", 28800), ("GMT-3:30", -12600), ("UTC+0530", 19800), ("-01:02:03", -3723)];
        for (name, seconds) in valid.into_iter().chain([("PST", -28800), ("Asia/Tokyo", 32400), ("Etc/GMT+1", -3600)]) {
            assert_eq!(offset(name), Some(seconds), "{name}");
        }
        for name in ["", "+", "+19", "+01:60", "+123", "+1:", "asia/tokyo", "Mars/Olympus", "+é1"] {
            assert_eq!(offset(name), None, "{name}");
        }
    }
}
