//! The addresses to try for one request. Each is vetted before it is handed out, and an address
//! family that DNS answers late joins those that are waiting (RFC 8305, section 3).

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tollscope_evidence::{Failure, Skip, SkipReason};
use url::Url;

use crate::Access;
use crate::dns::{Answer, OtherFamily};

/// A name can list any number of addresses, and each try is a packet to a stranger.
const MAX_ADDRESSES: usize = 8;

/// How many of those tries are kept for a family that has not answered yet.
const KEPT_FOR_LATE: usize = 2;

pub(crate) struct Candidates<'a> {
    /// Every address so far, IPv4 first.
    pub addresses: Vec<IpAddr>,
    /// How long the lookup had run when the last of them came.
    pub lookup_took: Duration,
    lookup_began: Instant,
    other_family: OtherFamily<'a>,
    tried: Vec<IpAddr>,
    port: u16,
    access: Access,
}

impl<'a> Candidates<'a> {
    pub fn vetted(
        answer: Answer<'a>,
        lookup_began: Instant,
        url: &Url,
        access: Access,
    ) -> Result<Self, Skip> {
        access.vet(&answer.addresses)?;
        Ok(Self {
            addresses: answer.addresses,
            lookup_took: lookup_began.elapsed(),
            lookup_began,
            other_family: answer.other_family,
            tried: Vec::new(),
            port: url.port_or_known_default().unwrap_or(80),
            access,
        })
    }

    /// IPv6 first, then IPv4, and so on in turn.
    pub fn take_next(&mut self) -> Option<SocketAddr> {
        if self.untried() == 0 {
            return None;
        }
        let wants_v6 = self.tried.last().is_none_or(IpAddr::is_ipv4);
        let untried = self.addresses.iter().filter(|address| !self.tried.contains(address));
        let next = *untried.min_by_key(|address| address.is_ipv6() != wants_v6)?;
        self.tried.push(next);
        Some(SocketAddr::new(next, self.port))
    }

    /// How many addresses may be taken now.
    pub fn untried(&self) -> usize {
        let limit = MAX_ADDRESSES - if self.expects_more() { KEPT_FOR_LATE } else { 0 };
        let untried = self.addresses.iter().filter(|address| !self.tried.contains(address));
        untried.take(limit - self.tried.len()).count()
    }

    pub fn expects_more(&self) -> bool {
        matches!(self.other_family, OtherFamily::Late(_))
    }

    /// Waits for the family that is late. A wait that is dropped can be begun again.
    pub async fn wait_for_more(&mut self, deadline: Instant) -> Result<(), Skip> {
        let OtherFamily::Late(lookup) = &mut self.other_family else { return Ok(()) };
        let (late, other_family) = OtherFamily::of(timeout_at(deadline, lookup).await.ok());
        self.other_family = other_family;
        if !late.is_empty() {
            self.lookup_took = self.lookup_began.elapsed();
            self.addresses.extend(late);
            self.addresses.sort_by_key(IpAddr::is_ipv6);
        }
        self.access.vet(&self.addresses)
    }

    /// Why it proves nothing that no address took a connection, if the A lookup is missing. A missing
    /// AAAA is no excuse: some resolvers never answer those, and would hide every outage.
    pub fn doubt(&self, failure: &Failure) -> Option<Skip> {
        let OtherFamily::Unknown(what) = &self.other_family else { return None };
        let detail = format!("{}; the lookup of IPv4 addresses failed: {what}", failure.detail);
        let has_ipv4 = self.addresses.iter().any(IpAddr::is_ipv4);
        (!has_ipv4).then(|| Skip::new(SkipReason::DnsInconclusive, detail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> Vec<IpAddr> {
        list.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    fn candidates(answer: Answer<'_>, access: Access) -> Candidates<'_> {
        let url = "http://shop.test/".parse().unwrap();
        Candidates::vetted(answer, Instant::now(), &url, access).unwrap()
    }

    fn with_late(first: Vec<IpAddr>, late: &str, access: Access) -> Candidates<'static> {
        let other_family = OtherFamily::Late(Box::pin(std::future::ready(Ok(parse(late)))));
        candidates(Answer { addresses: first, other_family }, access)
    }

    fn drain(candidates: &mut Candidates<'_>) -> Vec<IpAddr> {
        std::iter::from_fn(|| candidates.take_next()).map(|address| address.ip()).collect()
    }

    #[test]
    fn families_alternate() {
        let answer = Answer::whole(parse("127.0.0.1 127.0.0.2 127.0.0.3 ::1"));
        let ordered = drain(&mut candidates(answer, Access::Any));
        assert_eq!(ordered, parse("::1 127.0.0.1 127.0.0.2 127.0.0.3"));
    }

    #[tokio::test]
    async fn a_long_first_answer_leaves_tries_for_the_late_one() {
        let many = (1..20).map(|last| IpAddr::from([0xfd00, 0, 0, 0, 0, 0, 0, last])).collect();
        let mut candidates = with_late(many, "127.0.0.1", Access::Any);
        assert_eq!(drain(&mut candidates).len(), 6);
        candidates.wait_for_more(Instant::now()).await.unwrap();
        assert_eq!(drain(&mut candidates), parse("127.0.0.1 fd00::7"));
    }

    /// With no socket, since the first address has to be a public one.
    #[tokio::test]
    async fn a_late_private_address_refuses_the_name() {
        let mut candidates = with_late(parse("2001:200::1"), "127.0.0.1", Access::PublicOnly);
        let refusal = candidates.wait_for_more(Instant::now()).await.unwrap_err();
        assert_eq!(refusal.reason, SkipReason::PrivateAddress);
    }
}
