//! A profile as one page of HTML, which has no script and loads nothing.

use std::fmt::{self, Display, Formatter};
use std::thread::Thread;
use std::time::Duration;

use html_escape::encode_text as escaped;
use sinter_rdd::profile::{Record, Run, Runs, Span, Stage, Step};

use super::graph::{Cell, lay_out};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Sinter profile</title>"#;
/// With more runs than this, each starts folded.
const MOST_UNFOLDED: usize = 3;
const TICKS: u32 = 4;

pub(super) struct Page(pub Runs);

impl Display for Page {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Runs { kept, forgotten } = &self.0;
        writeln!(f, "{HEAD}<style>{}</style></head><body><h1>Sinter profile</h1>", include_str!("page.css"))?;
        match (kept.len(), forgotten) {
            (0, _) => writeln!(f, "<p>Nothing ran.</p>")?,
            (_, 0) => {}
            (count, _) => writeln!(f, "<p>These are the last {count} of {} runs.</p>", count + forgotten)?,
        }
        let longest = kept.iter().map(|run| run.record().elapsed).max().unwrap_or_default();
        for (number, run) in (forgotten + 1..).zip(kept) {
            let record = &*run.record();
            let title = escaped(record.title.as_deref().or(record.plan.lines().next()).unwrap_or_default());
            let open = if kept.len() <= MOST_UNFOLDED || record.elapsed == longest { " open" } else { "" };
            let (time, bar) = (Time(record.elapsed), Bar(record.elapsed, longest));
            write!(f, "<details class=run{open}><summary><b>{number}</b><code>{title}</code>")?;
            writeln!(f, "<span>{time}</span>{bar}</summary>")?;
            if record.title.as_ref().is_some_and(|title| title.len() > 80 || title.contains('\n')) {
                writeln!(f, "<pre>{title}</pre>")?;
            }
            Section { number, run, record }.fmt(f)?;
            writeln!(f, "</details>")?;
        }
        writeln!(f, "</body></html>")
    }
}

struct Section<'a> {
    number: usize,
    run: &'a Run,
    record: &'a Record,
}

impl Section<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Record { stages, plan, .. } = self.record;
        writeln!(f, "<h2>Tasks</h2>")?;
        self.timeline(f)?;
        if !stages.is_empty() {
            writeln!(f, "<h2>Stages</h2><div class=scroll><div class=graph>")?;
            lay_out(stages).into_iter().enumerate().rev().try_for_each(|(index, cell)| self.node(f, index, cell))?;
            writeln!(f, "</div></div><h2>Plan</h2><pre>{}</pre>", escaped(plan))?;
        }
        let listings: Vec<_> = (1..).zip(stages).filter_map(|(at, stage)| Some((at, stage.code.as_ref()?))).collect();
        if !listings.is_empty() {
            writeln!(f, "<h2>Generated code</h2>")?;
        }
        for (stage, code) in listings {
            let (run, lines, code) = (self.number, code.lines().count(), escaped(code));
            write!(f, "<details><summary>Stage {stage}, {lines} lines</summary>")?;
            writeln!(f, "<pre id=code-{run}-{stage}>{code}</pre></details>")?;
        }
        Ok(())
    }

    fn timeline(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Record { stages, loose_spans, elapsed, .. } = self.record;
        let staged = stages.iter().enumerate().flat_map(|(at, stage)| stage.spans.iter().map(move |s| (Some(at), s)));
        let spans: Vec<(Option<usize>, &Span)> = staged.chain(loose_spans.iter().map(|span| (None, span))).collect();
        let mut threads: Vec<&Thread> = vec![&self.run.thread];
        for (_, span) in &spans {
            if threads.iter().all(|thread| thread.id() != span.thread.id()) {
                threads.push(&span.thread);
            }
        }
        threads[1..].sort_by_key(|thread| (thread.name().map(str::len), thread.name()));
        write!(f, "<div class=timeline>")?;
        for thread in threads {
            write!(f, "<span>{}</span><div class=lane>", escaped(thread.name().unwrap_or("caller")))?;
            for (stage, Span { time, tasks, .. }) in spans.iter().filter(|(_, span)| span.thread.id() == thread.id()) {
                let length = time.end - time.start;
                let [left, width] = [time.start - self.run.started, length].map(|part| percent(part, *elapsed));
                write!(f, "<a style=\"left:{left:.2}%;width:{width:.2}%")?;
                match stage {
                    Some(at) => {
                        write!(f, ";{}\" href=#stage-{}-{2} title=\"Stage {2}, ", Hue(*at), self.number, at + 1)?
                    }
                    None => write!(f, "\" title=\"")?,
                }
                write!(f, "{tasks} {} in {}\"></a>", if *tasks == 1 { "task" } else { "tasks" }, Time(length))?;
            }
            writeln!(f, "</div>")?;
        }
        write!(f, "<span></span><div class=axis>")?;
        (0..=TICKS).try_for_each(|tick| write!(f, "<span>{}</span>", Time(*elapsed * tick / TICKS)))?;
        writeln!(f, "</div></div>")
    }

    fn node(&self, f: &mut Formatter<'_>, index: usize, cell: Cell) -> fmt::Result {
        let Stage { steps, compiling, running, peak_memory, code, spans, .. } = &self.record.stages[index];
        let (run, stage, row, column, width) = (self.number, index + 1, cell.row + 1, cell.column + 1, cell.width);
        write!(f, "<div class=cell style=\"grid-area:{row}/{column}/span 1/span {width};{}\">", Hue(index))?;
        if let Some((left, right)) = cell.siblings {
            write!(
                f,
                "<div class=\"up{}{}\"></div>",
                if left { " left" } else { "" },
                if right { " right" } else { "" }
            )?;
        }
        write!(f, "<div class=stage id=stage-{run}-{stage}><header><b>Stage {stage}</b>{}</header>", Time(*running))?;
        write!(f, "{}", Bar(*running, self.record.elapsed))?;
        for (at, Step { name, detail, rows, inputs }) in steps.iter().enumerate().rev() {
            write!(f, "<div class=step><header><span>{}</span>", escaped(name))?;
            rows.iter().try_for_each(|rows| {
                write!(f, "<b>{} {}</b>", grouped(*rows), if *rows == 1 { "row" } else { "rows" })
            })?;
            write!(f, "</header>")?;
            if !detail.is_empty() && steps.get(at + 1).is_none_or(|next| next.detail != *detail) {
                write!(f, "<code tabindex=0>{}</code>", escaped(detail))?;
            }
            for input in inputs.iter().map(|input| input + 1) {
                write!(f, "<a href=#stage-{run}-{input}>reads stage {input}</a> ")?;
            }
            write!(f, "</div>")?;
        }
        let (tasks, megabytes) = (spans.iter().map(|span| span.tasks).sum::<usize>(), *peak_memory as f64 / 1e6);
        write!(f, "<footer>{tasks} {}, peak {megabytes:.1} MB", if tasks == 1 { "task" } else { "tasks" })?;
        if code.is_some() {
            write!(f, ", <a href=#code-{run}-{stage}>compiled</a> in {}", Time(*compiling))?;
        }
        writeln!(f, "</footer></div>{}</div>", if cell.has_inputs { "<div class=down></div>" } else { "" })
    }
}

fn percent(part: Duration, whole: Duration) -> f64 {
    100.0 * part.div_duration_f64(whole.max(part).max(Duration::from_nanos(1)))
}

fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

struct Time(Duration);

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.as_secs_f64() {
            seconds @ 1.0.. => write!(f, "{seconds:.2} s"),
            seconds @ 0.01.. => write!(f, "{:.1} ms", seconds * 1e3),
            seconds => write!(f, "{:.2} ms", seconds * 1e3),
        }
    }
}

/// A part of a whole.
struct Bar(Duration, Duration);

impl Display for Bar {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "<i class=bar><i style=\"width:{:.1}%\"></i></i>", percent(self.0, self.1))
    }
}

/// A stage's colour. Steps of the golden angle keep neighbours apart.
struct Hue(usize);

impl Display for Hue {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "--tint:hsl({} 60% 52%)", (210 + self.0 * 137) % 360)
    }
}
