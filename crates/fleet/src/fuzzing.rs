//! The private readers of messages, for the fuzz target.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::order::Order;
use super::wire::{self, Answer, Call, Ticket};

/// Reads a message of any kind, and writes it again.
pub fn reread_message(message: &[u8]) -> Option<Vec<u8>> {
    fn as_a<T: Serialize + DeserializeOwned>(message: &[u8]) -> Option<Vec<u8>> {
        wire::read::<T>(message).ok().map(|(body, bytes)| wire::write(&body, bytes))
    }
    let signed = Call::read(message, &[]).ok().map(|(_, call, bytes)| wire::write(&call, bytes));
    signed.or(as_a::<Ticket>(message)).or(as_a::<Call>(message)).or(as_a::<Answer>(message))
}

/// Reads an order, packed or as its JSON, opens its memory, and gives its JSON again.
pub fn reread_order(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut order = Order::unpack(bytes).or_else(|_| Order::unpack(&wire::pack(bytes))).ok()?;
    order.memory.open(order.started_at);
    serde_json::to_vec(&order).ok()
}
