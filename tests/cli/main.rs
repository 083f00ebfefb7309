//! The binary, run as its users run it, against real servers on loopback.

mod cases;
mod check;
mod grade;
mod manual;
mod mcp;
mod settings;
mod support;
mod transport;
