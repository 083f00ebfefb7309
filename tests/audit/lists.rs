//! Many origins, typed or in a file.

use crate::shop::*;

#[test]
fn a_file_may_name_bare_hosts_and_a_row_that_is_set_aside_keeps_the_gate_shut() {
    let shop = Shop::bare();
    let port = shop.server.address().port();
    let hosts = format!("shop.test:{port} # ours\nother.test:{port}\n");
    let gate = |list: &str| {
        let flags =
            ["audit", "sites.txt", "--json", "--allow-private", "--require", "discoverable"];
        let run = shop.write("sites.txt", list).run(&flags);
        (run.lines().len(), run.code)
    };
    assert_eq!(gate(&hosts), (2, 0));
    assert_eq!(gate(&format!("{hosts}ftp://shop.test/\n")), (2, 3));
}

#[test]
fn bare_hosts_read_the_same_from_a_file_and_from_a_url() {
    let shop = Shop::bare();
    let host = format!("other.test:{}", shop.server.address().port());
    let record = format!(r#"{{"host": "{host}"}}"#);
    for list in [host.clone(), format!("[{record}]"), format!("{record}\n{record}\n")] {
        shop.write("sites", &list);
        shop.set("/sites", text(list.clone()));
        for source in ["sites", &shop.url("/sites")] {
            let report = shop.run(&["audit", "--list", source, "--json", "--allow-private"]).only();
            assert_eq!(report["origin"], format!("https://{host}"), "{source}: {list}");
        }
    }
}

#[test]
fn the_routes_of_one_origin_are_merged() {
    let shop = Shop::provable();
    shop.set("/.well-known/x402", Page::status(404));
    let (home, paid) = (shop.url("/"), shop.url("/paid"));
    shop.write("sites.txt", format!("{home}\n{paid}\n"));
    for given in [[&*home, &*paid], ["sites.txt", "--allow-private"]] {
        let report = shop.run(&[&["audit", "--json"], &given[..]].concat()).only();
        assert_is(judged(&report, "R6.3"), "met", "");
    }
}

#[test]
fn a_missing_file_is_not_looked_up_as_a_host() {
    let shop = Shop::bare();
    for name in ["origins", "Origins.TXT", "sites.lst", "lists/shops"] {
        shop.run(&["audit", name]).assert_refused(&format!("there is no file {name}"));
    }
}
