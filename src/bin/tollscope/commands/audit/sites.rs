//! The flags that say what to audit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tollscope::evidence::saved::{self, Saved};
use tollscope::evidence::{Url, parse_url};
use tollscope::net::Client;
use tollscope::readiness::placement;
use tollscope::runs::audit::{Settlement, Site};
use tollscope::runs::load_lists;
use tollscope::{Source, Target};

use crate::commands::targets;
use crate::input;
use crate::network::NetworkArgs;
use crate::render::lists;

const MAX_SITES: usize = 10_000;
const MAX_PAID_ROUTES: usize = 4;
const MAX_CHALLENGES: usize = 16;
const MAX_TRANSACTION_CHARS: usize = 128;

#[derive(clap::Args)]
pub struct SiteArgs {
    /// Origins or hosts, or files that list them. A URL with a path is also tried as a paid route
    #[arg(value_name = "ORIGIN", required_unless_present_any = ["list", "print_rubric"])]
    origins: Vec<String>,

    /// Audit every origin of this list or catalogue, a file or a URL; repeatable
    #[arg(long, value_name = "LIST")]
    list: Vec<String>,

    /// Take a challenge from this paid route, a URL or a path; repeatable
    #[arg(long, value_name = "URL")]
    paid: Vec<String>,

    /// A challenge or a checkout that you saved, as `curl -i` output or HAR; repeatable
    #[arg(long, value_name = "FILE")]
    challenge: Vec<PathBuf>,

    /// The transaction in which you paid that challenge
    #[arg(long, value_name = "ID", requires_all = ["challenge", "rpc"])]
    transaction: Option<String>,

    /// A JSON-RPC node of its ledger. Only its origin is shown or stored
    #[arg(long, value_name = "URL", requires = "transaction")]
    rpc: Option<String>,

    /// Pass over the robots.txt of a site that is yours; the report says so
    #[arg(long)]
    ignore_robots: bool,
}

impl SiteArgs {
    pub async fn sites(&self, network: &NetworkArgs) -> Result<Vec<Site>> {
        let is_list = |given: &&String| *given == "-" || Path::new(given).is_file();
        let (files, typed): (Vec<_>, Vec<_>) = self.origins.iter().partition(is_list);
        let mut sites: Vec<Site> =
            typed.into_iter().zip(1..).map(typed_site).collect::<Result<_>>()?;
        let lists: Vec<String> = files.into_iter().chain(&self.list).cloned().collect();
        sites.extend(listed_sites(&lists, network).await?);
        let mut seen = HashSet::new();
        sites.retain(|site| seen.insert(site.url.origin()));
        ensure!(
            sites.len() <= MAX_SITES,
            "there are {} origins, and the limit is {MAX_SITES}",
            sites.len()
        );

        if self.ignore_robots || !self.paid.is_empty() || !self.challenge.is_empty() {
            match &mut sites[..] {
                [site] if site.source == Source::Typed => self.describe(site)?,
                _ => {
                    bail!("--paid, --challenge and --ignore-robots go with one origin, and no list")
                }
            }
        }
        Ok(sites)
    }

    fn describe(&self, site: &mut Site) -> Result<()> {
        site.ignore_robots = self.ignore_robots;
        ensure!(
            self.paid.len() <= MAX_PAID_ROUTES,
            "--paid: give at most {MAX_PAID_ROUTES} routes"
        );
        for route in &self.paid {
            let on_site = site.url.join(route).ok().filter(|_| route.starts_with('/'));
            site.paid.push(
                Target::parse(on_site.as_ref().map_or(route, Url::as_str)).context("--paid")?,
            );
        }
        for path in &self.challenge {
            site.challenges.extend(challenges(path)?);
            ensure!(
                site.challenges.len() <= MAX_CHALLENGES,
                "--challenge: there are more than the limit of {MAX_CHALLENGES} challenges"
            );
        }
        if let Some((id, rpc)) = self.transaction.as_deref().map(str::trim).zip(self.rpc.as_deref())
        {
            let is_id = (1..=MAX_TRANSACTION_CHARS).contains(&id.len())
                && id.bytes().all(|b| b.is_ascii_graphic());
            ensure!(
                is_id,
                "--transaction: an id is 1 to {MAX_TRANSACTION_CHARS} characters with no space"
            );
            site.settlement =
                Some(Settlement::new(id.to_owned(), parse_url(rpc).context("--rpc")?));
        }
        Ok(())
    }
}

fn typed_site((given, number): (&String, usize)) -> Result<Site> {
    let is_file_name =
        [".txt", ".csv", ".tsv", ".json", ".jsonl"].iter().any(|ending| given.ends_with(ending));
    let url = match given.contains("://") {
        true => parse_url(given),
        // It must not be taken for a host, and looked up.
        false if is_file_name || given.starts_with(['.', '/']) => bail!("there is no file {given}"),
        false => parse_url(&format!("https://{given}")),
    };
    Ok(Site::new(url.with_context(|| format!("origin {number}"))?, Source::Typed))
}

/// Each origin, with the first of its routes that a list gives.
async fn listed_sites(lists: &[String], network: &NetworkArgs) -> Result<Vec<Site>> {
    let (client, policy) =
        (Client::new(network.options()?), network.policy(tollscope::Rubric::LATEST));
    let loaded = load_lists(&targets::sources(lists)?, &client, policy.allow_private).await;
    if let Some(failure) = loaded.failures.into_iter().next() {
        return Err(failure.into());
    }
    loaded
        .accounts
        .iter()
        .for_each(|account| anstream::eprint!("{}", lists::account(account, false)));
    let site = |target: Target| {
        let mut site = Site::new(target.url.clone(), Source::Untrusted);
        site.paid.fill(target);
        site
    };
    Ok(loaded.targets.into_iter().map(site).collect())
}

fn challenges(path: &Path) -> Result<Vec<Saved>> {
    let bytes = input::read_bytes(path, saved::MAX_FILE_BYTES)?;
    let mut responses = saved::read(&bytes, None).with_context(|| input::name(path))?;
    responses
        .retain(|saved| saved.reply.response().is_some_and(|r| !placement::read(r).is_empty()));
    ensure!(!responses.is_empty(), "{} holds no payment challenge or checkout", input::name(path));
    Ok(responses)
}
