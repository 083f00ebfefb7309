//! Pages that a hosting platform sends in place of an application. They never decide a rule,
//! and they tell an operator where to look.

use super::Vendor;
use super::sign::Sign::{Attribute, Header, Member, PlainBody, Text, Title};
use super::sign::Test::{Has, Is, StartsWith};
use super::sign::{Sign, all_signs};
use crate::Detail::{PlatformNoAnswer, PlatformNoApp, PlatformNotice, PlatformSuspended};
use crate::answer::Answer;
use crate::{Detail, Evidence};

pub(crate) struct Notice {
    pub vendor: Vendor,
    pub detail: Detail,
    pub evidence: Vec<Evidence>,
}

const RENDER: &str = "x-render-routing";
const RAILWAY: Sign = Header("x-railway-fallback", Is("true"));

/// A platform's own header means the same on any status.
static BY_HEADER: &[(Vendor, Detail, &[Sign])] = &[
    (Vendor::Vercel, PlatformNoApp, &[Header("x-vercel-error", Is("DEPLOYMENT_NOT_FOUND"))]),
    (Vendor::Vercel, PlatformSuspended, &[Header("x-vercel-error", Is("DEPLOYMENT_DISABLED"))]),
    (Vendor::Railway, PlatformNoAnswer, &[RAILWAY, Member("message", Has("failed to respond"))]),
    (Vendor::Railway, PlatformNoApp, &[RAILWAY]),
    (Vendor::Render, PlatformNoApp, &[Header(RENDER, Is("no-server"))]),
    (Vendor::Render, PlatformNoApp, &[Header(RENDER, Is("no-deploy"))]),
    (Vendor::Render, PlatformSuspended, &[Header(RENDER, StartsWith("suspend"))]),
    (Vendor::Render, PlatformNoAnswer, &[Header(RENDER, StartsWith("hibernate"))]),
    (Vendor::Ngrok, PlatformNoAnswer, &[Header("ngrok-error-code", Is("ERR_NGROK_3200"))]),
    (Vendor::Ngrok, PlatformNotice, &[Header("ngrok-error-code", Is("ERR_NGROK_6024"))]),
];

/// Wording counts only on an error status.
static NO_APP_PAGES: &[(Vendor, &[Sign])] = &[
    (Vendor::Vercel, &[PlainBody(StartsWith("The deployment could not be found on Vercel."))]),
    (Vendor::Heroku, &[Attribute("iframe", "src", Has("herokucdn.com/error-pages/no-such-app"))]),
    (Vendor::Heroku, &[Title(Is("No such app"))]),
    (Vendor::Cloudflare, &[PlainBody(Is("error code: 1042"))]),
    (Vendor::Netlify, &[PlainBody(StartsWith("Not Found - Request ID:"))]),
    (Vendor::GitHubPages, &[Text(Has("There isn't a GitHub Pages site here."))]),
    (Vendor::Azure, &[Title(Is("Microsoft Azure Web App - Error 404"))]),
    (Vendor::Fastly, &[Text(Has("Fastly error: unknown domain"))]),
    (Vendor::Fastly, &[PlainBody(StartsWith("Fastly error: unknown domain"))]),
    (Vendor::Deno, &[Header("server", StartsWith("deno/")), Text(Has("DEPLOYMENT_NOT_FOUND"))]),
    (
        Vendor::Deno,
        &[Header("server", StartsWith("deno/")), PlainBody(Has("DEPLOYMENT_NOT_FOUND"))],
    ),
];

pub(crate) fn notice(answer: &Answer<'_>) -> Option<Notice> {
    let pages = NO_APP_PAGES.iter().filter(|_| answer.has_error_status());
    let pages = pages.map(|&(vendor, signs)| (vendor, PlatformNoApp, signs));
    BY_HEADER.iter().copied().chain(pages).find_map(|(vendor, detail, signs)| {
        Some(Notice { vendor, detail, evidence: all_signs(answer, signs)? })
    })
}
