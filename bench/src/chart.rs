//! The README's chart of the SQL suites' leads, from their stored results.

use std::fs;

use crate::{Options, Result, report, results};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/speed.svg");

/// Each bar's label, suite and scale, and whether its tables are cached. Bars of one mode lie together.
const BARS: [(&str, &str, f64, bool); 10] = [
    ("TPC-H, scale 10", "tpch", 10.0, true),
    ("TPC-H, scale 1", "tpch", 1.0, true),
    ("TPC-DS, scale 1", "tpcds", 1.0, true),
    ("H2O groups and joins", "h2o", 1.0, true),
    ("Skew, NULLs, long strings", "general", 1.0, true),
    ("Functions", "functions", 1.0, true),
    ("Uncommon statements", "corners", 1.0, true),
    ("TPC-H, scale 10", "tpch", 10.0, false),
    ("TPC-H, scale 1", "tpch", 1.0, false),
    ("TPC-DS, scale 1", "tpcds", 1.0, false),
];
const PEERS: [&str; 4] = ["DuckDB", "Hyper", "Polars", "DataFusion"];

/// In pixels: where bars start, the length of the longest, and the height of a line.
const LEFT: f64 = 220.0;
const LONGEST: f64 = 400.0;
const LINE: f64 = 26.0;

/// It has a background of its own, since a page may be dark where the system is light.
const STYLE: &str = "\
svg { font: 14px system-ui, sans-serif; --page: #fff; --ink: #1f2328; --faint: #59636e; --bar: #d9590b }
@media (prefers-color-scheme: dark) { svg { --page: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --bar: #f0883e } }
text { fill: var(--ink); dominant-baseline: central } .strong { font-weight: 600 } .faint { fill: var(--faint) }
.page { fill: var(--page) } .bar { fill: var(--bar) } line { stroke: var(--ink); stroke-dasharray: 3 3 }";

pub fn run(_: &Options) -> Result<bool> {
    let (mut bars, mut missing) = (Vec::new(), String::new());
    for (label, suite, scale, cached) in BARS {
        match results::lead(suite, scale, cached) {
            Some((lead, peer)) => bars.push(Bar { label, cached, lead, peer }),
            None => {
                let mode = if cached { "cached" } else { "parquet" };
                missing += &format!("\n  sinter-bench {suite} --scale {scale} --mode {mode}");
            }
        }
    }
    if !missing.is_empty() {
        return Err(format!("The chart needs the results of:{missing}").into());
    }
    fs::write(PATH, draw(&bars))?;
    println!("Wrote {}", fs::canonicalize(PATH)?.display());
    Ok(true)
}

struct Bar {
    label: &'static str,
    cached: bool,
    lead: f64,
    peer: String,
}

fn draw(bars: &[Bar]) -> String {
    let unit = LONGEST / bars.iter().map(|bar| bar.lead).fold(1.0, f64::max);
    let (title, level) = ("How many times as fast as the fastest peer", LEFT + unit);
    let (mut lines, mut y) =
        (vec![format!(r#"<text x="16" y="24" class="strong" font-size="16">{title}</text>"#)], 24.0);
    for group in bars.chunk_by(|a, b| a.cached == b.cached) {
        y += LINE + 10.0;
        let (heading, top) = (if group[0].cached { "Cached tables" } else { "Parquet files" }, y + LINE / 2.0);
        lines.push(format!(r#"<text x="16" y="{y}" class="strong">{heading}</text>"#));
        for Bar { label, lead, peer, .. } in group {
            y += LINE;
            let peer = PEERS.into_iter().find(|name| name.eq_ignore_ascii_case(peer)).unwrap_or(peer);
            let (width, end, lead) = (lead * unit, LEFT + lead.max(1.0) * unit + 8.0, report::digits(*lead, 2));
            lines.extend([
                format!(r#"<text x="16" y="{y}">{label}</text>"#),
                format!(r#"<rect x="{LEFT}" y="{}" width="{width:.0}" height="18" rx="2" class="bar"/>"#, y - 9.0),
                format!(r#"<text x="{end:.0}" y="{y}">{lead}× <tspan class="faint">{peer}</tspan></text>"#),
            ]);
        }
        lines.push(format!(r#"<line x1="{level:.0}" x2="{level:.0}" y1="{top}" y2="{}"/>"#, y + LINE / 2.0));
    }
    y += LINE;
    lines.push(format!(r#"<text x="{level:.0}" y="{y}" text-anchor="middle" class="faint">the peer: 1×</text>"#));
    let (width, height, body) = (LEFT + LONGEST + 130.0, y + 20.0, lines.join("\n"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<title>{title}</title>
<style>
{STYLE}
</style>
<rect width="100%" height="100%" rx="6" class="page"/>
{body}
</svg>
"#
    )
}
