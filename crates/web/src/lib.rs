//! The observatory: pages, an API, feeds and metrics over an archive.
//!
//! Each route is a plain function from a [`Visit`] to a [`Reply`]. It reads a [`View`] that is
//! replaced whole when more is sealed, so no request waits on the collector.

#![allow(missing_docs, reason = "nothing here is part of the supported library")]

mod api;
mod badge;
mod chart;
mod feed;
mod filter;
mod layout;
pub mod metrics;
mod pages;
mod parts;
mod reply;
mod routes;
mod visit;
mod wire;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tollscope_archive::Archive;
use tollscope_evidence::Url;
use tollscope_index::view::View;
use tollscope_report::stderr;

pub use self::pages::doctor::LiveProbing;

const REFRESH_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Settings {
    /// Where an operator can write, to opt out or to dispute a grade.
    pub contact: Option<Url>,
    pub live: Option<LiveProbing>,
    /// Shown above every page.
    pub notice: Option<&'static str>,
}

pub struct Site {
    settings: Settings,
    archive: Arc<Archive>,
    view: RwLock<Arc<View>>,
    refresh_failed: AtomicBool,
    metrics: metrics::Requests,
    census: pages::census::Drawn,
    /// For an index, if the archive's folder cannot be written.
    spare: TempDir,
}

impl Site {
    pub fn open(archive: Archive, settings: Settings) -> Result<Arc<Self>> {
        let (archive, spare) =
            (Arc::new(archive), tempfile::tempdir().context("cannot make a temporary folder")?);
        let view = RwLock::new(Arc::new(Self::read(&archive, &spare)?));
        Ok(Arc::new(Self {
            settings,
            archive,
            view,
            refresh_failed: false.into(),
            metrics: metrics::Requests::new(),
            census: Default::default(),
            spare,
        }))
    }

    fn read(archive: &Arc<Archive>, spare: &TempDir) -> Result<View> {
        Ok(View::open(archive.clone(), Some(&spare.path().join("index.sqlite")))?)
    }

    fn view(&self) -> Arc<View> {
        self.view.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Serves until the future is dropped.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> Result<()> {
        let site = Arc::downgrade(&self);
        std::thread::spawn(move || {
            while let Some(pause) = site.upgrade().map(|site| site.refresh()) {
                std::thread::sleep(pause);
            }
        });
        routes::serve(self, listener).await.context("the server stopped")
    }

    /// Gives the time until the next look. If the archive cannot be read, the last view stays up.
    fn refresh(&self) -> Duration {
        let fresh =
            self.view().is_behind().then(|| Self::read(&self.archive, &self.spare)).transpose();
        let failed_before = self.refresh_failed.swap(fresh.is_err(), Ordering::Relaxed);
        match fresh {
            Ok(Some(view)) => {
                let old = std::mem::replace(
                    &mut *self.view.write().unwrap_or_else(PoisonError::into_inner),
                    view.into(),
                );
                drop(old);
            }
            Ok(None) => {}
            Err(error) => {
                (!failed_before)
                    .then(|| stderr::report_error(&error.context("serving what was read before")));
                return RETRY_INTERVAL;
            }
        }
        REFRESH_INTERVAL
    }
}
