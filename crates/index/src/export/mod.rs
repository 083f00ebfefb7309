//! Rows and captures in the formats that other tools read.

mod parquet;
mod spreadsheet;
mod table;
mod warc_gz;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use tollscope_evidence::{EndpointId, named_enum};

use tollscope_archive::rows::for_each_row;
use tollscope_archive::{
    Archive, At, CorrectionNote, Corrections, Entry, Period, Record, Result, TargetList,
};

/// What errors call the caller's stream, which has no path.
pub const OUTPUT: &str = "the output";

named_enum! {
    /// What to write.
    #[non_exhaustive]
    pub enum Format {
        /// Rows as JSON lines, with every field.
        Jsonl = "jsonl",
        /// Rows as a table that is safe to open in a spreadsheet.
        Csv = "csv",
        /// Rows as a Parquet table.
        Parquet = "parquet",
        /// Captures as a `.warc.gz` file.
        Warc = "warc",
    }
}

/// Which rows, or whose captures.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// The ticks.
    pub period: Period,
    /// The hosts, in lower case. Empty is all.
    pub hosts: BTreeSet<String>,
    /// The endpoints. Empty is all.
    pub endpoints: BTreeSet<EndpointId>,
    /// The vantages. Empty is all.
    pub vantages: BTreeSet<String>,
}

impl Filter {
    fn takes_entry(&self, entry: &Entry) -> bool {
        let vantage = match &entry.record {
            Record::Tick(tick) => &tick.plan.vantage,
            Record::Gap(gap) => &gap.vantage,
            _ => return false,
        };
        entry.has_rows_in(self.period)
            && (self.vantages.is_empty() || self.vantages.contains(vantage))
    }

    fn takes_host(&self, host: &str) -> bool {
        self.hosts.is_empty() || self.hosts.contains(host)
    }

    fn takes(&self, list: &TargetList, target: usize) -> bool {
        self.takes_host(list.host(target))
            && (self.endpoints.is_empty() || self.endpoints.contains(&list.id(target)))
    }
}

/// How much was written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// Rows, or WARC records.
    pub count: u64,
    /// Ticks left out of a WARC export, since their captures were moved away.
    pub absent_ticks: u64,
}

/// A row, with what the rest of the archive adds to it.
pub(crate) struct View<'a> {
    json: &'a [u8],
    domain: &'a str,
    entry: u64,
    corrections: Vec<CorrectionNote>,
}

impl View<'_> {
    /// The stored members exactly as they are, and then the added ones.
    pub fn to_json(&self) -> Vec<u8> {
        #[derive(serde::Serialize)]
        struct Added<'a> {
            domain: &'a str,
            entry: u64,
            corrections: &'a [CorrectionNote],
        }
        let added = tollscope_archive::files::json_line(&Added {
            domain: self.domain,
            entry: self.entry,
            corrections: &self.corrections,
        });
        [&self.json[..self.json.len() - 1], b",", &added[1..]].concat()
    }
}

/// Writes what the filter takes, oldest tick first.
pub fn export(
    archive: &Archive,
    filter: &Filter,
    format: Format,
    mut out: impl Write + Send,
) -> Result<Exported> {
    let mut exported = Exported::default();
    match format {
        Format::Jsonl => {
            exported.count = for_each_view(archive, filter, |view| {
                out.write_all(&view.to_json()).at(Path::new(OUTPUT))
            })?
        }
        Format::Csv => exported.count = spreadsheet::write(archive, filter, &mut out)?,
        Format::Parquet => exported.count = parquet::write(archive, filter, &mut out)?,
        Format::Warc => exported = warc_gz::write(archive, filter, &mut out)?,
    }
    out.flush().at(Path::new(OUTPUT))?;
    Ok(exported)
}

/// Shows each row that the filter takes, and gives their number.
pub(crate) fn for_each_view(
    archive: &Archive,
    filter: &Filter,
    mut visit: impl FnMut(View<'_>) -> Result<()>,
) -> Result<u64> {
    let entries: Vec<Entry> = archive.entries()?.collect::<Result<_>>()?;
    let corrections = Corrections::of(&entries);
    let mut count = 0;
    for entry in entries.iter().filter(|entry| filter.takes_entry(entry)) {
        let Some(list) = entry.list() else { continue };
        let list = archive.list(list)?;
        for_each_row(
            entry,
            &list,
            filter.period,
            |target| filter.takes(&list, target),
            |row| {
                count += 1;
                visit(View {
                    json: row.json,
                    domain: list.domain(row.target),
                    entry: entry.sequence(),
                    corrections: corrections.on(list.id(row.target), entry.sequence(), row.tick_at),
                })
            },
        )?;
    }
    Ok(count)
}
