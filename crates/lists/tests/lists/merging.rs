//! Duplicates, within a list and across lists.

use super::*;

#[test]
fn the_better_copy_wins_in_either_order_and_keeps_the_launch_date() {
    let bare = r#"{"url": "https://A.test/u/{user}", "method": "POST", "live_from": "2027-01-31"}"#;
    let filled = r#"{"url": "https://a.test/u/7", "listed_url": "https://a.test/u/:id", "method": "POST", "body": [1]}"#;
    for rows in [[bare, filled], [filled, bare]] {
        let loaded = load(Format::JsonLines, rows.join("\n"));
        assert_eq!(loaded.shown(), ["POST https://a.test/u/7 [1] 2027-01-31T00:00:00Z"]);
        let merged = &loaded.account.merged_rows[0];
        assert_eq!((merged.place.line, merged.endpoint_id), (2, loaded.targets[0].id()));
    }
}

#[test]
fn a_list_that_fails_part_way_leaves_no_trace() {
    let mut set = TargetSet::default();
    set.read("first", b"https://a.test/", None).unwrap();
    let broken = "url,body\nhttps://a.test/,[1]\nhttps://b.test/,\nhttps://c.test/,\"[\n1\n";
    set.read("broken", broken.as_bytes(), None).unwrap_err();
    let account = set.read("last", b"https://b.test/\nhttps://a.test/", None).unwrap();

    assert_eq!((account.kept, account.merged), (1, 1));
    let loaded = Loaded { targets: set.into_vec(), account };
    assert_eq!(loaded.shown(), ["https://a.test/", "https://b.test/"]);
}
