//! A vantage's work queue: a JetStream stream of tickets, and the one consumer that its workers share.

use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{Config, RetentionPolicy};
use async_nats::jetstream::{self, Context, Message};
use futures_util::StreamExt;
use futures_util::future::select_all;
use tokio::time::sleep;

use super::wire::{self, Ticket};

type Result<T> = std::result::Result<T, async_nats::Error>;

const CONSUMER: &str = "workers";
/// A ticket is acknowledged as soon as its shard is claimed.
const ACK_WAIT: Duration = Duration::from_secs(5);
const PULL_WAIT: Duration = Duration::from_secs(1);
/// A queue that is electing its leader drops a pull silently, and the client would wait 5 s more
/// for it. That is longer than the coordinator waits for a healthy worker to claim.
const PULL_AGAIN: Duration = Duration::from_millis(1500);
const MAX_PULLS: u32 = 4;
const MAX_TICKET_BYTES: i32 = 1024;

pub(super) struct Queue {
    context: Context,
    stream: String,
    subject: String,
}

impl Queue {
    pub fn new(client: &Client, vantage: &str) -> Self {
        Self {
            context: jetstream::new(client.clone()),
            stream: format!("tollscope-{vantage}"),
            subject: format!("tollscope.{vantage}.work"),
        }
    }

    /// Makes the stream and the consumer, unless they are there.
    pub async fn create(&self) -> Result<()> {
        let is_cluster = self.context.client().server_info().cluster.is_some();
        let stream = Config {
            name: self.stream.clone(),
            subjects: vec![self.subject.clone()],
            retention: RetentionPolicy::WorkQueue,
            max_message_size: MAX_TICKET_BYTES,
            num_replicas: if is_cluster { 3 } else { 1 },
            ..Config::default()
        };
        let consumer = pull::Config {
            durable_name: Some(CONSUMER.to_owned()),
            ack_wait: ACK_WAIT,
            ..pull::Config::default()
        };
        let stream = self.context.get_or_create_stream(stream).await?;
        stream.get_or_create_consumer(CONSUMER, consumer).await?;
        Ok(())
    }

    pub async fn clear(&self) -> Result<()> {
        self.context.get_stream_no_info(&self.stream).await?.purge().await?;
        Ok(())
    }

    pub async fn offer(&self, tickets: &[Ticket]) -> Result<()> {
        for batch in tickets.chunks(256) {
            let mut receipts = Vec::new();
            for ticket in batch {
                let message = wire::write(ticket, &[]).into();
                receipts.push(self.context.publish(self.subject.clone(), message).await?);
            }
            for receipt in receipts {
                receipt.await?;
            }
        }
        Ok(())
    }

    pub async fn consumer(&self) -> Result<PullConsumer> {
        Ok(self.context.get_consumer_from_stream(CONSUMER, &self.stream).await?)
    }
}

/// Pulls at most one ticket. A worker that pulled more would keep them from the others.
pub(super) async fn pull_ticket(consumer: &PullConsumer) -> Result<Option<Message>> {
    // The earlier pulls stay open, since on a slow line their answers are only late.
    let pull = async |number| {
        if number > 0 {
            sleep(PULL_AGAIN * number).await;
        }
        let batch = consumer.batch().max_messages(1).expires(PULL_WAIT);
        batch.messages().await?.next().await.transpose()
    };
    select_all((0..MAX_PULLS).map(pull).map(Box::pin)).await.0
}
