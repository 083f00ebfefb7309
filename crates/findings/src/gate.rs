//! Which findings fail a run.

use std::cmp::Reverse;

use tollscope_evidence::named_enum;

use crate::{Diagnosis, FindingId, Severity};

named_enum! {
    /// The least severity that fails a run.
    pub enum FailOn {
        /// Errors fail it.
        Error = "error",
        /// Warnings and errors fail it.
        Warning = "warning",
        /// Any finding fails it.
        Info = "info",
        /// No finding fails it.
        Never = "never",
    }
}

impl FailOn {
    /// Whether a finding of this severity fails a run.
    #[doc(hidden)]
    pub fn takes(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Info => true,
            Self::Never => false,
        }
    }
}

named_enum! {
    /// What a user makes of one kind of finding.
    pub enum Level {
        /// It is an error.
        Error = "error",
        /// It is a warning.
        Warning = "warning",
        /// It is worth knowing.
        Info = "info",
        /// It is set aside.
        Ignore = "ignore",
    }
}

/// A user's thresholds. They change neither a grade nor who can pay.
#[derive(Debug, Clone)]
pub struct Gate {
    fail_on: FailOn,
    levels: Vec<(FindingId, Level)>,
}

impl Default for Gate {
    fn default() -> Self {
        Self::new(FailOn::Error, [])
    }
}

impl Gate {
    /// A gate. Of several levels for one id, the last counts.
    pub fn new(fail_on: FailOn, levels: impl IntoIterator<Item = (FindingId, Level)>) -> Self {
        Self { fail_on, levels: levels.into_iter().collect() }
    }

    /// The least severity that fails.
    pub fn fail_on(&self) -> FailOn {
        self.fail_on
    }

    /// Gives each finding the user's severity, and sets the ignored ones aside.
    pub fn apply(&self, diagnosis: &mut Diagnosis) {
        for mut finding in std::mem::take(&mut diagnosis.findings) {
            let level = self.levels.iter().rfind(|(id, _)| *id == finding.id);
            finding.severity = match level.map(|(_, level)| level) {
                None => finding.severity,
                Some(Level::Error) => Severity::Error,
                Some(Level::Warning) => Severity::Warning,
                Some(Level::Info) => Severity::Info,
                Some(Level::Ignore) => {
                    diagnosis.ignored.push(finding);
                    continue;
                }
            };
            diagnosis.findings.push(finding);
        }
        diagnosis.findings.sort_by_key(|finding| Reverse(finding.severity));
    }
}
