//! Pacing: one request at a time to a host with a pause between, and a rate for each domain.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// The part of a host that one party registers, by the compiled-in public suffix list. An
/// address, or a name with no such part, stands for itself.
pub fn registrable_domain(host: &str) -> &str {
    let is_address = host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok();
    psl::domain_str(host).filter(|_| !is_address).unwrap_or(host)
}

/// Spaces the starts of requests to all the hosts of a domain. Hosts are served in turn.
pub struct DomainPace {
    interval: Duration,
    next_start: Mutex<Instant>,
}

impl DomainPace {
    /// At most one start in each `interval`.
    pub fn new(interval: Duration) -> Self {
        Self { interval, next_start: Mutex::new(Instant::now()) }
    }

    async fn wait(&self) {
        if !self.interval.is_zero() {
            let mut next_start = self.next_start.lock().await;
            wait_until(*next_start).await;
            *next_start = Instant::now() + self.interval;
        }
    }
}

/// Keeps the requests to one host apart.
pub struct HostPace {
    domain: Arc<DomainPace>,
    pause_us: AtomicU64,
    /// Held for the length of a request.
    last_end: Mutex<Option<Instant>>,
    first_start: Instant,
}

impl HostPace {
    /// A pause of `pause` from the end of one request to the start of the next, and no request
    /// before `first_start`.
    pub fn new(domain: Arc<DomainPace>, pause: Duration, first_start: Instant) -> Self {
        let pace =
            Self { domain, pause_us: AtomicU64::new(0), last_end: Mutex::new(None), first_start };
        pace.slow_to(pause);
        pace
    }

    /// Lengthens the pause, as `Crawl-delay` asks. It is never shortened.
    pub fn slow_to(&self, pause: Duration) {
        self.pause_us
            .fetch_max(u64::try_from(pause.as_micros()).unwrap_or(u64::MAX), Ordering::Relaxed);
    }

    /// The pause that it keeps.
    pub fn pause(&self) -> Duration {
        Duration::from_micros(self.pause_us.load(Ordering::Relaxed))
    }

    /// When the next request could start, or `None` while one is under way.
    pub fn ready_at(&self) -> Option<Instant> {
        self.last_end.try_lock().ok().map(|last_end| self.after(*last_end))
    }

    /// Runs `request` once the host and its domain may have one.
    pub async fn run<T>(&self, request: impl Future<Output = T>) -> T {
        let mut last_end = self.last_end.lock().await;
        wait_until(self.after(*last_end)).await;
        self.domain.wait().await;
        let result = request.await;
        *last_end = Some(Instant::now());
        result
    }

    fn after(&self, last_end: Option<Instant>) -> Instant {
        last_end.map_or(self.first_start, |end| end + self.pause())
    }
}

/// A timer rounds up to the next millisecond even when it is due, which an unpaced run would feel.
async fn wait_until(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The start of each of these requests, in milliseconds of a paused clock.
    async fn starts(hosts: &[&HostPace], length: Duration) -> Vec<u128> {
        let began = Instant::now();
        let request = async || {
            let start = began.elapsed().as_millis();
            tokio::time::sleep(length).await;
            start
        };
        join_all(hosts.iter().map(|host| host.run(request()))).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_host_rests_from_the_end_of_one_request_to_the_start_of_the_next() {
        let host = HostPace::new(Arc::new(DomainPace::new(Duration::ZERO)), SECOND, Instant::now());
        host.slow_to(SECOND / 2);
        assert_eq!(starts(&[&host; 3], 3 * SECOND).await, [0, 4000, 8000]);
        host.slow_to(5 * SECOND);
        assert_eq!(starts(&[&host], SECOND).await, [5000]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_hosts_of_a_domain_share_its_rate_and_a_slow_one_holds_up_no_other() {
        let domain = Arc::new(DomainPace::new(SECOND / 20));
        let [a, b, c] = [(); 3].map(|()| HostPace::new(domain.clone(), SECOND, Instant::now()));
        assert_eq!(starts(&[&a, &a, &b, &c], 9 * SECOND).await, [0, 10_000, 50, 100]);
    }

    #[test]
    fn tenants_of_a_hosting_platform_are_domains_of_their_own() {
        assert_eq!(registrable_domain("api.shop.co.uk"), "shop.co.uk");
        assert_eq!(registrable_domain("api.shop.workers.dev"), "shop.workers.dev");
        assert_eq!(registrable_domain("127.0.0.1"), "127.0.0.1");
        assert_eq!(registrable_domain("localhost"), "localhost");
    }
}
