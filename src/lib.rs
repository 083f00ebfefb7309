//! Is this paid endpoint quoting a price? tollscope probes x402, MPP and paid MCP endpoints
//! without paying, and grades what they answer under a versioned rubric.
//!
//! Grade a response that you already hold. This needs no network and no runtime:
//!
//! ```
//! use tollscope::health::{ProbeClass, judge_saved};
//! use tollscope::{Outcome, Rubric};
//!
//! let saved = b"HTTP/1.1 402 Payment Required\n\
//!     WWW-Authenticate: Payment method=\"stripe\", amount=\"199\", currency=\"usd\"\n\n";
//! let responses = tollscope::evidence::saved::read(saved, None)?;
//! let grade = judge_saved(&responses[0], ProbeClass::Executed, Rubric::LATEST).grade;
//!
//! assert_eq!(grade.outcome, Outcome::Quoted);
//! assert_eq!(grade.rule, "R14d");
//! assert_eq!(grade.quotes[0].price(), "1.99 USD");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Probe a live endpoint, on a Tokio runtime:
//!
//! ```no_run
//! use tollscope::{Checker, Source, Target};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let target = Target::parse("https://api.example.com/weather")?;
//! let checked = Checker::default().check(&target, Source::Untrusted).await;
//! println!("{}", checked.observation.grade.outcome.label());
//! # Ok(())
//! # }
//! ```
//!
//! Depend on it with `default-features = false` to leave out the command line.
//!
//! What these pages show keeps working in later releases. The `tollscope-*` crates behind them are
//! the binary's parts, and may change in any release.

pub use tollscope_evidence::Target;
pub use tollscope_findings::pins::Pins;
pub use tollscope_health::{Observation, Outcome, Rubric};
pub use tollscope_payment::Quote;
pub use tollscope_runs::doctor::Doctor;
pub use tollscope_runs::{Checked, Checker, Discovered, Discoverer, Source};

/// What happened on the wire, before any rubric reads it.
pub mod evidence {
    pub use tollscope_evidence::http::{Head, Header};
    pub use tollscope_evidence::{
        Capture, Cause, EndpointId, EndpointIdError, Failure, Method, Phase, Probe, Reply, Request,
        Response, Route, Skip, SkipReason, Step, Timestamp, Timings, TlsSession, UnknownName, Url,
        UrlError, parse_url,
    };

    /// Saved `curl -i` output and HAR files.
    pub mod saved {
        pub use tollscope_evidence::saved::{Saved, SavedError, read};
    }
}

/// How requests are sent, and which may be.
pub mod net {
    pub use tollscope_net::{Client, ExtraRoots, Options, Proxy, ProxyError, RootsError};
    pub use tollscope_runs::{Policy, References};
}

/// The payment challenges in a response, read with no rubric.
pub mod payment {
    pub use tollscope_payment::{Attempt, Carrier, Fault, MppReading, Rail, read_challenges};
}

/// Is it quoting a price?
pub mod health {
    pub use tollscope_health::{
        Confidence, Evidence, Grade, ParseAttempt, Place, ProbeClass, Rule, RuleId, RuleKind,
        Scope, SubCode, UnknownVersion, Vendor, judge_saved,
    };
}

/// Is it the quote that the user knew?
pub mod pins {
    pub use tollscope_findings::FileError;
    pub use tollscope_findings::pins::{Reason, Refusal, Verdict};
}

/// Why can nobody pay?
pub mod doctor {
    pub use tollscope_findings::{
        Case, Conclusion, Definition, Diagnosis, Excerpt, FailOn, Finding, FindingId, Gate,
        NotChecked, Party, Payer, Review, Severity, Tokens, Verdict, diagnose, review,
    };
    pub use tollscope_runs::doctor::{Located, Report, RouteReport, SkippedRoute};
}

/// Can it be found without a registry?
pub mod discovery {
    pub use tollscope_discovery::resolution::{Problem, Report, Verdict, Via};
    pub use tollscope_discovery::suggest::{Inference, Suggestion};
    pub use tollscope_discovery::{Host, HostError, Site};

    /// The `_x402` TXT record.
    pub mod txt {
        pub use tollscope_discovery::txt::{Diagnosis, Fault, FaultId, Record, Verdict, diagnose};
    }

    /// The `/.well-known/x402` manifest.
    pub mod manifest {
        pub use tollscope_discovery::manifest::{
            Contents, Dropped, Facilitator, Kind, Lint, NotJson, PaymentKind, Place, Resource,
            Source, Violation, lint,
        };
    }
}

/// Can an agent read, agree to and prove the terms?
pub mod readiness {
    pub use tollscope_readiness::{
        CriterionResult, DimensionLevel, Exhibit, HeadlineResult, Ladder, NextStep, Report,
        RubricRef, Verdict,
    };
    pub use tollscope_runs::audit::{Audited, Auditor, Site};

    /// The hash and the link of the terms, as a challenge carries them.
    pub mod placement {
        pub use tollscope_readiness::AtrHash;
        pub use tollscope_readiness::placement::{Binding, Fault, Offer, Protocol, read};
    }
}

/// Reading and proving what a collector has sealed.
pub mod archive {
    pub use tollscope_archive::verify::{Options, Problem, Report, RowCounts, verify};
    pub use tollscope_archive::{
        Archive, CorrectionNote, Digest, Error, Period, PublicKey, Result,
    };
    pub use tollscope_index::export::{Exported, Filter, Format, export};
    pub use tollscope_index::history::{
        Change, ChangeKind, FullRow, History, Missed, Reading, Span, Subject, TickRef, history,
        rows,
    };
}
