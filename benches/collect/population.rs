//! Thousands of HTTPS sellers on one nginx, each with ten routes and a payee of its own.
//!
//! Seven routes in ten quote. One host in a hundred answers 429, and one sends a challenge.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tempfile::TempDir;
use tollscope_archive::Digest;
use tollscope_loopback::{Authority, DnsAnswer, DnsServer};

use crate::Result;

const ROUTES: [&str; 10] = [
    "a/tides", "a/winds", "a/swell", "a/moon", "b/news", "b/quotes", "c/render", "free", "missing",
    "staff",
];
pub const USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";

pub struct Population {
    pub targets: Vec<String>,
    pub resolver: String,
    folder: PathBuf,
    own: Option<(Child, DnsServer, TempDir)>,
}

/// A line of the access log: time, host, method, path, status and connection, split by tabs.
pub struct Logged {
    pub at: f64,
    pub host: String,
    pub status: u16,
    pub connection: String,
}

impl Population {
    pub fn given_or_start(hosts: usize) -> Result<Self> {
        let Some(folder) = std::env::var_os("POPULATION").map(PathBuf::from) else {
            return Self::start(hosts);
        };
        let targets =
            fs::read_to_string(folder.join("targets.txt"))?.lines().map(str::to_owned).collect();
        Ok(Self {
            targets,
            resolver: std::env::var("RESOLVER")?,
            folder: folder.canonicalize()?,
            own: None,
        })
    }

    pub fn start(hosts: usize) -> Result<Self> {
        Self::start_with(hosts, configuration, |_| DnsAnswer::loopback())
    }

    /// The same hosts with another nginx configuration and another zone.
    pub fn start_with(
        hosts: usize,
        configuration: fn(&[String], u16) -> String,
        zone: fn(&str) -> DnsAnswer,
    ) -> Result<Self> {
        let (scratch, authority) = (tempfile::tempdir()?, Authority::generate());
        let identity = authority.issue(&["*.bench.test"]);
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let names: Vec<String> =
            (0..hosts).map(|number| format!("s{number:05}.bench.test")).collect();
        for (name, text) in [
            ("ca.pem", &*authority.pem()),
            ("server.pem", identity.pem()),
            ("server.key", identity.key_pem()),
            ("hosts.txt", "127.0.0.1 *.bench.test\n"),
            ("nginx.conf", &configuration(&names, port)),
        ] {
            fs::write(scratch.path().join(name), text)?;
        }
        let program = if std::path::Path::new("/usr/sbin/nginx").exists() {
            "/usr/sbin/nginx"
        } else {
            "nginx"
        };
        let nginx = Command::new(program)
            .args(["-c", "nginx.conf", "-e", "error.log", "-p"])
            .arg(scratch.path())
            .spawn()?;
        let dns = DnsServer::start(zone)?;
        let population = Self {
            targets: names
                .iter()
                .flat_map(|name| ROUTES.map(|route| format!("https://{name}:{port}/{route}")))
                .collect(),
            resolver: dns.address().to_string(),
            folder: scratch.path().to_owned(),
            own: Some((nginx, dns, scratch)),
        };
        let mut tries = (0..600).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
        tries
            .find(|_| TcpStream::connect(("127.0.0.1", port)).is_ok())
            .ok_or("nginx did not start")?;
        Ok(population)
    }

    pub fn ca_file(&self) -> PathBuf {
        self.folder.join("ca.pem")
    }

    /// A loopback address on which every host is served.
    pub fn address(&self) -> Result<std::net::Ipv4Addr> {
        let hosts = fs::read_to_string(self.folder.join("hosts.txt"))?;
        let address: std::net::Ipv4Addr = hosts.split(' ').next().unwrap_or_default().parse()?;
        Some(address)
            .filter(|address| address.is_loopback())
            .ok_or_else(|| "the population is not on loopback".into())
    }

    pub fn log(&self) -> Result<Vec<Logged>> {
        let read = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
            [at, host, _, _, status, connection, ..] => Ok(Logged {
                at: at.parse()?,
                host: host.to_owned(),
                status: status.parse()?,
                connection: connection.to_owned(),
            }),
            _ => Err(format!("not a log line: {line}").into()),
        };
        fs::read_to_string(self.folder.join("access.log"))?.lines().map(read).collect()
    }
}

impl Drop for Population {
    fn drop(&mut self) {
        if let Some((nginx, ..)) = &mut self.own {
            let _ = nginx.kill().and_then(|()| nginx.wait());
        }
    }
}

pub fn payee(name: &str) -> String {
    format!("0x{}", &Digest::of(name.as_bytes()).to_string()[..40])
}

pub fn offer(payee: &str) -> Value {
    json!({
        "scheme": "exact", "network": "eip155:8453", "amount": "2500", "asset": USDC, "payTo": payee,
        "maxTimeoutSeconds": 300, "extra": {"name": "USD Coin", "version": "2"},
    })
}

/// A challenge of the size that sellers with a discovery extension send.
fn x402_header(name: &str) -> String {
    let input =
        json!({"type": "http", "method": "GET", "queryParams": {"harbour": "Vigo", "days": 3}});
    let output = json!({"type": "json", "example": {"harbour": "Vigo", "high_water": "06:42"}});
    let schema = json!({"type": "object", "required": ["input"], "properties": {"input": {"type": "object"}}});
    STANDARD.encode(json!({
        "x402Version": 2, "error": "Payment required", "accepts": [offer(&payee(name))],
        "resource": {"url": format!("https://{name}/a"), "description": "Tides, winds and swell for one harbour.", "mimeType": "application/json"},
        "extensions": {"bazaar": {"info": {"input": input, "output": output}, "schema": schema}},
    }).to_string())
}

fn configuration(names: &[String], port: u16) -> String {
    let by_host = |value: fn(&str) -> String| {
        names.iter().map(|name| format!("{name} {};\n", value(name))).collect::<String>()
    };
    let (payees, headers) = (by_host(payee), by_host(x402_header));
    let mut v1_offer = offer("$payee");
    (v1_offer["network"], v1_offer["maxAmountRequired"]) =
        (json!("base"), v1_offer["amount"].take());
    (v1_offer["resource"], v1_offer["description"]) =
        (json!("https://$host$uri"), json!("Headlines of the day."));
    let v1 = json!({"x402Version": 1, "error": "Payment required", "accepts": [v1_offer]});
    let charge = URL_SAFE_NO_PAD
        .encode(json!({"amount": "9000", "currency": USDC, "recipient": payee("")}).to_string());
    let maps = format!(
        r#"
  map_hash_max_size 262144; map_hash_bucket_size 256;
  map $host $payee {{ {payees} }}
  map $host $challenge {{ {headers} }}
  map $host$uri $refusal {{ ~robots ""; ~^s...98 limited; ~^s...99 challenged; }}
"#
    );
    let locations = format!(
        r#"
    if ($refusal) {{ rewrite ^ /$refusal last; }}
    location /a/ {{ add_header PAYMENT-REQUIRED $challenge always; return 402 '{{}}'; }}
    location /b/ {{ return 402 '{v1}'; }}
    location /c/ {{
      add_header WWW-Authenticate 'Payment id="$request_id", realm="$host", method="evm", intent="charge", request="{charge}"' always;
      return 402 '{{}}';
    }}
    location /free {{ return 200 '{{"open":true}}'; }}
    location /staff {{ return 403 '{{"error":"staff only"}}'; }}
    location /limited {{ add_header Retry-After 600 always; return 429 '{{}}'; }}
    location /challenged {{ add_header cf-mitigated challenge always; return 403 ''; }}
    location / {{ return 404 '{{"error":"no such route"}}'; }}
"#
    );
    nginx_conf(port, &maps, &locations)
}

pub fn nginx_conf(port: u16, maps: &str, locations: &str) -> String {
    format!(
        r#"daemon off; master_process off; pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format tabs '$msec\t$host\t$request_method\t$uri\t$status\t$connection';
  access_log access.log tabs;
  default_type application/json;
  {maps}
  server {{
    listen 127.0.0.1:{port} ssl http2 backlog=4096;
    ssl_certificate server.pem; ssl_certificate_key server.key;
    ssl_protocols TLSv1.2 TLSv1.3; ssl_session_tickets off;
    {locations}
  }}
}}
"#
    )
}
