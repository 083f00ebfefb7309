//! The inside of a tick: its events, how they are stored, and how rows come from them.

mod begin;
mod decode;
mod derive;
mod encode;
mod event;
mod open;

pub use event::Event;
pub use open::{Cover, OpenTick};

pub use decode::{read_events, read_events_from};
pub(crate) use derive::{Check, Deriver};
pub(crate) use encode::Encoder;
