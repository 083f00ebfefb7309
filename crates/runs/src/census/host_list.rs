//! Bare host names, which a census takes and a target list does not.

use tollscope_discovery::Site;
use tollscope_evidence::json::Json;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const HEADERS: [&str; 6] = ["host", "hosts", "hostname", "name", "domain", "domains"];
const MAX_TITLE_LINES: usize = 20;

/// The same list with each bare host as a URL on the same line, so that the reader of target lists
/// accounts for every row. A list that has no bare host comes back as it is.
pub(super) fn as_urls(text: String) -> String {
    if let Ok(json) = Json::parse(&text) {
        let hosts = json.array().or_else(|| json.get("hosts")?.array()).unwrap_or_default();
        let urls: Option<Vec<String>> = hosts.iter().map(|host| as_url(&host.string()?)).collect();
        return urls.filter(|urls| !urls.is_empty()).map_or(text, |urls| urls.join("\n"));
    }
    if text.contains("://") {
        return text
            .lines()
            .map(|line| as_url(uncommented(line)).unwrap_or(line.into()) + "\n")
            .collect();
    }
    let header = text.lines().take(MAX_TITLE_LINES).zip(0..).filter_map(|(line, row)| {
        let column = |name: &&str| cells(line).position(|cell| cell.eq_ignore_ascii_case(name));
        Some((row, HEADERS.iter().find_map(column)?))
    });
    let (header_row, column) = header.last().unzip();
    let rewrite = |(line, row): (&str, usize)| {
        let chosen =
            cells(line).enumerate().filter(|(at, _)| column.is_none_or(|column| column == *at));
        let urls: Vec<String> = chosen.filter_map(|(_, cell)| as_url(cell)).collect();
        match urls.is_empty() {
            _ if header_row.is_some_and(|header| row <= header) && urls.is_empty() => {
                "\n".to_owned()
            }
            true if cells(line).all(str::is_empty) => "\n".to_owned(),
            true => format!("{line}\n"),
            false => urls.join("\n") + "\n",
        }
    };
    text.lines().zip(0..).map(rewrite).collect()
}

fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or_default()
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    uncommented(line).split(DELIMITERS).map(bare)
}

fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{FEFF}\u{200B}\u{1A}".contains(c))
}

/// A word, a number or a path is not taken for a host.
fn as_url(cell: &str) -> Option<String> {
    let cell = bare(cell).trim_end_matches('/');
    let site: Site = cell.parse().ok().filter(|_| !cell.contains(['/', '?', ' ', '\t']))?;
    let is_name = site.host.walk().next().is_some();
    let is_address =
        cell.starts_with(site.host.as_str()) && site.host.as_str().contains(['.', '[']);
    (is_name || is_address).then(|| site.url("/").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_become_urls_and_keep_their_lines() {
        let both = "https://a.test/\nhttps://b.test/\n";
        for list in ["A.test.\n\"b.test\" # ours", "a.test, b.test", "a.test\nhttps://b.test/"] {
            assert_eq!(as_urls(list.into()), both, "{list}");
        }
        assert_eq!(as_urls(r#"["a.test", "b.test"]"#.into()), both.trim_end());
        let table = "Our sellers\nDomain;Host;Price\nx.test;a.x.test;1.5\n;;\nx.test;soon;2";
        assert_eq!(as_urls(table.into()), "\n\nhttps://a.x.test/\n\nx.test;soon;2\n");
        assert_eq!(as_urls("1.5\n192.0.2.1".into()), "1.5\nhttps://192.0.2.1/\n");
    }
}
