//! R5.2 and R5.3: a legal context, and terms that match its hash.

use tollscope_evidence::{Response, parse_url};

use super::{Case, Finding};
use crate::dossier::Answer;
use crate::legal_context::{self, LegalContext};
use crate::{AtrHash, Dossier, Fetch, Purpose, Rubric};

/// Where a site serves its legal context.
pub const LEGAL_CONTEXT_PATH: &str = "/.well-known/legal-context.json";

/// The site's legal context, if it has one that `parse` accepts.
pub fn accepted_context(dossier: &Dossier, rubric: &Rubric) -> Option<LegalContext> {
    let (_, fetch) = dossier.all(Purpose::WellKnown).next()?;
    legal_context::parse(dossier.document(fetch, rubric)?.body()).ok()
}

pub(super) fn published(case: &Case<'_>) -> Finding {
    let Some((place, fetch)) = case.dossier.all(Purpose::WellKnown).next() else {
        return Finding::not_tested("The legal context was not asked for.");
    };
    let answer = case.answer(fetch);
    let said = format!("{LEGAL_CONTEXT_PATH} {}.", answer.in_words());
    let finding = match answer {
        Answer::Served(response) if response.status() == 200 => parsed(case, fetch, response),
        Answer::Silent(_) | Answer::Unknown(_)
            if fetch.end(case.rubric).reply.response().is_none() =>
        {
            Finding::not_tested(said)
        }
        _ => Finding::not_met(said),
    };
    finding.citing([(place, answer.in_words())])
}

fn parsed(case: &Case<'_>, fetch: &Fetch, response: &Response) -> Finding {
    if !response.body_is_whole() && response.body().len() <= legal_context::MAX_BYTES {
        return Finding::not_tested("The legal context did not arrive whole.");
    }
    let context = match legal_context::parse(response.body()) {
        Ok(context) => context,
        Err(refusal) => {
            return Finding::not_met(format!("The legal context is refused: {refusal}."));
        }
    };
    let is_json = response.head().media_type().is_some_and(|media| media == "application/json");
    let ignored = tollscope_evidence::text::excerpt(&context.ignored.join(", "), 200);
    let warnings = [
        (!is_json).then(|| "Its Content-Type is not application/json.".to_owned()),
        (fetch.end(case.rubric).request.url.scheme() != "https")
            .then(|| "LCP requires that it is served over https.".to_owned()),
        (!ignored.is_empty()).then(|| format!("Buyers ignore these members: {ignored}.")),
    ];
    let terms = tollscope_evidence::text::excerpt(&context.terms, 200);
    Finding::met(format!("The legal context is accepted, and its terms are {terms}."))
        .warning_of(warnings.into_iter().flatten())
}

pub(super) fn pinned(case: &Case<'_>) -> Finding {
    let published = published(case);
    if !published.is_met() {
        return published.passed_on("R5.2");
    }
    let context = accepted_context(case.dossier, case.rubric);
    let cited = case
        .dossier
        .all(Purpose::WellKnown)
        .map(|(place, _)| (place, "is the legal context".to_owned()));
    let Some((terms, pinned)) =
        context.and_then(|context| Some((context.terms, context.atr_hash?)))
    else {
        return Finding::not_met("The legal context has no atrHash.").citing(cited);
    };
    let url = parse_url(&terms).ok();
    let Some((place, fetch)) =
        case.dossier.all(Purpose::Terms).find(|(_, fetch)| Some(fetch.url()) == url.as_ref())
    else {
        return Finding::not_tested("The link to the terms is longer than we follow.")
            .citing(cited);
    };
    let answer = case.answer(fetch);
    let said = format!("{} {}.", fetch.url(), answer.in_words());
    let finding = match answer {
        Answer::Served(response) if response.status() == 200 => {
            compared(case, fetch, response, pinned)
        }
        Answer::Unknown(_) | Answer::Forbidden(_) => Finding::not_tested(said),
        _ => Finding::not_met(said),
    };
    finding.citing(cited.chain([(place, answer.in_words())]))
}

fn compared(case: &Case<'_>, fetch: &Fetch, response: &Response, pinned: AtrHash) -> Finding {
    if fetch.probe.captures().iter().any(|hop| hop.request.url.scheme() != "https") {
        return Finding::not_met("The link to the terms redirects away from https.");
    }
    let found = AtrHash::of(response.body());
    let finding = match response.flaws().last().filter(|_| !response.body_is_whole()) {
        Some(flaw) => Finding::not_tested(format!("The terms were not read in full ({flaw}).")),
        None if found == pinned => Finding::met(format!("The terms hash to atrHash, {pinned}.")),
        None => Finding::not_met(format!("The terms hash to {found}, and atrHash is {pinned}.")),
    };
    let warnings = [
        (
            fetch.end(case.rubric).hop > 0,
            "The link redirects, and a strict buyer would stop there.",
        ),
        (is_coded(response), "The terms came compressed, though we asked for them as they are."),
        (
            response.body().len() > 1 << 20,
            "The terms are over 1 MiB, which a strict buyer would refuse.",
        ),
    ];
    finding.warning_of(
        warnings.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words.to_owned()),
    )
}

pub(super) fn is_coded(response: &Response) -> bool {
    response.head().list("content-encoding").iter().any(|coding| coding != "identity")
}
