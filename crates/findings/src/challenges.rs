//! Every challenge that decodes, well formed or not, kept whole so that its fields can be checked.
//!
//! The payment crate reads the same carriers into quotes, and drops what is no quote.

use tollscope_evidence::Response;
use tollscope_evidence::http::Header;
use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{auth, decode_base64};

use crate::document::Document;

pub(crate) const X402_HEADER: &str = "PAYMENT-REQUIRED";
pub(crate) const MPP_META_KEY: &str = "org.paymentauth/payment-required";

/// The most challenges of one rail, and options of one challenge, that are examined.
pub(crate) const MAX_EXAMINED: usize = 64;

/// Where an x402 challenge was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Header,
    OtherHeader,
    Body,
    StructuredContent,
    TextPart(usize),
    ErrorData,
}

impl Place {
    pub fn is_http(self) -> bool {
        matches!(self, Self::Header | Self::OtherHeader | Self::Body)
    }
}

pub(crate) struct X402 {
    pub place: Place,
    pub document: Document,
    pub version: Option<i64>,
}

impl X402 {
    fn new(place: Place, source: &str, json: Json<'_>) -> Self {
        let version = json.get("x402Version").and_then(Json::integer);
        Self { place, document: Document::new(source, json), version }
    }

    pub fn options(&self) -> Vec<Json<'_>> {
        self.document.root().get("accepts").and_then(Json::array).unwrap_or_default()
    }
}

pub(crate) struct Mpp {
    /// The challenge as written, if it was in a header.
    pub written: Option<String>,
    pub params: Vec<(String, String)>,
    /// `None` if there is no such parameter.
    pub request: Option<Result<Document, String>>,
}

impl Mpp {
    pub fn param(&self, name: &str) -> Option<&str> {
        let (_, value) = self.params.iter().find(|(held, _)| held == name)?;
        Some(value.as_str()).filter(|value| !value.trim().is_empty())
    }

    pub fn repeated_param(&self) -> Option<&str> {
        let mut names: Vec<&str> = self.params.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
    }

    pub fn decoded(&self) -> Option<&Document> {
        self.request.as_ref()?.as_ref().ok()
    }
}

#[derive(Default)]
pub(crate) struct Challenges {
    pub x402: Vec<X402>,
    pub mpp: Vec<Mpp>,
    /// The header that holds a challenge under the wrong name.
    pub misnamed: Option<Header>,
    /// The body, if it is a JSON-RPC reply.
    pub rpc: Option<Document>,
    /// Whether some were past the limit.
    pub is_partial: bool,
}

impl Challenges {
    pub fn read(response: &Response) -> Self {
        let mut all = Self::default();
        all.read_headers(response);
        let message = response.message();
        if let Some(json) = Json::parse(&message).ok().filter(|json| json.object().is_some()) {
            all.read_body(json);
        }
        let payments = auth::challenges(response.head(), "www-authenticate");
        let payments = payments.into_iter().filter(auth::AuthChallenge::is_payment);
        let in_header = payments.take(MAX_EXAMINED + 1).map(|challenge| Mpp {
            request: challenge.param("request").map(|text| decode("MPP request, decoded", text)),
            written: Some(challenge.source),
            params: challenge.params,
        });
        all.mpp.splice(..0, in_header);
        all.is_partial = all.x402.len().max(all.mpp.len()) > MAX_EXAMINED;
        all.x402.truncate(MAX_EXAMINED);
        all.mpp.truncate(MAX_EXAMINED);
        all
    }

    pub fn is_empty(&self) -> bool {
        self.x402.is_empty() && self.mpp.is_empty()
    }

    pub fn at(&self, place: Place) -> Option<&X402> {
        self.x402.iter().find(|challenge| challenge.place == place)
    }

    pub fn first_text_part(&self) -> Option<&X402> {
        self.x402.iter().find(|challenge| matches!(challenge.place, Place::TextPart(_)))
    }

    /// The x402 challenge that an HTTP client comes to first.
    pub fn leading(&self) -> Option<&X402> {
        self.x402.iter().find(|challenge| challenge.place.is_http())
    }

    pub fn has_mpp_header(&self) -> bool {
        self.mpp.iter().any(|challenge| challenge.written.is_some())
    }

    pub fn has_http(&self) -> bool {
        self.leading().is_some() || self.has_mpp_header()
    }

    fn read_headers(&mut self, response: &Response) {
        let head = response.head();
        let values: Vec<_> = head.all(X402_HEADER).map(Header::text).collect();
        for encoded in values.iter().flat_map(|value| value.split(',')).take(MAX_EXAMINED + 1) {
            if let Ok(document) = decode("PAYMENT-REQUIRED header, decoded", encoded) {
                let version = document.root().get("x402Version").and_then(Json::integer);
                self.x402.push(X402 { place: Place::Header, document, version });
            }
        }
        if !values.is_empty() {
            return;
        }
        let misnamed = head.headers().iter().find_map(|header| {
            let value = header.text();
            let text = decode_base64(&value).unwrap_or_else(|_| value.into_owned());
            let json = Json::parse(&text).ok().filter(|json| resembles_x402(*json))?;
            let name = tollscope_evidence::text::excerpt(&header.name, 60);
            Some((header, X402::new(Place::OtherHeader, &format!("{name} header, decoded"), json)))
        });
        if let Some((header, challenge)) = misnamed {
            self.misnamed = Some(header.clone());
            self.x402.push(challenge);
        }
    }

    fn read_body(&mut self, json: Json<'_>) {
        let body = json.object().unwrap_or_default();
        // A catalogue page has a version too, and an error body may repeat it.
        if body.get("x402Version").is_some() && body.get("accepts").and_then(Json::array).is_some()
        {
            self.x402.push(X402::new(Place::Body, "response body", json));
        }
        let is_reply = body.get("result").or(body.get("error")).is_some();
        if is_reply && body.get("jsonrpc").or(body.get("id")).is_some() {
            self.read_reply(&body);
            if body.get("jsonrpc").is_some() || self.x402.iter().any(|c| !c.place.is_http()) {
                self.rpc = Some(Document::new("JSON-RPC reply", json));
            }
        }
    }

    fn read_reply(&mut self, reply: &Object<'_>) {
        let result = reply.object("result").unwrap_or_default();
        let data = reply.get("error").and_then(|error| error.get("data"));
        let mut add = |place, source: &str, json: Option<Json<'_>>| {
            let json = json.filter(|json| self.x402.len() <= MAX_EXAMINED && resembles_x402(*json));
            self.x402.extend(json.map(|json| X402::new(place, source, json)));
        };
        add(Place::StructuredContent, "result.structuredContent", result.get("structuredContent"));
        let parts = result.get("content").and_then(Json::array).unwrap_or_default();
        for (index, part) in parts.into_iter().enumerate() {
            let text = part.get("text").and_then(Json::string).unwrap_or_default();
            if part.get("type").and_then(Json::string).is_some_and(|kind| kind == "text") {
                let source = format!("result.content[{index}].text");
                add(Place::TextPart(index), &source, Json::parse(&text).ok());
            }
        }
        add(Place::ErrorData, "error.data", data);
        add(Place::ErrorData, "error.data.x402", data.and_then(|data| data.get("x402")));

        let meta = result.get("_meta").and_then(|meta| meta.get(MPP_META_KEY));
        let lists =
            [meta, data].into_iter().filter_map(|holder| holder?.get("challenges")?.array());
        self.mpp.extend(lists.flatten().filter_map(mpp_from_value).take(MAX_EXAMINED + 1));
    }
}

/// Base64 of a JSON object, or what is wrong with it.
pub(crate) fn decode(source: &str, encoded: &str) -> Result<Document, String> {
    let text = decode_base64(encoded.trim()).map_err(|why| format!("not base64: {why}"))?;
    let json = Json::parse(&text).map_err(|error| format!("not JSON once decoded: {error}"))?;
    json.object().ok_or("JSON once decoded, but no object")?;
    Ok(Document::new(source, json))
}

pub(crate) fn resembles_x402(json: Json<'_>) -> bool {
    let object = json.object().unwrap_or_default();
    let options = || object.get("accepts").and_then(Json::array).unwrap_or_default();
    object.get("x402Version").is_some() || options().iter().any(|o| o.get("scheme").is_some())
}

fn mpp_from_value(json: Json<'_>) -> Option<Mpp> {
    let challenge = json.object()?;
    challenge.get("method").or(challenge.get("request"))?;
    let strings = challenge.iter().filter_map(|(name, v)| Some((name.into(), v.string()?.into())));
    let request = challenge.get("request").map(|request| match request.object() {
        Some(_) => Ok(Document::new("MPP request in the JSON-RPC reply", request)),
        None => Err("no object, as it must be inside JSON-RPC".to_owned()),
    });
    Some(Mpp { written: None, params: strings.collect(), request })
}
