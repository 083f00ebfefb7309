//! Probes one endpoint and prints its prices.
//!
//!     cargo run --example check -- http://localhost:3000/weather

use std::error::Error;

use tollscope::{Checker, Source, Target};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).ok_or("usage: check URL")?;

    // A URL from a catalogue or a model would be `Source::Untrusted`, and so have to be public.
    let checked = Checker::default().check(&Target::parse(&url)?, Source::Typed).await;

    let grade = &checked.observation.grade;
    println!("{} ({}: {})", grade.outcome.label(), grade.rule, grade.rule.rule().title);
    for quote in &grade.quotes {
        // A price can hold a server's own text, which `{:?}` keeps from steering the terminal.
        println!("  {:?}", quote.price());
    }
    Ok(())
}
