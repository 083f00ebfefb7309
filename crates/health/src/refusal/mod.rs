//! Recognises what stands between us and a paywall: bot walls, rate limits, parking pages and
//! hosting platforms. It only names them; nothing here helps to get past one.

pub(crate) mod bot_walls;
pub(crate) mod challenge_pages;
pub(crate) mod cloudflare;
pub(crate) mod parking;
pub(crate) mod platforms;
pub(crate) mod rate_limit;
mod sign;

pub use rate_limit::retry_after;

use tollscope_evidence::named_enum;

use crate::answer::Answer;

named_enum! {
    /// A company whose product shows in a response. Being present is not blocking.
    #[non_exhaustive]
    pub enum Vendor {
        /// Akamai
        Akamai = "akamai",
        /// Anubis
        Anubis = "anubis",
        /// AWS WAF
        AwsWaf = "aws-waf",
        /// Azure
        Azure = "azure",
        /// Cloudflare
        Cloudflare = "cloudflare",
        /// DataDome
        DataDome = "datadome",
        /// DDoS-Guard
        DdosGuard = "ddos-guard",
        /// Deno Deploy
        Deno = "deno",
        /// F5
        F5 = "f5",
        /// Fastly
        Fastly = "fastly",
        /// GitHub Pages
        GitHubPages = "github-pages",
        /// Heroku
        Heroku = "heroku",
        /// HUMAN (PerimeterX)
        Human = "human",
        /// Imperva
        Imperva = "imperva",
        /// Kasada
        Kasada = "kasada",
        /// Netlify
        Netlify = "netlify",
        /// ngrok
        Ngrok = "ngrok",
        /// Railway
        Railway = "railway",
        /// Render
        Render = "render",
        /// SiteGround
        SiteGround = "siteground",
        /// Sucuri
        Sucuri = "sucuri",
        /// Vercel
        Vercel = "vercel",
    }
}

/// Every vendor that is recognised, whichever rule decides.
pub(crate) fn vendors(answer: &Answer<'_>) -> Vec<Vendor> {
    let has = |header: &str| answer.head().first(header).is_some();
    let present = [
        (Vendor::AwsWaf, has("x-amzn-waf-action")),
        (Vendor::Cloudflare, has("cf-mitigated") || cloudflare::edge_header(answer).is_some()),
        (Vendor::DataDome, bot_walls::datadome_is_present(answer)),
        (Vendor::Human, bot_walls::human_is_present(answer)),
    ];
    let mut found: Vec<Vendor> = present.iter().filter(|(_, is)| *is).map(|(v, _)| *v).collect();
    found.extend(challenge_pages::marker(answer).map(|(vendor, _)| vendor));
    found.extend(platforms::notice(answer).map(|notice| notice.vendor));
    found.sort();
    found.dedup();
    found
}
