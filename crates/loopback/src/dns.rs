//! A name server over UDP.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::rdata::TXT;
use hickory_proto::rr::{RData, Record};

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

/// A name server on a free port of 127.0.0.1.
pub struct DnsServer {
    address: SocketAddr,
    _background: Background,
}

impl DnsServer {
    /// `zone` gets each name in lower case, without the final dot.
    pub fn start(zone: impl Fn(&str) -> DnsAnswer + Send + 'static) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        let background = Background::start(async move {
            let socket = tokio::net::UdpSocket::from_std(socket)?;
            let mut packet = [0; 1500];
            loop {
                let Ok((length, client)) = socket.recv_from(&mut packet).await else { continue };
                if let Some(reply) = reply(&packet[..length], &zone) {
                    let _ = socket.send_to(&reply, client).await;
                }
            }
        })?;
        Ok(Self { address, _background: background })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn reply(packet: &[u8], zone: &impl Fn(&str) -> DnsAnswer) -> Option<Vec<u8>> {
    let request = Message::from_vec(packet).ok()?;
    let query = request.queries.first()?;
    let name = query.name().to_ascii().to_ascii_lowercase();
    let is_wanted = |data: &RData| data.record_type() == query.query_type();
    let (code, data) = match zone(name.trim_end_matches('.')) {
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
    message.add_answers(records.map(|data| Record::from_rdata(query.name().clone(), 0, data)));
    message.to_vec().ok()
}
