//! Tells a resolver that is failing from a name whose own servers are.
//!
//! The control is a random name under the same top-level domain. No cache has seen it, so a
//! resolver must reach that domain's servers to say that it does not exist.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::time::Instant;
use tollscope_evidence::Cause;

use crate::dns::{Cache, Dns};
use crate::{Access, Halt};

/// The latest control of one top-level domain. Its lock is held during the lookup.
type Latest = tokio::sync::Mutex<Option<Control>>;

/// Hosts that fail together share a control: a flood of random names looks like an attack.
#[derive(Default)]
pub(crate) struct Controls(Mutex<HashMap<String, Weak<Latest>>>);

struct Control {
    began: Instant,
    ended: Instant,
    halt: Option<Halt>,
}

impl Controls {
    pub async fn resolver_fault(
        &self,
        dns: &Dns,
        host: &str,
        cause: Cause,
        timeout: Duration,
    ) -> Option<String> {
        use Cause::{DnsError, DnsRefused, DnsServfail, DnsTimeout};
        if !matches!(cause, DnsServfail | DnsRefused | DnsTimeout | DnsError) {
            return None;
        }
        let asked = Instant::now();
        let top_level = host.trim_end_matches('.').rsplit_once('.').map_or("", |(_, last)| last);
        let shared = self.shared_by(top_level);
        let mut latest = shared.lock().await;
        // A control that passed clears the resolver only if it began after the failure.
        let is_current =
            |c: &Control| c.began >= asked || (c.ended >= asked && c.blames(cause).is_some());
        if !latest.as_ref().is_some_and(is_current) {
            *latest = Some(Control::look_up(dns, top_level, timeout).await);
        }
        let what = latest.as_ref()?.blames(cause)?;
        Some(format!("our resolver also failed on a made-up name, asked as a control ({what})"))
    }

    fn shared_by(&self, top_level: &str) -> Arc<Latest> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, latest| latest.strong_count() > 0);
        all.get(top_level).and_then(Weak::upgrade).unwrap_or_else(|| {
            let latest = Arc::default();
            all.insert(top_level.to_owned(), Arc::downgrade(&latest));
            latest
        })
    }
}

impl Control {
    async fn look_up(dns: &Dns, top_level: &str, timeout: Duration) -> Self {
        let began = Instant::now();
        let label = getrandom::u64().unwrap_or_else(|_| crate::now().as_millisecond() as u64);
        let name = format!("tollscope-{label:016x}.{top_level}");
        let halt =
            dns.look_up(&name, Access::PublicOnly, Cache::Bypass, began + timeout).await.err();
        Self { began, ended: Instant::now(), halt }
    }

    /// What came back, if it shows that a lookup that ended in `cause` was not the name's fault.
    fn blames(&self, cause: Cause) -> Option<&str> {
        match self.halt.as_ref()? {
            Halt::Failed(own) if own.cause == cause || own.cause == Cause::DnsTimeout => {
                Some(&own.detail)
            }
            Halt::Failed(_) => None,
            Halt::Skipped(skip) => Some(&skip.detail),
        }
    }
}
