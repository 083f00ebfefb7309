//! L402 challenges: `WWW-Authenticate: L402`, or `LSAT` as it was first called.
//!
//! The specification names the credential `token`. Aperture names it `macaroon`, and sends the
//! header once under each scheme.

use tollscope_evidence::http::Head;

use crate::auth::{self, AuthChallenge};
use crate::bolt11::{Invoice, InvoiceError};
use crate::cap::first_challenges;
use crate::{Carrier, Challenge, Fault, Kind, Offer, Place, Quote, Rail};

pub use crate::mpp::HEADER;

/// The `scheme` of every L402 quote.
pub const SCHEME: &str = "l402";

/// Its `asset`: the amount is in millisatoshis.
pub const ASSET: &str = "msat";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct L402 {
    /// Its parameters in order.
    pub params: Vec<(String, String)>,
    /// Its `invoice`, if it has one.
    pub invoice: Option<Result<Invoice, InvoiceError>>,
}

impl L402 {
    /// The first value of a parameter, unless it is blank. Clients take single quotes too.
    pub fn param(&self, name: &str) -> Option<&str> {
        let value = auth::param(&self.params, name)?;
        let unquoted = value.strip_prefix('\'').and_then(|inner| inner.strip_suffix('\''));
        Some(unquoted.unwrap_or(value)).filter(|value| !value.is_empty())
    }

    /// What the buyer sends back beside the proof of payment.
    pub fn token(&self) -> Option<&str> {
        self.param("token").or(self.param("macaroon"))
    }

    /// Its invoice, if that decoded.
    pub fn decoded(&self) -> Option<&Invoice> {
        self.invoice.as_ref()?.as_ref().ok()
    }

    fn new(params: Vec<(String, String)>) -> Self {
        let is_repeated = params.iter().filter(|(name, _)| name == "invoice").count() > 1;
        let mut l402 = Self { params, invoice: None };
        l402.invoice = match is_repeated {
            true => Some(Err(InvoiceError::Ambiguous)),
            false => l402.param("invoice").map(Invoice::decode),
        };
        l402
    }

    fn quote(&self) -> Result<Quote, (Fault, String)> {
        let invoice = match &self.invoice {
            Some(Ok(invoice)) => invoice,
            Some(Err(error)) => return Err((Fault::BadInvoice, format!("the invoice {error}"))),
            None => return Err((Fault::BadInvoice, "there is no invoice".to_owned())),
        };
        let no_amount = || (Fault::NoInvoiceAmount, "the invoice has no amount".to_owned());
        Ok(Quote {
            scheme: Some(SCHEME.to_owned()),
            network: Some(invoice.network.to_owned()),
            network_caip2: Some(invoice.network.to_owned()),
            asset: Some(ASSET.to_owned()),
            amount: Some(invoice.amount_msat.ok_or_else(no_amount)?.to_string()),
            pay_to: Some(invoice.payee.clone()),
            ..Quote::empty(Rail::L402, Carrier::L402Header)
        })
    }
}

pub(crate) fn from_header(head: &Head) -> Vec<Challenge> {
    let written = auth::challenges(head, HEADER).into_iter().filter(AuthChallenge::is_l402);
    // Checking a signature is slow, so a flood of invoices is not searched past the cap.
    first_challenges(written, |_| 0, |written| Some(read(written)))
}

fn read(written: AuthChallenge) -> Challenge {
    let l402 = L402::new(written.params);
    let (quote, has_token) = (l402.quote(), l402.token().is_some());
    let mut challenge =
        Challenge::new(Kind::L402(l402), Place::Header, Some(Carrier::L402Header), &written.source);
    match quote {
        Ok(quote) => challenge.offers.push(Offer { index: 0, quote }),
        Err(fault) => challenge.faults.push(fault),
    }
    if !has_token {
        challenge.add_fault(Fault::NoToken, "there is no token and no macaroon");
    }
    challenge
}
