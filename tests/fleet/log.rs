//! The log of a process in the background, which is shown if its test fails.

use std::fs;
use std::path::PathBuf;

pub struct Log(pub PathBuf);

impl Drop for Log {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "-- {}\n{}",
                self.0.display(),
                fs::read_to_string(&self.0).unwrap_or_default()
            );
        }
    }
}
