//! Bare host names, which a census and an audit take and a target list does not.

mod cell;
mod json;
mod table;

use tollscope_evidence::json::Json;

/// The likeliest last, since that one wins a tie.
const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];

/// What is wanted of the rows of a list that has to be rewritten.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Their hosts. No row is set aside for what another cell holds.
    Hosts,
    /// Their methods, bodies and tools too.
    Requests,
}

/// The same list with each bare host as a URL on the same line, so that the reader of target lists
/// accounts for every row. A list that has no bare host comes back as it is.
pub fn as_urls(text: String, keep: Keep) -> Result<String, String> {
    let plain: String =
        text.lines().flat_map(|line| [if is_comment(line) { "" } else { line }, "\n"]).collect();
    if let Ok(json) = Json::parse(&plain) {
        return Ok(json::with_urls(&plain, json, keep).unwrap_or(text));
    }
    // JSON lines, or a broken document, which the reader of target lists explains.
    let start = plain.trim_start();
    let is_array = start.strip_prefix('[').is_some_and(|s| s.trim_start().starts_with(['{', '"']));
    if is_array || start.starts_with(['{', '<']) {
        return Ok(text);
    }
    Ok(table::with_urls(&plain, keep)?.unwrap_or(text))
}

/// A first column may be headed `#`, and hold cells such as `#1` or `#N/A`.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let is_cell = |rest: &str| {
        rest.split_once(DELIMITERS).is_some_and(|(first, _)| !first.contains([' ', '.', ':']))
    };
    line.strip_prefix('#').is_some_and(|rest| !is_cell(rest))
        || line.starts_with("// ")
        || line.starts_with("```")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(list: &str) -> String {
        as_urls(list.into(), Keep::Hosts).unwrap()
    }

    /// The URLs that the reader of target lists then finds, and the lines that it sets aside.
    fn read(list: &str) -> (Vec<String>, Vec<usize>) {
        let mut set = tollscope_lists::TargetSet::default();
        let account = set.read("list", urls(list).as_bytes(), None).unwrap();
        let found = set.into_vec().into_iter().map(|target| target.url.into());
        (found.collect(), account.set_aside_rows.iter().map(|row| row.place.line).collect())
    }

    const BOTH: [&str; 2] = ["https://a.test/", "https://b.test/"];

    #[test]
    fn hosts_become_urls_and_keep_their_lines() {
        let both = "https://a.test/\nhttps://b.test/\n";
        for list in
            ["A.test.\n\"b.test\" # ours, j.smith", "a.test, b.test", "a.test\nhttps://b.test/"]
        {
            assert_eq!(urls(list), both, "{list}");
        }
        for json in [
            r#"[null, "a.test", "https://b.test/"]"#,
            r#"["a.test", {"url": "https://b.test/", "method": "ANY"}]"#,
            r#"["a.test # see https://c.test/", "b.test"]"#,
            "# ours\n[{\"host\": \"a.test\"}, \"b.test\"]",
        ] {
            assert_eq!(read(json).0, BOTH, "{json}");
        }
        let spread = "{\"hosts\": [\n{\n\"host\": \"a.test\"\n},\n\"soon\", \"b.test\",\n{\n}]}";
        assert_eq!(read(spread), (BOTH.map(String::from).into(), vec![5, 6]));
        assert_eq!(
            urls("rank,host\n#1,a.test\n2,b.test"),
            "url\n(a row that starts as a comment does)\nhttps://b.test/\n"
        );
        let table = "Our sellers\nDomain;Host;Price\nx.test;a.x.test;1.5\n;;\nx.test;soon;2";
        assert_eq!(urls(table), "url\n\nhttps://a.x.test/\n\n(soon)\n");
        assert_eq!(urls("1.5\n192.0.2.1"), "(1.5)\nhttps://192.0.2.1/\n");
    }

    #[test]
    fn only_the_column_of_hosts_is_taken() {
        for table in [
            "host,kind\na.test,domain\nb.test,host",
            "a.test,domain\nb.test,name",
            "https://a.test,Weather\nb.test,Maps",
            "name,endpoint\nWeather.ai,a.test\nMaps.io,https://b.test/",
            "site,owner\na.test,john.smith\nb.test,jane.doe",
            "note,host\n\"one, c.test,\nd.test\",a.test\nSeller #2,b.test",
            "# from https://c.test/\nhost,notes\na.test,https://c.test/docs\nb.test,",
            "Hosts\n#\tHost name\n1\ta.test\n2\tb.test",
            "host,url\na.test,https://a.test/x\nb.test,",
            "name,price\na.test,1.5\nb.test,2",
            "url,method,live from\na.test,,\nhttps://b.test/,ANY,01/02/2027",
        ] {
            assert_eq!(read(table).0, BOTH, "{table}");
        }
        for list in [
            "name,url\nWeather.ai,https://a.test/",
            "https://a.test/?in=x,b.test",
            "POST,https://a.test/",
        ] {
            assert_eq!(urls(list), list);
        }
    }

    #[test]
    fn a_comma_stays_in_a_url_that_is_quoted_or_under_a_header_of_one_word() {
        let rows = ["https://a.test/btc,eth", "https://b.test/btc,sol"];
        for header in ["url", "Host"] {
            let list = format!("{header}\n{}", rows.join("\n"));
            assert_eq!(read(&list), (rows.map(String::from).into(), vec![]));
        }
        let in_quotes = "https://b.test/?m=GET,POST";
        assert_eq!(read(&format!("url,note\na.test,\n\"{in_quotes}\",x")).0[1], in_quotes);
        let (found, set_aside) = read("url\nhttps://a.test/,POST\nb.test");
        assert_eq!((found, set_aside), (BOTH.map(String::from).into(), vec![]));
    }

    #[test]
    fn a_table_that_can_be_read_two_ways_is_refused() {
        for (table, why) in [
            ("name,address\nWeather.ai,a.test", "columns 1 (name) and 2 (address)"),
            ("seller,owner\na.test,john.smith", "columns 1 and 2"),
            ("a.test,john.smith\nb.test,jane.doe", "columns 1 and 2"),
            ("host,url\na.test,https://docs.test/", "columns 1 (host) and 2 (url)"),
            ("host,note\na.test,\"open\nb.test,x", "line 2: a quote"),
            ("host,note\na.test,\"open\nb.test,5\" disk", "line 2: a quote"),
        ] {
            assert!(as_urls(table.into(), Keep::Hosts).unwrap_err().starts_with(why), "{table}");
        }
    }
}
