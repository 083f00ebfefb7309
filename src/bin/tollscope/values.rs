//! Parsers for the values of flags.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use jiff::SignedDuration;
use tollscope::evidence::{Url, parse_url};

const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// A length of time such as `500ms`, `10s` or `1h`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.trim().parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok()),
    };
    let positive = parsed.filter(|time: &Duration| !time.is_zero());
    positive.ok_or_else(|| "expected a time above zero, such as 500ms, 10s or 2m".to_owned())
}

pub fn timeout(text: &str) -> Result<Duration, String> {
    let time = duration(text)?;
    if time > MAX_TIMEOUT { Err("the limit is 10m".to_owned()) } else { Ok(time) }
}

pub fn name_server(text: &str) -> Result<SocketAddr, String> {
    let with_default_port = |_| text.parse().map(|address: IpAddr| SocketAddr::new(address, 53));
    text.parse()
        .or_else(with_default_port)
        .map_err(|_| "expected IP or IP:PORT, such as 127.0.0.1:53".into())
}

/// A web page or a `mailto:` address.
pub fn contact(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if url.scheme() == "mailto" && text.len() <= 320 => Ok(url),
        _ => parse_url(text).map_err(|error| error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_a_unit_or_is_seconds() {
        for (text, millis) in [("500ms", 500), ("2", 2000), ("0.25", 250), ("1m 30s", 90_000)] {
            assert_eq!(timeout(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["0", "-1s", "soon", "NaN", "1e99", "11m", ""] {
            assert!(timeout(text).is_err(), "{text}");
        }
    }
}
