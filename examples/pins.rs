//! Look before paying: hold the response that you already have to the user's pins.
//!
//! `cargo run --example pins` needs no network. In an agent, the status, headers and body come
//! from whichever HTTP client made the request.

use tollscope::Pins;
use tollscope::evidence::{Response, parse_url};

const PINS: &str = r#"
format = 2

[[pin]]
url = "https://api.example.com/tides"
network = "eip155:8453"
asset = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
pay_to = "0x5a3b1e0000000000000000000000000000000402"
max_amount = "20000" # 0.02 USDC
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pins = Pins::parse(PINS)?;
    let url = parse_url("https://api.example.com/tides?harbour=7")?;

    for amount in ["10000", "900000"] {
        let body = format!(
            r#"{{"x402Version": 1, "accepts": [{{"scheme": "exact", "network": "base",
                "maxAmountRequired": "{amount}",
                "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
                "payTo": "0x5a3b1e0000000000000000000000000000000402"}}]}}"#
        );
        let headers = [("content-type", "application/json")];
        let held = Response::from_parts(402, headers, body.as_bytes()).ok_or("no such status")?;

        match pins.check(&url, None, &held).refusals.first() {
            None => println!("pay {amount}"),
            Some(refusal) => println!("refuse, {}: {}", refusal.reason, refusal.detail),
        }
    }
    Ok(())
}
