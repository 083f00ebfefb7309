//! Lists of sites to audit, which may name bare hosts.

use tollscope_evidence::{Target, Url, host_of, parse_url, text};
use tollscope_lists::{ListAccount, MAX_LIST_BYTES, TargetSet};

use crate::host_list::{self, Keep};

/// The largest file of origins, in bytes.
pub const MAX_ORIGINS_BYTES: usize = MAX_LIST_BYTES;

/// Reads a target list that may also name bare hosts, as a census's may.
pub fn read_origins(name: &str, bytes: &[u8]) -> Result<(Vec<Target>, ListAccount), String> {
    // A line of its own can have what a census has no use for: a path, or a name such as localhost.
    let with_scheme = |line: &str| {
        let url = bare_host(line.split('#').next().unwrap_or_default().trim());
        url.map_or(line.to_owned(), String::from) + "\n"
    };
    let text = text::decode_file(bytes);
    let is_json = text.trim_start().starts_with(['{', '[']);
    let text = if is_json { text } else { text.lines().map(with_scheme).collect() };
    let list = host_list::as_urls(text, Keep::Requests)?;
    let mut set = TargetSet::default();
    let account = set.read(name, list.as_bytes(), None).map_err(|error| error.to_string())?;
    Ok((set.into_vec(), account))
}

/// The HTTPS URL of a host, perhaps with a port and a path. A lone word or a number is no host.
pub fn bare_host(text: &str) -> Option<Url> {
    let is_foreign = |c: char| c.is_whitespace() || "\",;|*\\".contains(c);
    if text.contains("://") || text.contains(is_foreign) || text.starts_with(['.', '/']) {
        return None;
    }
    let url = parse_url(&format!("https://{text}")).ok()?;
    let is_host = match url.domain() {
        Some(name) => name.contains('.') || name == "localhost" || url.port().is_some(),
        None => text.starts_with('[') || text.starts_with(host_of(&url)),
    };
    is_host.then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_read_from_lines_tables_and_json() {
        for list in [
            "a.test\nb.test",
            "host\na.test\nb.test",
            "rank;Host;note\r\n1;a.test;x\r\n2;\"b.test\";",
            "name,url\nA,a.test\nB,https://b.test/",
            r#"["a.test", "b.test"]"#,
        ] {
            let (targets, account) = read_origins("list", list.as_bytes()).unwrap();
            let urls: Vec<_> = targets.iter().map(|target| target.url.as_str()).collect();
            assert_eq!(
                (urls, account.set_aside),
                (vec!["https://a.test/", "https://b.test/"], 0),
                "{list}"
            );
        }
    }

    #[test]
    fn a_bare_host_takes_nothing_from_the_other_rows() {
        for list in [
            "URL,HTTP Method,body\nhttps://a.test/x,POST,[1]\nb.test,,\nhttps://a.test/x,GET,",
            r#"[{"url": "https://a.test/x", "method": "POST", "body": [1]}, {"Host": "b.test"},
                "GET https://a.test/x"]"#,
            r#"[{"host": "https://a.test/x", "method": "POST", "body": [1]}, "b.test",
                "GET https://a.test/x"]"#,
            "https://a.test/x,POST,[1]\nb.test,GET,x\nhttps://a.test/x,GET",
            "website;verb;body\nhttps://a.test/x;POST;\"[\n1]\"\nb.test\nhttps://a.test/x;GET",
            "host,url,method,body\na.test,https://a.test/x,POST,[1]\nb.test\na.test,https://a.test/x,GET",
            "POST,https://a.test/x,[1]\nGET,b.test,\nGET,https://a.test/x",
        ] {
            let (targets, _) = read_origins("list", list.as_bytes()).unwrap();
            let [first, second, third] = &targets[..] else { panic!("{targets:?}") };
            assert_eq!(first.example.as_deref(), Some("[1]"), "{list}");
            assert_eq!(second.url.as_str(), "https://b.test/");
            assert_eq!((&third.url, third.method), (&first.url, "GET".parse().ok()));
        }
        assert_eq!(bare_host("*.a.test"), None);
    }

    #[test]
    fn a_row_reads_the_same_beside_a_bare_host_as_beside_a_url() {
        let bodies =
            ["", "5", "null", "N/A", "q=1", r#""{""q"":1,}""#, r#""""hi""""#, "\"[\n1]\"", "[1],x"];
        for (method, body) in ["POST", "ANY", ""].iter().flat_map(|m| bodies.map(|b| (m, b))) {
            let [bare, whole] = ["b.test", "https://b.test/"].map(|other| {
                let list = format!(
                    "Ours\nurl,method,body\n\"https://a.test/x,y\",{method},{body}\n{other},,\nsoon,,"
                );
                let (targets, account) = read_origins("list", list.as_bytes()).unwrap();
                let lines = account.set_aside_rows.iter().map(|row| row.place.line);
                (targets, lines.collect::<Vec<_>>())
            });
            assert_eq!(bare, whole, "{method} {body}");
        }
    }
}
