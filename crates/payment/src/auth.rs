//! `WWW-Authenticate` and `Proxy-Authenticate` values (RFC 9110, section 11), read leniently.
//!
//! A strict parser would lose real challenges: servers write Latin-1, unquoted base64 padding
//! and unescaped quotes. This one runs in linear time and keeps all that it read before junk.

use tollscope_evidence::http::Head;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuthChallenge {
    pub scheme: String,
    /// The parameters in order, their names in lower case and their values unquoted.
    pub params: Vec<(String, String)>,
    /// The whole challenge, as written.
    pub source: String,
}

impl AuthChallenge {
    /// Whether this is an MPP challenge. The scheme must be `Payment` and nothing longer.
    pub fn is_payment(&self) -> bool {
        self.scheme.eq_ignore_ascii_case("payment")
    }

    /// Whether this is an L402 challenge, under that name or its first one.
    pub fn is_l402(&self) -> bool {
        ["l402", "lsat"].iter().any(|name| self.scheme.eq_ignore_ascii_case(name))
    }

    /// The first value of a parameter, unless it is blank.
    pub fn param(&self, name: &str) -> Option<&str> {
        param(&self.params, name)
    }
}

pub(crate) fn param<'a>(params: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = params.iter().find(|(held, _)| held == name)?;
    Some(value.as_str()).filter(|value| !value.trim().is_empty())
}

/// The challenges in every copy of a header. Each copy is read alone, so an unclosed quote
/// in one cannot swallow the next.
pub fn challenges(head: &Head, header: &str) -> Vec<AuthChallenge> {
    head.all(header).flat_map(|header| parse(&header.text())).collect()
}

pub fn parse(value: &str) -> Vec<AuthChallenge> {
    let mut found: Vec<AuthChallenge> = Vec::new();
    for item in items(value) {
        let trimmed = item.trim();
        let (token, rest) = split_token(trimmed);
        let starts_challenge = !token.is_empty()
            && rest.chars().next().is_none_or(char::is_whitespace)
            && !rest.trim_start().starts_with('=');
        if starts_challenge {
            let (scheme, source) = (token.to_owned(), trimmed.to_owned());
            found.push(AuthChallenge { scheme, params: params(rest), source });
        } else if let Some(current) = found.last_mut() {
            current.params.extend(params(trimmed));
            current.source.extend([",", item.trim_end()]);
        }
    }
    found
}

/// Splits at the commas outside quoted strings.
///
/// A quote opens a string only after `=`, so a stray one cannot hide the commas after it.
fn items(value: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped, mut after_equals) = (false, false, false);
    value.split(move |c: char| {
        if quoted {
            quoted = escaped || c != '"';
            escaped = !escaped && c == '\\';
            return false;
        }
        quoted = c == '"' && after_equals;
        after_equals = c == '=' || (after_equals && c.is_whitespace());
        c == ','
    })
}

/// The `name=value` pairs at the start of an item. There is one, unless commas were left out.
fn params(mut text: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    loop {
        let (name, rest) = split_token(text.trim_start());
        let Some(rest) = rest.trim_start().strip_prefix('=').filter(|_| !name.is_empty()) else {
            return found;
        };
        let (value, rest) = split_value(rest.trim_start());
        // `abc==` is a token68, which is no parameter.
        if !value.bytes().all(|b| b == b'=') {
            found.push((name.to_ascii_lowercase(), value));
        }
        text = rest;
    }
}

fn split_token(text: &str) -> (&str, &str) {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    text.split_at(text.find(|c| !is_token(c)).unwrap_or(text.len()))
}

fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        return (bare.to_owned(), rest);
    };
    let mut value = String::with_capacity(quoted.len().min(512));
    let mut chars = quoted.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => break,
            '\\' => value.extend(chars.next()),
            other => value.push(other),
        }
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(value: &str) -> Vec<String> {
        let show = |challenge: &AuthChallenge| {
            let params = challenge.params.iter().map(|(name, value)| format!(" {name}<{value}>"));
            challenge.scheme.clone() + &params.collect::<String>()
        };
        parse(value).iter().map(show).collect()
    }

    #[test]
    fn one_comma_separates_both_parameters_and_challenges() {
        assert_eq!(
            shape(r#", Bearer realm="a, Payment b", Negotiate dG9rZW4==,, PAYMENT ID = x, r="\"""#),
            ["Bearer realm<a, Payment b>", "Negotiate", "PAYMENT id<x> r<\">"]
        );
    }

    #[test]
    fn a_parameter_or_a_longer_token_is_not_the_payment_scheme() {
        let schemes = parse("Basic realm=x, Payment=1, PaymentToken a=b, Payment/2");
        assert!(!schemes.iter().any(AuthChallenge::is_payment), "{schemes:?}");
    }

    #[test]
    fn what_strict_parsers_refuse_is_still_read() {
        assert_eq!(shape("Payment request=e30=, a=\"1\" b=2"), ["Payment request<e30=> a<1> b<2>"]);
        assert_eq!(shape(r#"Payment d="a 5" disk", amount=5"#), ["Payment d<a 5> amount<5>"]);
        assert_eq!(
            shape(r#"Payment a=1, d="never closed, b=2"#),
            ["Payment a<1> d<never closed, b=2>"]
        );
    }

    #[test]
    fn the_source_is_the_challenge_as_written() {
        let sources: Vec<_> =
            parse("Basic a=1, Payment b=2,  c=\"3\"").into_iter().map(|c| c.source).collect();
        assert_eq!(sources, ["Basic a=1", "Payment b=2,  c=\"3\""]);
    }
}
