//! What one whole process used, as the system accounts for it.

use std::process::Command;

use crate::Result;

pub struct Usage {
    /// User and system seconds.
    pub cpu: f64,
    pub wall: f64,
    pub peak_mib: f64,
    pub stdout: String,
}

pub fn measure(command: &Command) -> Result<Usage> {
    let mut timed = Command::new("time");
    timed.args(["-f", "%U %S %e %M"]).arg(command.get_program()).args(command.get_args());
    let output = timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref())).output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let figures = stderr.lines().last().unwrap_or_default().split(' ').flat_map(str::parse);
    match figures.collect::<Vec<f64>>()[..] {
        [user, system, wall, peak_kib] if output.status.success() => Ok(Usage {
            cpu: user + system,
            wall,
            peak_mib: peak_kib / 1024.0,
            stdout: String::from_utf8(output.stdout)?,
        }),
        _ => Err(format!("{command:?} failed: {stderr}").into()),
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
