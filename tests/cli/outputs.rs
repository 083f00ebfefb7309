//! The files that commands write, and what they must leave alone.

use std::fs;
use std::io::Read;

use serde_json::json;
use tempfile::TempDir;
use tollscope_loopback::Server;

use crate::support::*;

struct Folder {
    server: Server,
    root: TempDir,
}

impl Folder {
    /// With a list of one paid route, and its archive `tolls`, whose key is `tolls.key`.
    fn with_archive() -> Self {
        let server = Server::http(|request| match request.path.as_str() {
            "/a" => paywall(),
            _ => tollscope_loopback::Page::status(404),
        });
        let folder = Self { server: server.unwrap(), root: tempfile::tempdir().unwrap() };
        fs::write(folder.root.path().join("list.txt"), folder.server.url("/a")).unwrap();
        let collect = "collect list.txt --archive tolls --key-file tolls.key --host-rate 0";
        assert_eq!(folder.run(collect).code, 0);
        folder
    }

    fn run(&self, line: &str) -> Run {
        let line = line.replace("URL", &self.server.url("/a"));
        let mut command = tollscope(&line.split(' ').collect::<Vec<_>>());
        Run::of(command.current_dir(self.root.path()).env("TOLLSCOPE_ALLOW_PRIVATE", "true"))
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.root.path().join(name)).unwrap()
    }
}

#[test]
fn no_output_replaces_a_key_an_input_or_a_file_of_an_archive() {
    let folder = Folder::with_archive();
    for (line, file, why) in [
        ("export --archive tolls --format csv --out tolls.key", "tolls.key", "a private key"),
        ("audit list.txt --html=./list.txt", "list.txt", "also an input"),
        ("doctor URL --html tolls/latest-seal.json", "tolls/latest-seal.json", "an archive's own"),
    ] {
        let before = folder.read(file);
        folder.run(line).assert_refused(why);
        assert_eq!(folder.read(file), before, "{line}");
    }
    folder.run("doctor URL --sarif -").assert_refused("needs a file");
}

#[test]
fn an_input_is_safe_however_it_was_named() {
    let folder = Folder::with_archive();
    let path = |name: &str| folder.root.path().join(name);
    fs::copy(path("list.txt"), path("origins")).unwrap();
    for name in ["by-variable.toml", "by-setting.toml"] {
        fs::write(path(name), "format = 1\n").unwrap();
    }
    fs::write(path("tollscope.toml"), "tokens = 'by-setting.toml'").unwrap();
    let (url, in_folder) = (folder.server.url("/a"), |args: &[&str]| {
        let mut command = tollscope(args);
        command.current_dir(folder.root.path());
        command
    });
    let mut by_variable = in_folder(&["doctor", &url, "--sarif", "by-variable.toml"]);
    by_variable.env("TOLLSCOPE_TOKENS", "by-variable.toml");
    let mut unread = in_folder(&["doctor", &url, "--sarif", "origins"]);
    unread.env("TOLLSCOPE_PINS", "origins");
    for (mut command, file) in [
        (unread, "origins"),
        (in_folder(&["doctor", &url, "--sarif", "origins", "--source-file", "origins"]), "origins"),
        (in_folder(&["audit", "origins", "--html", "origins"]), "origins"),
        (by_variable, "by-variable.toml"),
        (in_folder(&["doctor", &url, "--sarif", "by-setting.toml"]), "by-setting.toml"),
        (in_folder(&["doctor", &url, "--sarif", "tollscope.toml"]), "tollscope.toml"),
    ] {
        let before = folder.read(file);
        Run::of(&mut command).assert_refused("also an input");
        assert_eq!(folder.read(file), before, "{file}");
    }
    folder.run("doctor URL --sarif new --junit ./new").assert_refused("two outputs");
}

#[test]
fn an_export_is_what_its_name_says() {
    let folder = Folder::with_archive();
    let export = |name: &str| {
        assert_eq!(folder.run(&format!("export --archive tolls --out {name}")).code, 0);
        folder.read(name)
    };
    for name in ["rows.csv", "rows.jsonl", "captures.warc"] {
        let (plain, mut unpacked) = (export(name), Vec::new());
        let packed = export(&format!("{name}.gz"));
        flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
        assert!(plain.len() > 300 && plain == unpacked, "{name}");
    }
    folder.run("export --archive tolls --out rows.xlsx").assert_refused("no format ends in .xlsx");
    assert_eq!(folder.run("export --archive tolls --vantage local").lines().len(), 1);
    assert_eq!(folder.run("export --archive tolls --vantage other").lines().len(), 0);
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_through_its_link_and_keeps_its_mode_and_line_ends() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with_archive();
    let (real, link) = (folder.root.path().join("real.toml"), folder.root.path().join("pins.toml"));
    fs::write(&real, "format = 1\r\n").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&real, &link).unwrap();
    let checked = folder.run("check URL --pins pins.toml --update-pins --json");

    assert_has(&checked.only(), json!({"result": "passed"}));
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o600);
    assert!(fs::read_to_string(real).unwrap().contains("max_amount = \"10000\"\r\n"));
}

#[test]
fn a_bad_list_makes_no_archive_and_an_unmade_archive_stops_no_check() {
    let folder = Folder::with_archive();
    fs::write(folder.root.path().join("tollscope.toml"), "archive = 'later'").unwrap();
    fs::write(folder.root.path().join("junk.txt"), "no URL here").unwrap();
    folder.run("collect junk.txt").assert_refused("no usable row");
    assert!(!folder.root.path().join("later").exists());
    assert_eq!(folder.run("check URL").code, 0);
}
