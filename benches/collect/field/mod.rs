//! A population that looks like the field, where pace, timeouts and disk matter more than CPU.
//!
//! Its parts mostly wait, so they run side by side, each with servers and an archive of its own.

mod answers;
mod archive;
mod pace;
mod sellers;

use std::path::Path;

use self::pace::Order;
use crate::Result;

/// One host in this many is a black hole.
const BLACK_HOLE_EVERY: usize = 25;

/// Measures something, and gives the lines to print.
type Part = fn(&Setup) -> Result<String>;

const PARTS: [(&str, Part); 5] = [
    ("crowd", |setup| pace::crowd(setup, Order::Mixed)),
    ("crowd", |setup| pace::crowd(setup, Order::BlackHolesFirst)),
    ("archive", archive::growth),
    ("coverage", pace::coverage),
    ("black-hole", pace::black_hole),
];

struct Setup<'a> {
    binary: &'a Path,
    scale: f64,
}

impl Setup<'_> {
    fn scaled(&self, full: usize) -> usize {
        (full as f64 * self.scale).ceil() as usize
    }
}

pub fn run(binary: &Path, chosen: &[String]) -> Result<()> {
    if let Some(unknown) = chosen.iter().find(|arg| PARTS.iter().all(|(name, _)| name != arg)) {
        return Err(format!("{unknown} is not crowd, archive, coverage or black-hole").into());
    }
    let scale = std::env::var("SCALE").map_or(Some(1.0), |text| text.parse().ok());
    let scale = scale.filter(|scale| (0.02..=10.0).contains(scale));
    let setup = &Setup { binary, scale: scale.ok_or("SCALE must be from 0.02 to 10")? };
    std::thread::scope(|scope| {
        let running: Vec<_> = PARTS
            .into_iter()
            .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|arg| arg == name))
            .map(|(name, part)| {
                scope.spawn(move || match part(setup) {
                    Ok(lines) => {
                        println!("\n{lines}");
                        Ok(())
                    }
                    Err(error) => Err(format!("{name}: {error}")),
                })
            })
            .collect();
        running.into_iter().try_for_each(|part| Ok(part.join().map_err(|_| "a part failed")??))
    })
}
