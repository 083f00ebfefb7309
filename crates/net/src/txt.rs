//! TXT lookups: one query, and its own answer.
//!
//! The resolver for addresses caches, and chases a CNAME with queries of its own. A measurement
//! wants neither, so this asks the name servers directly.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::xfer::FirstAnswer;
use hickory_resolver::net::{DnsError, DnsHandle, NetError, RetryDnsHandle};
use hickory_resolver::proto::op::{DnsRequestOptions, DnsResponse, Query, ResponseCode};
use hickory_resolver::proto::rr::{RData, RecordType};
use hickory_resolver::{NameServerPool, PoolContext, TlsConfig};
use tokio::time::{Instant, timeout_at};
use tollscope_evidence::{Cause, Failure, Phase};

use crate::dns;

type Servers = RetryDnsHandle<NameServerPool<TokioRuntimeProvider>>;

pub(crate) struct Txt {
    server: Option<SocketAddr>,
    servers: OnceLock<Result<Servers, String>>,
}

impl Txt {
    pub fn new(server: Option<SocketAddr>) -> Self {
        Self { server, servers: OnceLock::new() }
    }

    pub async fn records(&self, name: &str, deadline: Instant) -> Result<Vec<String>, Failure> {
        let failure =
            |cause, what: &str| Failure::new(Phase::Dns, cause, format!("{name}: {what}"));
        let servers = self.servers.get_or_init(|| build(self.server).map_err(|e| e.to_string()));
        let servers = servers.as_ref().map_err(|why| failure(Cause::DnsError, why))?;
        let owner = dns::absolute_name(name).map_err(|why| failure(Cause::DnsError, &why))?;
        let query = Query::query(owner, RecordType::TXT);
        let asking = servers.lookup(query, DnsRequestOptions::default()).first_answer();
        match timeout_at(deadline, asking).await.unwrap_or(Err(NetError::Timeout)) {
            Ok(response) if is_answer(&response) => Ok(texts(&response)),
            Ok(response) => Err(failure(Cause::DnsError, response.response_code.to_str())),
            Err(NetError::Dns(DnsError::NoRecordsFound(none))) => {
                // A server that only names other servers has not said that there is no record.
                let is_referral = none.response_code == ResponseCode::NoError
                    && none.soa.is_none()
                    && none.ns.is_some();
                match is_referral {
                    true => Err(failure(Cause::DnsError, "a referral, and no answer")),
                    false => Ok(Vec::new()),
                }
            }
            Err(error) => {
                let (cause, what) = dns::describe(Some(&error));
                Err(failure(cause, &what))
            }
        }
    }
}

fn build(server: Option<SocketAddr>) -> Result<Servers, NetError> {
    let (config, options) = dns::settings(server)?;
    let attempts = options.attempts;
    let context = Arc::new(PoolContext::new(options, TlsConfig::new()?));
    let pool =
        NameServerPool::from_config(config.name_servers, context, TokioRuntimeProvider::new());
    Ok(RetryDnsHandle::new(pool, attempts))
}

fn is_answer(response: &DnsResponse) -> bool {
    matches!(response.response_code, ResponseCode::NoError | ResponseCode::NXDomain)
}

fn texts(response: &DnsResponse) -> Vec<String> {
    let text = |data: &RData| match data {
        RData::TXT(txt) => Some(String::from_utf8_lossy(&txt.txt_data.concat()).into_owned()),
        _ => None,
    };
    let mut texts: Vec<String> = response.answers.iter().filter_map(|r| text(&r.data)).collect();
    // Servers rotate a set, and the record of a run should not depend on that.
    texts.sort();
    texts
}
