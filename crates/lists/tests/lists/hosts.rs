//! Lists that may name bare hosts, as those of an audit and a census may.

use tollscope_lists::{ListError, bare_host};

use super::*;

const BOTH: [&str; 2] = ["https://a.test/", "https://b.test/"];

fn read(entries: Entries, list: impl AsRef<[u8]>) -> Result<Loaded, ListError> {
    let mut set = TargetSet::new(entries);
    let account = set.read("list", list.as_ref(), None)?;
    Ok(Loaded { targets: set.into_vec(), account })
}

/// The targets, and the lines that were set aside.
#[track_caller]
fn found(entries: Entries, list: &str) -> (Vec<String>, Vec<usize>) {
    let loaded = read(entries, list).unwrap_or_else(|error| panic!("{list}: {error}"));
    (loaded.shown(), loaded.account.set_aside_rows.iter().map(|row| row.place.line).collect())
}

fn both(set_aside: &[usize]) -> (Vec<String>, Vec<usize>) {
    (BOTH.map(String::from).into(), set_aside.into())
}

#[test]
fn hosts_are_read_from_lines_tables_and_json() {
    for list in [
        "A.test\n\"b.test\" # ours, j.smith",
        "a.test, b.test",
        "a.test\nhttps://b.test/",
        "Our sellers\n\nHost\n'a.test'\n\nb.test/",
        "\u{FEFF}rank;Host;note\r\n1;a.test;x\r\n;;\r\n2;\"b.test\";",
        "name,url\nA,a.test\nB,https://b.test/",
        r#"["a.test # see https://c.test/", "b.test"]"#,
        "# ours\n[{\"host\": \"a.test\"}, \"b.test\"]",
        "{\"host\": \"a.test\"}\n{\"Domain\": \"b.test\"}",
        "\"a.test\"\n\"b.test\"",
        r#"{"hosts": ["a.test", "b.test"]}"#,
    ] {
        for entries in [Entries::Sites, Entries::Hosts] {
            assert_eq!(found(entries, list), both(&[]), "{list}");
        }
    }
    assert_refused("a.test\nb.test", "no usable row");
}

#[test]
fn a_row_with_no_host_is_set_aside_at_its_line() {
    for (list, lines) in [
        (r#"[null, "a.test", "https://b.test/"]"#, &[1][..]),
        ("{\"hosts\": [\n{\n\"host\": \"a.test\"\n},\n\"soon\", \"b.test\",\n{\n}]}", &[5, 6]),
        ("rank,host\n#1,c.test\n2,a.test\n3,b.test", &[2]),
        ("Ours\nDomain;Host;Price\nx.test;a.test;1.5\n;;\nx.test;soon;2\nx.test;b.test;", &[5]),
        ("1.5\na.test\n*.c.test\nb.test", &[1, 3]),
    ] {
        assert_eq!(found(Entries::Hosts, list), both(lines), "{list}");
    }
    let latin = read(Entries::Hosts, b"host,note\na.test,caf\xE9\nb\xFCcher.test,x").unwrap();
    assert_eq!(
        (latin.shown(), latin.set_aside()),
        (vec![BOTH[0].into()], vec!["line 3 unreadable-row".into()])
    );
}

#[test]
fn a_word_a_number_or_a_pattern_is_no_host() {
    for host in ["a.test", "a.test:8443/paid", "localhost", "192.0.2.1", "[::1]", "bücher.test"] {
        assert!(bare_host(host).is_some(), "{host}");
    }
    for other in ["soon", "1.5", "*.a.test", ".a.test", "/a.test", "me@a.test", "a.test,x", ""] {
        assert_eq!(bare_host(other), None, "{other}");
    }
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
        "host,url\na.test,https://a.test/\nb.test,",
        "c.test/docs,a.test\n,b.test",
        "\"docs\", \"Hosts\"\n\"https://c.test/\", \"a.test\"\n\"\", \"b.test\"",
        "name,price\na.test,1.5\nb.test,2",
        "url,method,live from\na.test,,\nhttps://b.test/,ANY,01/02/2027",
        "url\nhttps://a.test/,POST\nb.test",
        r#"["a.test", {"url": "https://b.test/", "method": "ANY"}]"#,
    ] {
        assert_eq!(found(Entries::Hosts, table), both(&[]), "{table}");
    }
}

#[test]
fn a_comma_stays_in_a_url_that_is_quoted_in_a_query_or_under_a_header_of_one_word() {
    let rows = ["https://a.test/btc,eth", "https://b.test/btc,sol"];
    for header in ["url", "Host"] {
        let list = format!("{header}\n{}", rows.join("\n"));
        assert_eq!(found(Entries::Sites, &list), (rows.map(String::from).into(), vec![]));
    }
    let url = "https://b.test/?m=GET,POST";
    assert_eq!(found(Entries::Sites, &format!("url,note\na.test,\n\"{url}\",x")).0[1], url);
    assert_eq!(
        found(Entries::Sites, "https://a.test/?in=x,b.test").0,
        ["https://a.test/?in=x,b.test"]
    );
}

#[test]
fn a_table_that_can_be_read_two_ways_is_refused() {
    for (table, why) in [
        ("name,address\nWeather.ai,a.test", "line 2: columns 1 (name) and 2 (address)"),
        ("seller,owner\na.test,john.smith", "line 2: columns 1 and 2"),
        ("a.test,john.smith\nb.test,jane.doe", "line 1: columns 1 and 2"),
        ("host,url\na.test,https://docs.test/", "line 2: columns 1 (host) and 2 (url)"),
        ("host,note\na.test,\"open\nb.test,x", "line 2: a quote"),
        ("host,note\na.test,\"open\nb.test,5\" disk", "line 2: a quote"),
    ] {
        let error = read(Entries::Hosts, table).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.starts_with(why)), "{table}: {error:?}");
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
        let wanted = ["POST https://a.test/x [1]", "https://b.test/", "GET https://a.test/x"];
        assert_eq!(found(Entries::Sites, list).0, wanted, "{list}");
    }
}

#[test]
fn a_row_reads_the_same_beside_a_bare_host_as_in_a_list_of_urls() {
    let bodies =
        ["", "5", "null", "N/A", "q=1", r#""{""q"":1,}""#, r#""""hi""""#, "\"[\n1]\"", "[1],x"];
    for (method, body) in ["POST", "ANY", ""].iter().flat_map(|m| bodies.map(|b| (m, b))) {
        let list = |other: &str| {
            format!(
                "Ours\nurl,method,body\n\"https://a.test/x,y\",{method},{body}\n{other},,\nsoon,,"
            )
        };
        let (bare, whole) = (list("b.test"), list("https://b.test/"));
        assert_eq!(found(Entries::Sites, &bare), found(Entries::Urls, &whole), "{method} {body}");
    }
}
