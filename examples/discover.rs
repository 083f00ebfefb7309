//! Resolves a host to its x402 manifest, and prints what it sells or how to mend it.
//!
//!     cargo run --example discover -- api.example.com

use std::error::Error;

use tollscope::discovery::Site;
use tollscope::{Discoverer, Source};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let site: Site = std::env::args().nth(1).ok_or("usage: discover HOST")?.parse()?;

    // A host from a catalogue or a model would be `Source::Untrusted`, and so have to be public.
    let discoverer = Discoverer::default();
    let found = discoverer.discover(&site, Source::Typed).await;

    // The reason can hold a server's own text, which `{:?}` keeps from steering the terminal.
    println!("{}: {:?}", found.report.verdict, found.report.reason);
    match found.report.contents() {
        Some(contents) => contents.resources.iter().for_each(|sold| println!("  {}", sold.url)),
        None => {
            if let Some(suggestion) = discoverer.suggest(&found, Source::Typed).await {
                println!("  publish {:?}", suggestion.txt_record);
            }
        }
    }
    Ok(())
}
