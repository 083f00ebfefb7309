//! Each finding, with a response that raises it and a near one that does not.

mod limits;
mod pairs;
mod payers;
mod pins;
mod properties;
mod sample;
mod values;
