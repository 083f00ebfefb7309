//! A point at which scripts wait, so that a test can act in the middle of an exchange.

use tokio::sync::watch;

/// Pauses scripts until it is opened. It starts shut, and its clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Gate {
    is_open: watch::Sender<bool>,
}

impl Gate {
    /// Lets through the scripts that are waiting, and those that come later.
    pub fn open(&self) {
        self.is_open.send_replace(true);
    }

    /// Holds the scripts that come from now on.
    pub fn shut(&self) {
        self.is_open.send_replace(false);
    }

    pub(crate) async fn pass(&self) {
        let _ = self.is_open.subscribe().wait_for(|is_open| *is_open).await;
    }
}
