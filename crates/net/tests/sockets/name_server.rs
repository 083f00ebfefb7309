//! A name server whose answers can be cached, late or different for each family.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::rdata::{CNAME, SOA};
use hickory_proto::rr::{Name, RData, Record, RecordType};
use tokio::net::UdpSocket;

const TTL: u32 = 300;

#[derive(Clone)]
pub enum Says {
    /// This address to a query for its family, and "no record" to the other.
    Address(&'static str),
    /// A CNAME alone, which the client has to follow.
    Alias(&'static str),
    Code(ResponseCode),
    After(Duration, Box<Says>),
    Nothing,
}

/// It runs on the test's own runtime.
pub struct NameServer {
    pub address: SocketAddr,
    asked: Arc<Mutex<Vec<String>>>,
}

impl NameServer {
    /// `zone` gets each name without the final dot.
    pub async fn start(mut zone: impl FnMut(&str, RecordType) -> Says + Send + 'static) -> Self {
        let socket = Arc::new(UdpSocket::bind("127.0.0.1:0").await.unwrap());
        let server = Self { address: socket.local_addr().unwrap(), asked: Arc::default() };
        let asked = server.asked.clone();
        tokio::spawn(async move {
            let mut packet = [0; 1500];
            while let Ok((length, client)) = socket.recv_from(&mut packet).await {
                let request = Message::from_vec(&packet[..length]).unwrap();
                let name = request.queries[0].name().to_ascii();
                let name = name.trim_end_matches('.');
                let says = zone(name, request.queries[0].query_type());
                asked.lock().unwrap().push(name.to_owned());
                let socket = socket.clone();
                tokio::spawn(async move {
                    socket.send_to(&reply(&request, says).await?, client).await.ok()
                });
            }
        });
        server
    }

    /// Each name that was asked for, once, in the order of its first query.
    pub fn names_asked(&self) -> Vec<String> {
        let mut names = self.asked.lock().unwrap().clone();
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }
}

async fn reply(request: &Message, mut says: Says) -> Option<Vec<u8>> {
    let query = &request.queries[0];
    let (code, data) = loop {
        match says {
            Says::Address(text) => {
                let data = RData::from(text.parse::<IpAddr>().unwrap());
                break (
                    ResponseCode::NoError,
                    Some(data).filter(|d| d.record_type() == query.query_type()),
                );
            }
            Says::Alias(target) => {
                let target = CNAME(Name::from_ascii(target).unwrap());
                break (ResponseCode::NoError, Some(RData::CNAME(target)));
            }
            Says::Code(code) => break (code, None),
            Says::After(delay, then) => {
                tokio::time::sleep(delay).await;
                says = *then;
            }
            Says::Nothing => return None,
        }
    };
    let mut message = Message::error_msg(request.metadata.id, OpCode::Query, code);
    message.metadata.authoritative = true;
    message.metadata.recursion_available = true;
    message.add_query(query.clone());
    if let Some(data) = data {
        message.add_answer(Record::from_rdata(query.name().clone(), TTL, data));
    } else {
        // Without it, "no record" is not cached.
        let soa = SOA::new(Name::root(), Name::root(), 1, 1, 1, 1, TTL);
        message.add_authority(Record::from_rdata(query.name().base_name(), TTL, RData::SOA(soa)));
    }
    message.to_vec().ok()
}
