//! Grades one reply.

use serde::{Deserialize, Serialize};
use tollscope_evidence::{Reply, Skip, SkipReason, VantageCheck, text};
use tollscope_payment::{Attempt, Carrier, Fault, Quote, cap_quotes, distinct_quotes};

use crate::answer::Answer;
use crate::rules::{self, Subject};
use crate::{
    Confidence, Detail, Evidence, Outcome, REVISION, Rubric, RuleId, SubCode, Vendor, refusal,
};

/// What the rubric makes of one reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grade {
    /// The outcome.
    pub outcome: Outcome,
    /// The rule that decided it.
    pub rule: RuleId,
    /// How sure it is.
    pub confidence: Confidence,
    /// The finer facts, each once.
    pub sub_codes: Vec<SubCode>,
    /// The version that graded it. In JSON, `7+` is 7 beside `extended: true`.
    #[serde(flatten, with = "crate::stamp")]
    pub rubric_version: Rubric,
    /// Our reading of that version.
    pub revision: u32,
    /// The HTTP status, if there was a response.
    pub status: Option<u16>,
    /// The offers that parsed. They are kept when a block rule overrules them. There are at most
    /// 64, and the sub-code `offers-capped` says that the response has more.
    pub quotes: Vec<Quote>,
    /// The offers that only rubric `7+` would count: L402, MPP inside JSON-RPC and x402 over A2A.
    /// They have no part in the outcome. JSON leaves the list out when it is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted_quotes: Vec<Quote>,
    /// What the rule rests on. There is always at least one piece.
    pub evidence: Vec<Evidence>,
    /// Every place where a challenge was found, and what came of reading it.
    pub parse_attempts: Vec<ParseAttempt>,
    /// The vendors that were recognised, whether or not they refused.
    pub vendors: Vec<Vendor>,
    /// The `Retry-After` header as written.
    pub retry_after: Option<String>,
}

/// The record of one try at reading a challenge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ParseAttempt {
    /// Where the challenge was.
    pub carrier: Carrier,
    /// How many offers were read from it.
    pub offers: usize,
    /// What could not be read, if anything.
    pub fault: Option<Fault>,
    /// The particulars of that fault.
    pub detail: Option<String>,
}

impl From<&Attempt> for ParseAttempt {
    fn from(attempt: &Attempt) -> Self {
        let (fault, detail) = attempt.fault.clone().unzip();
        Self { carrier: attempt.carrier, offers: attempt.quotes.len(), fault, detail }
    }
}

impl Grade {
    /// Whether it has this sub-code.
    pub fn has(&self, sub_code: impl Into<SubCode>) -> bool {
        self.sub_codes.contains(&sub_code.into())
    }

    /// Every distinct offer, whether or not its rubric counts it.
    pub fn offers(&self) -> Vec<Quote> {
        distinct_quotes(self.quotes.iter().chain(&self.uncounted_quotes))
    }

    /// Whether the response has more offers or challenges than are kept here.
    pub fn is_capped(&self) -> bool {
        self.has(Fault::Capped)
    }

    pub(crate) fn note(&mut self, sub_code: impl Into<SubCode>) {
        let sub_code = sub_code.into();
        if !self.has(sub_code) {
            self.sub_codes.push(sub_code);
        }
    }

    pub(crate) fn of_answer(answer: &Answer<'_>, vantage: &VantageCheck) -> Self {
        let mut grade = Self::decide(&Subject::Answer(answer), vantage, answer.rubric);
        if grade.outcome != Outcome::NotProbed {
            grade.record(answer);
        }
        grade
    }

    fn decide(subject: &Subject<'_>, vantage: &VantageCheck, rubric: Rubric) -> Self {
        let (rule, found) = rules::decide(subject, vantage, rubric);
        Self {
            outcome: rule.rule().outcome,
            rule,
            confidence: found.confidence.unwrap_or(rule.rule().confidence),
            sub_codes: found.sub_codes,
            rubric_version: rubric,
            revision: REVISION,
            status: None,
            quotes: Vec::new(),
            uncounted_quotes: Vec::new(),
            evidence: found.evidence,
            parse_attempts: Vec::new(),
            vendors: Vec::new(),
            retry_after: None,
        }
    }

    /// Adds the facts that stay on the record whichever rule decided.
    fn record(&mut self, answer: &Answer<'_>) {
        self.status = Some(answer.status());
        self.quotes = distinct_quotes(answer.quoting().flat_map(|attempt| &attempt.quotes));
        // The two lists share a row's limits, and the counted offers come first.
        let counted = self.quotes.len();
        self.quotes.extend_from_slice(&answer.uncounted);
        if cap_quotes(&mut self.quotes) || answer.is_capped {
            self.note(Fault::Capped);
        }
        self.uncounted_quotes = self.quotes.split_off(counted.min(self.quotes.len()));
        self.parse_attempts = answer.attempts.iter().map(ParseAttempt::from).collect();
        self.vendors = refusal::vendors(answer);
        let waits: Vec<_> = answer.head().all("retry-after").map(|header| header.text()).collect();
        self.retry_after = (!waits.is_empty()).then(|| text::excerpt(&waits.join(", "), 200));
        for attempt in &answer.attempts {
            match attempt.fault {
                Some((fault, _)) => self.note(fault),
                None if attempt.carrier == Carrier::MppInJsonRpc => self.note(attempt.carrier),
                None => {}
            }
        }
        for &flaw in answer.response.flaws() {
            self.note(flaw);
        }
    }
}

/// Grades one reply, given what is known of our own connectivity at the time.
pub fn grade(reply: &Reply, vantage: &VantageCheck, rubric: Rubric) -> Grade {
    let mut grade = match reply {
        Reply::Skipped(skip) => Grade::decide(&Subject::Skip(skip), vantage, rubric),
        Reply::Failed(failure) if *vantage == VantageCheck::Unsteady => {
            let detail = format!("{}: {}", failure.cause, failure.detail);
            let skip = Skip::new(SkipReason::VantageFault, detail);
            Grade::decide(&Subject::Skip(&skip), vantage, rubric)
        }
        Reply::Failed(failure) => Grade::decide(&Subject::Failure(failure), vantage, rubric),
        Reply::Answered(response) => {
            Grade::of_answer(&Answer::new(response, &response.text(), rubric), vantage)
        }
    };
    if grade.outcome == Outcome::Unreachable {
        match vantage {
            VantageCheck::Passed => grade.note(Detail::VantageChecked),
            VantageCheck::Disabled => grade.note(Detail::VantageUnchecked),
            _ => {}
        }
    }
    grade
}
