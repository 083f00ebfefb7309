//! The markers of vendors' challenge and block pages (R12).
//!
//! Each is something that a vendor sends only when it refuses. What it adds to the pages that it
//! serves (sensor scripts, cookies, its name in `Server`) is left out on purpose.

use super::Vendor;
use super::sign::Sign::{Attribute, Header, Meta, NoText, NoTitle, Script, Text, Title};
use super::sign::Test::{Any, Has, Host, Is, Matches, Word};
use super::sign::{Sign, all_signs, pattern};
use crate::Evidence;
use crate::answer::Answer;

pattern!(ORCHESTRATE = r"/cdn-cgi/challenge-platform/h/[^/\s]+/orchestrate/");
pattern!(AKAMAI_DENIAL = r"Reference ?#18\.[0-9a-fA-F]");
pattern!(KASADA_SCRIPT = r"^[^?#]*/ips\.js\s*($|[?#])");
pattern!(DDOS_GUARD = r"/\.well-known/ddos-guard/(js-challenge|ddg-captcha-page)/");

const ANUBIS_PATH: &str = "/.within.website/x/cmd/anubis/";

/// Any one marker is enough. All the signs of a marker must hold.
static MARKERS: &[(Vendor, &[Sign])] = &[
    (Vendor::Cloudflare, &[Script(Has("_cf_chl_opt"))]),
    (Vendor::Cloudflare, &[Script(Matches(&ORCHESTRATE))]),
    (Vendor::Cloudflare, &[Attribute("script", "src", Matches(&ORCHESTRATE))]),
    (Vendor::Cloudflare, &[Attribute("*", "class", Word("cf-browser-verification"))]),
    (Vendor::Cloudflare, &[Attribute("form", "action", Has("__cf_chl_"))]),
    (Vendor::Cloudflare, &[Attribute("form", "action", Has("/cdn-cgi/l/chk_jschl"))]),
    (Vendor::Cloudflare, &[Attribute("form", "action", Has("/cdn-cgi/l/chk_captcha"))]),
    (
        Vendor::Cloudflare,
        &[
            Attribute("*", "data-translate", Is("block_headline")),
            Attribute("*", "id", Is("cf-error-details")),
        ],
    ),
    (Vendor::AwsWaf, &[Script(Has("gokuProps")), Attribute("script", "src", Host("awswaf.com"))]),
    (Vendor::Vercel, &[Header("x-vercel-mitigated", Is("challenge"))]),
    (Vendor::Vercel, &[Header("x-vercel-mitigated", Is("deny"))]),
    (Vendor::Vercel, &[Title(Is("Vercel Security Checkpoint"))]),
    (Vendor::Akamai, &[Title(Is("Access Denied")), Text(Matches(&AKAMAI_DENIAL))]),
    (Vendor::Akamai, &[Attribute("*", "id", Is("sec-if-cpt-container"))]),
    (Vendor::Akamai, &[Attribute("*", "id", Is("sec-cpt-if"))]),
    (Vendor::Akamai, &[Attribute("*", "src", Has("/_sec/cp_challenge/"))]),
    (Vendor::Imperva, &[Attribute("iframe", "src", Has("/_Incapsula_Resource"))]),
    (Vendor::Imperva, &[Attribute("iframe", "src", Host("incapsula.com"))]),
    (Vendor::Imperva, &[Text(Has("Incapsula incident ID"))]),
    (Vendor::Imperva, &[Attribute("script", "src", Has("/_Incapsula_Resource")), NoText, NoTitle]),
    (Vendor::Imperva, &[Title(Is("Pardon Our Interruption"))]),
    (Vendor::Human, &[Attribute("*", "id", Is("px-captcha"))]),
    (Vendor::Human, &[Meta("name", "description", Is("px-captcha"))]),
    (Vendor::Sucuri, &[Header("x-sucuri-block", Any)]),
    (Vendor::Sucuri, &[Script(Has("sucuri_cloudproxy_js"))]),
    (Vendor::Sucuri, &[Title(Has("Sucuri WebSite Firewall - Access Denied"))]),
    (Vendor::Kasada, &[Script(Has("KPSDK")), Attribute("script", "src", Matches(&KASADA_SCRIPT))]),
    (Vendor::Fastly, &[Title(Is("Client Challenge")), Attribute("*", "src", Has("/_fs-ch-"))]),
    (Vendor::Fastly, &[Title(Is("Client Challenge")), Attribute("link", "href", Has("/_fs-ch-"))]),
    (Vendor::Anubis, &[Attribute("script", "id", Is("anubis_challenge"))]),
    (Vendor::Anubis, &[Attribute("*", "src", Has(ANUBIS_PATH))]),
    (Vendor::Anubis, &[Meta("http-equiv", "refresh", Has(ANUBIS_PATH))]),
    (Vendor::DdosGuard, &[Attribute("*", "src", Matches(&DDOS_GUARD))]),
    (Vendor::DdosGuard, &[Attribute("link", "href", Matches(&DDOS_GUARD))]),
    (Vendor::SiteGround, &[Header("sg-captcha", Is("challenge"))]),
    (Vendor::SiteGround, &[Meta("http-equiv", "refresh", Has("/.well-known/sgcaptcha/"))]),
    (Vendor::F5, &[Title(Is("Request Rejected")), Text(Has("Your support ID is"))]),
];

/// The first vendor whose marker shows.
pub(crate) fn marker(answer: &Answer<'_>) -> Option<(Vendor, Vec<Evidence>)> {
    MARKERS.iter().find_map(|(vendor, signs)| Some((*vendor, all_signs(answer, signs)?)))
}

/// A marker together with a content type other than JSON.
pub(crate) fn challenge_page(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    let content_type = answer.non_json_content_type()?;
    let (_, mut evidence) = marker(answer)?;
    evidence.push(content_type);
    Some(evidence)
}
