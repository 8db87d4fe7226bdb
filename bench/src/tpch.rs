//! TPC-H's templates, filled in with the specification's validation parameters.

use regex::{Captures, Regex};

use crate::Result;
use crate::suite::Query;

/// Each query's parameters, and the number of rows that it returns if that is limited.
const PARAMETERS: [(&str, Option<u32>); 22] = [
    ("90", None),
    ("15,BRASS,EUROPE", Some(100)),
    ("BUILDING,1995-03-15", Some(10)),
    ("1993-07-01", None),
    ("ASIA,1994-01-01", None),
    ("1994-01-01,0.06,24", None),
    ("FRANCE,GERMANY", None),
    ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", None),
    ("green", None),
    ("1993-10-01", Some(20)),
    ("GERMANY,$FRACTION", None),
    ("MAIL,SHIP,1994-01-01", None),
    ("special,requests", None),
    ("1995-09-01", None),
    ("1996-01-01", None),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None),
    ("Brand#23,MED BOX", None),
    ("300", Some(100)),
    ("Brand#12,Brand#23,Brand#34,1,10,20", None),
    ("forest,1994-01-01,CANADA", None),
    ("SAUDI ARABIA", Some(100)),
    ("13,31,23,29,30,18,17", None),
];

pub fn queries(scale: f64) -> Result<Vec<Query>> {
    let (marker, view) = (Regex::new(r":(\d+)")?, Regex::new(r"(?s)create view (.*? as)(.*?);(.*?);.*")?);
    let query = |(number, (parameters, limit)): (i32, (&str, Option<u32>))| {
        let parameters = parameters.replace("$FRACTION", &format!("{:.10}", 0.0001 / scale));
        let parameters: Vec<_> = parameters.split(',').collect();
        let template = tpchgen::q_and_a::queries::query(number).ok_or("no such query")?;
        let template = template.replace("day (3)", "day").replace("revenue:s", "revenue");
        let template = view.replace(&template, "with $1 ($2) $3");
        let value = |marker: &Captures<'_>| marker[1].parse::<usize>().map_or("", |position| parameters[position - 1]);
        let text = marker.replace_all(template.trim().trim_end_matches(';'), value);
        let limit = limit.map(|rows| format!("\nlimit {rows}")).unwrap_or_default();
        Query::new(&format!("q{number}"), &format!("{text}{limit}"))
    };
    (1..).zip(PARAMETERS).map(query).collect()
}
