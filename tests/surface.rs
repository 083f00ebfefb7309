//! The library's supported surface, read from its reference pages. A line may be added to the
//! snapshot, but none that was released may change or go.

use std::fs;
use std::path::{Path, PathBuf};

use html5gum::{Token, Tokenizer};

fn pages(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|one| one.unwrap().path()).collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] })
        .collect()
}

/// The declarations on an item's page, and the links in them that leave the supported pages.
fn declarations(page: &str, leaks: &mut Vec<String>) -> Vec<String> {
    let own = page.split(r#"id="trait-implementations""#).next().unwrap();
    let own = own.split(r#"id="synthetic-implementations""#).next().unwrap();
    let (mut found, mut within) = (Vec::<String>::new(), None);
    for token in Tokenizer::new(own).map(Result::unwrap) {
        match token {
            Token::StartTag(tag) => {
                let value = |name: &str| {
                    let value = tag.attributes.get(name.as_bytes());
                    value
                        .map(|value| String::from_utf8_lossy(value).into_owned())
                        .unwrap_or_default()
                };
                if value("class").contains("item-decl")
                    || (value("class") == "code-header" && *tag.name == b"h4")
                {
                    found.push(String::new());
                    within = Some(tag.name);
                } else if within.is_some() && value("href").contains("../tollscope_") {
                    leaks.push(value("title"));
                }
            }
            Token::EndTag(tag) if within.as_ref() == Some(&tag.name) => within = None,
            Token::String(text) if within.is_some() => {
                found.last_mut().unwrap().push_str(&String::from_utf8_lossy(&text));
            }
            _ => {}
        }
    }
    found
}

#[test]
#[ignore = "reads what `cargo doc --no-deps` wrote"]
fn the_surface_is_as_recorded_and_names_no_inner_type() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../doc/tollscope");
    let (mut surface, mut leaks) = (String::new(), Vec::new());
    let folded = regex::Regex::new(r"Show \d+ (fields|variants)").unwrap();
    let is_another_crates = |path: &PathBuf| {
        ["struct.Url.html", "struct.Timestamp.html"].iter().any(|name| path.ends_with(name))
    };
    for path in pages(&root).into_iter().filter(|path| !is_another_crates(path)) {
        let found = declarations(&fs::read_to_string(&path).unwrap(), &mut leaks);
        let Some((item, members)) = found.split_first() else { continue };
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        surface += &format!("## {}\n{}\n", name.display(), folded.replace(item, ""));
        for member in members {
            surface += &(member.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
        }
    }
    assert_eq!(leaks, [""; 0], "export these from src/lib.rs, or hide what names them");
    insta::assert_snapshot!("surface", surface);
}
