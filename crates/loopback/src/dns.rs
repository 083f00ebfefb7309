//! A name server over UDP.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::rdata::TXT;
use hickory_proto::rr::{RData, Record, RecordType};

use crate::background::Background;

/// What the server says of a name.
#[derive(Debug, Clone)]
pub enum DnsAnswer {
    /// These addresses, each for the query of its family.
    Addresses(Vec<IpAddr>),
    /// This address for an A query, and no reply at all to any other.
    OnlyIpv4(Ipv4Addr),
    /// These TXT records, and no address.
    Txt(Vec<String>),
    /// NXDOMAIN.
    NoSuchName,
    /// SERVFAIL.
    ServerFailure,
    /// REFUSED.
    Refused,
    Silence,
}

impl DnsAnswer {
    pub fn loopback() -> Self {
        Self::Addresses(vec![Ipv4Addr::LOCALHOST.into()])
    }
}

/// One question to the server.
#[derive(Debug, Clone, Copy)]
pub struct DnsQuery<'a> {
    /// In lower case, without the final dot.
    pub name: &'a str,
    /// Whether it asks for A records.
    pub is_for_ipv4: bool,
}

/// An answer, and how it is sent.
#[derive(Debug, Clone)]
pub struct DnsReply {
    pub answer: DnsAnswer,
    /// The seconds for which its records may be cached.
    pub ttl: u32,
    pub delay: Duration,
}

impl From<DnsAnswer> for DnsReply {
    /// At once, and not to be cached.
    fn from(answer: DnsAnswer) -> Self {
        Self { answer, ttl: 0, delay: Duration::ZERO }
    }
}

/// A name server on a free port of 127.0.0.1.
pub struct DnsServer {
    address: SocketAddr,
    _background: Background,
}

impl DnsServer {
    /// `zone` gets each name in lower case, without the final dot.
    pub fn start(zone: impl Fn(&str) -> DnsAnswer + Send + 'static) -> io::Result<Self> {
        Self::replying(move |query| zone(query.name).into())
    }

    /// A server whose replies depend on the type of a query, come late or may be cached.
    pub fn replying(zone: impl Fn(DnsQuery) -> DnsReply + Send + 'static) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        // A burst of queries must not overflow it. The system may grant less.
        let _ = socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20);
        let address = socket.local_addr()?;
        let background = Background::start(async move {
            let socket = Arc::new(tokio::net::UdpSocket::from_std(socket)?);
            let mut packet = [0; 1500];
            loop {
                let Ok((length, client)) = socket.recv_from(&mut packet).await else { continue };
                let Some((reply, delay)) = reply(&packet[..length], &zone) else { continue };
                let socket = socket.clone();
                tokio::spawn(async move {
                    if !delay.is_zero() {
                        tokio::time::sleep(delay).await;
                    }
                    socket.send_to(&reply, client).await
                });
            }
        })?;
        Ok(Self { address, _background: background })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn reply(packet: &[u8], zone: &impl Fn(DnsQuery) -> DnsReply) -> Option<(Vec<u8>, Duration)> {
    let request = Message::from_vec(packet).ok()?;
    let query = request.queries.first()?;
    let name = query.name().to_ascii().to_ascii_lowercase();
    let is_wanted = |data: &RData| data.record_type() == query.query_type();
    let is_for_ipv4 = query.query_type() == RecordType::A;
    let DnsReply { answer, ttl, delay } =
        zone(DnsQuery { name: name.trim_end_matches('.'), is_for_ipv4 });
    let (code, data) = match answer {
        DnsAnswer::Addresses(addresses) => {
            (ResponseCode::NoError, addresses.into_iter().map(RData::from).collect())
        }
        DnsAnswer::Txt(records) => {
            let split = |text: &String| TXT::try_new(text.as_bytes().chunks(255)).ok();
            (ResponseCode::NoError, records.iter().filter_map(split).map(RData::TXT).collect())
        }
        DnsAnswer::OnlyIpv4(v4) if is_wanted(&v4.into()) => {
            (ResponseCode::NoError, vec![v4.into()])
        }
        DnsAnswer::NoSuchName => (ResponseCode::NXDomain, Vec::new()),
        DnsAnswer::ServerFailure => (ResponseCode::ServFail, Vec::new()),
        DnsAnswer::Refused => (ResponseCode::Refused, Vec::new()),
        DnsAnswer::OnlyIpv4(_) | DnsAnswer::Silence => return None,
    };
    let mut message = Message::error_msg(request.metadata.id, OpCode::Query, code);
    message.metadata.authoritative = true;
    message.metadata.recursion_available = true;
    message.add_query(query.clone());
    let records = data.into_iter().filter(is_wanted);
    message.add_answers(records.map(|data| Record::from_rdata(query.name().clone(), ttl, data)));
    Some((message.to_vec().ok()?, delay))
}
