//! The private readers of messages, for the fuzz target.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shard_spec::ShardSpec;
use super::wire::{self, Answer, Call, Ticket};

/// Reads a message of any kind, and writes it again.
pub fn reread_message(message: &[u8]) -> Option<Vec<u8>> {
    fn reread_as<T: Serialize + DeserializeOwned>(message: &[u8]) -> Option<Vec<u8>> {
        wire::read::<T>(message).ok().map(|(body, bytes)| wire::write(&body, bytes))
    }
    let signed = Call::read(message, &[]).ok().map(|(_, call, bytes)| wire::write(&call, bytes));
    signed
        .or(reread_as::<Ticket>(message))
        .or(reread_as::<Call>(message))
        .or(reread_as::<Answer>(message))
}

/// Reads a shard spec, packed or as its JSON, opens its memory, and gives its JSON again.
pub fn reread_spec(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut spec =
        ShardSpec::unpack(bytes).or_else(|_| ShardSpec::unpack(&wire::pack(bytes))).ok()?;
    spec.memory.open(spec.started_at);
    serde_json::to_vec(&spec).ok()
}
