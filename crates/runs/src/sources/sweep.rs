//! Reads a remote list, through all its pages if it is a Bazaar catalogue.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tollscope_evidence::Url;
use tollscope_lists::{ListAccount, ListError, ListReader, Pagination, TargetSet};
use tollscope_session::Fetcher;
use tollscope_session::download::{Document, DownloadError};

use super::Cause;

/// The largest page that the specification allows.
const PAGE_SIZE: u64 = 100;
const MAX_PAGES: u32 = 2_000;
const MAX_TIME: Duration = Duration::from_secs(15 * 60);
/// After this many pages in a row with nothing in them, the rest is taken to be the same.
const MAX_EMPTY_PAGES: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(super) async fn load(
    mut fetcher: Fetcher<'_>,
    url: &Url,
    name: &str,
    set: &mut TargetSet,
) -> Result<ListAccount, Cause> {
    let is_catalogue = url.path().trim_end_matches('/').ends_with("/discovery/resources");
    let first_url = if is_catalogue { page_url(url, PAGE_SIZE, 0) } else { url.clone() };
    let document = fetcher.download(&first_url).await?;
    let Some(stated) = Pagination::of(&document.text) else {
        return super::add(&document.text, Some(&document.url), name, set);
    };
    let mut reader = set.reader();
    let sweep = Sweep { fetcher, url, offset: 0, limit: PAGE_SIZE, total: None, gaps: Vec::new() };
    let partial = sweep.run(Page { document, stated }, &mut reader).await?;
    let mut account = reader.finish(name)?;
    account.partial = partial;
    Ok(account)
}

/// The catalogue's URL with its filters as they are, and this place in it.
fn page_url(catalogue: &Url, limit: u64, offset: u64) -> Url {
    let pairs = catalogue.query().unwrap_or_default().split('&');
    let is_filter = |pair: &&str| !matches!(pair.split('=').next(), Some("" | "limit" | "offset"));
    let place = format!("limit={limit}&offset={offset}");
    let query: Vec<&str> = pairs.filter(is_filter).chain([place.as_str()]).collect();
    let mut url = catalogue.clone();
    url.set_query(Some(&query.join("&")));
    url
}

struct Page {
    document: Document,
    stated: Pagination,
}

#[derive(Debug, thiserror::Error)]
enum PageError {
    #[error(transparent)]
    Download(#[from] DownloadError),
    #[error("the answer is no page of a catalogue")]
    NoPage,
}

struct Sweep<'a> {
    fetcher: Fetcher<'a>,
    url: &'a Url,
    /// The first item that no page has covered yet.
    offset: u64,
    limit: u64,
    total: Option<u64>,
    gaps: Vec<String>,
}

impl Sweep<'_> {
    /// Reads every page, and says what was missed.
    async fn run(
        mut self,
        first: Page,
        reader: &mut ListReader<'_>,
    ) -> Result<Option<String>, ListError> {
        let started = Instant::now();
        let (mut answer, mut number, mut empty_pages) = (Ok(first), 1, 0);
        let mut seen = HashSet::new();
        let stopped = loop {
            empty_pages += 1;
            match self.retry_if_incomplete(answer).await {
                Ok(Page { document, stated }) => {
                    let is_repeat = stated.items > 0 && !seen.insert(stated.fingerprint);
                    if is_repeat || (stated.items > 0 && self.span(&stated).1 <= self.offset) {
                        break Some("the server ignores the offset".to_owned());
                    }
                    reader.read(&document.text, Some(&document.url), Some(number))?;
                    self.advance(&stated);
                    if stated.items > 0 {
                        empty_pages = 0;
                    } else if self.total.is_none() {
                        break None;
                    }
                }
                // Asking for the next page would be asking again.
                Err(
                    error @ PageError::Download(
                        DownloadError::RateLimited | DownloadError::Skipped(_),
                    ),
                ) => {
                    break Some(error.to_string());
                }
                Err(error) => {
                    self.gaps.push(format!("the page at offset {} failed: {error}", self.offset));
                    self.offset = self.offset.saturating_add(self.limit);
                }
            }
            if self.total.is_some_and(|total| self.offset >= total) {
                break None;
            } else if empty_pages == MAX_EMPTY_PAGES {
                break Some(format!("{MAX_EMPTY_PAGES} pages in a row gave nothing"));
            } else if number == MAX_PAGES {
                break Some(format!("the limit is {MAX_PAGES} pages"));
            } else if started.elapsed() > MAX_TIME {
                break Some(format!("the limit is {} minutes", MAX_TIME.as_secs() / 60));
            }
            (answer, number) = (self.fetch().await, number + 1);
        };
        Ok(self.shortfall(stopped))
    }

    async fn fetch(&mut self) -> Result<Page, PageError> {
        let document = self.fetcher.download(&page_url(self.url, self.limit, self.offset)).await?;
        let stated = Pagination::of(&document.text).ok_or(PageError::NoPage)?;
        Ok(Page { document, stated })
    }

    /// Asks once more for a page that failed or is short, and gives the better answer.
    async fn retry_if_incomplete(
        &mut self,
        answer: Result<Page, PageError>,
    ) -> Result<Page, PageError> {
        match &answer {
            Ok(page) if self.missing(&page.stated) == 0 => return answer,
            Err(PageError::Download(DownloadError::RateLimited)) => return answer,
            _ => tokio::time::sleep(RETRY_PAUSE).await,
        }
        match (answer, self.fetch().await) {
            (Ok(first), Ok(second)) if first.stated.items > second.stated.items => Ok(first),
            (Ok(first), Err(_)) => Ok(first),
            (_, second) => second,
        }
    }

    /// The offsets that a page stands for. Servers round the limit and the offset asked for.
    fn span(&self, page: &Pagination) -> (u64, u64) {
        let start = page.offset.unwrap_or(self.offset);
        (start, start.saturating_add(self.size(page).max(page.items)))
    }

    fn size(&self, page: &Pagination) -> u64 {
        page.limit.unwrap_or(if page.items > 0 { page.items } else { self.limit })
    }

    /// A catalogue may shrink during a sweep, but an empty page is not trusted to say so.
    fn total_after(&self, page: &Pagination) -> Option<u64> {
        if page.items == 0 { self.total.max(page.total) } else { page.total.or(self.total) }
    }

    /// How many items are lacking, from where we asked to where the page should end.
    fn missing(&self, page: &Pagination) -> u64 {
        let (start, end) = self.span(page);
        let end = end.max(self.offset.saturating_add(1));
        let due = self.total_after(page).map_or(0, |total| total.min(end));
        due.saturating_sub(start.min(self.offset)).saturating_sub(page.items)
    }

    fn advance(&mut self, page: &Pagination) {
        let missing = self.missing(page);
        if missing > 0 {
            self.gaps.push(format!("the page at offset {} is {missing} short", self.offset));
        }
        (self.total, self.limit) = (self.total_after(page), self.size(page));
        let end = self.span(page).1;
        self.offset = if end > self.offset { end } else { self.offset.saturating_add(self.limit) };
    }

    fn shortfall(&self, stopped: Option<String>) -> Option<String> {
        let gaps = self.gaps.first().map(|first| match self.gaps.len() - 1 {
            0 => first.clone(),
            more => format!("{first}, and {more} more fell short"),
        });
        let total = self.total.map_or(String::new(), |total| format!(" of {total}"));
        let stop = stopped.map(|why| format!("stopped at offset {}{total}: {why}", self.offset));
        gaps.into_iter().chain(stop).reduce(|gaps, stop| format!("{gaps}; {stop}"))
    }
}
