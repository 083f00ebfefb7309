//! Copies of real catalogues, under `data/catalogues/` in the folder that `SHARED_DIR` names.
//!
//! They name real hosts, so they are read here and never probed.

use std::path::PathBuf;

use tollscope_lists::{Reason, TargetSet};

#[test]
#[ignore = "needs SHARED_DIR"]
fn every_catalogue_loads_with_its_known_counts() {
    let shared = PathBuf::from(std::env::var_os("SHARED_DIR").expect("SHARED_DIR is set"));
    let mut known = 0;
    for entry in std::fs::read_dir(shared.join("data/catalogues")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".json") else { continue };
        let mut set = TargetSet::default();
        let account = set.read(name, &std::fs::read(&path).unwrap(), None).unwrap();
        let targets = set.into_vec();
        let aside = |why| account.set_aside_rows.iter().filter(|row| row.reason == why).count();
        let templates = targets.iter().filter(|target| target.placeholder().is_some()).count();
        let plain_http = targets.iter().filter(|target| target.url.scheme() == "http").count();
        println!("{name}: {} rows, {} kept", account.rows, account.kept);

        assert_eq!(account.rows, targets.len() + account.merged + account.set_aside, "{name}");
        let (seen, wanted) = match name {
            "cdp-bazaar-2025-12-31" => ([account.merged, plain_http], (1400, [2, 40])),
            "aggregator-page-2026-07" => {
                ([aside(Reason::NonHttpScheme), account.kept], (40, [12, 28]))
            }
            "one-url-per-host-2026-07-26" => ([templates, account.kept], (1521, [68, 1521])),
            "mpp-directory-2026-03-25" => {
                ([aside(Reason::Free), account.set_aside], (713, [111, 111]))
            }
            _ => continue,
        };
        assert_eq!((account.rows, seen), wanted, "{name}");
        known += 1;
    }
    assert_eq!(known, 4);
}
