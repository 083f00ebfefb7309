//! A shard table on a real archive, called with the messages that workers send, in any order.

use std::rc::Rc;
use std::sync::Arc;

use tollscope_archive::shipping::{WorkerKey, write_event};
use tollscope_archive::{Archive, Event, TargetList, verify};
use tollscope_collector::journal::Journal;
use tollscope_collector::memory::Memory;
use tollscope_evidence::http::Framer;
use tollscope_evidence::{
    Capture, Cause, Failure, Method, Phase, Reply, Request, Skip, SkipReason, Step, Target,
};
use tollscope_health::Rubric;
use tollscope_index::history;

use super::*;
use crate::outbox::Outbox;
use crate::random;
use crate::shard_spec::ShardSpec;
use crate::wire::{self, Answer, Call, RequestKind, SegmentEnd};

const LEASE: Duration = Duration::from_secs(30);
const URLS: [&str; 4] =
    ["http://a.test/1", "http://a.test/2", "http://b.test/1", "http://b.test/2"];

/// Runs `calls` on a tick of [`URLS`], seals it, and gives each row's rule and sub-codes.
async fn tick(calls: impl AsyncFnOnce(&mut ShardTable<'_>)) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let archive = Archive::create(folder.path(), None).unwrap();
    let list = Arc::new(TargetList::new(URLS.map(|url| Target::parse(url).unwrap()).into(), |h| h));
    let lock = archive.lock_collector().unwrap();
    let open = archive.begin_tick(&lock, "v", now(), Rubric::LATEST, list, ().into()).unwrap();
    let (vantage, limits) =
        (Vantage { name: "v".to_owned(), trusted: Vec::new() }, Limits::default());
    let (intake, deadline) =
        (Intake::new(open, Memory::default(), true), Instant::now() + 9 * LEASE);
    let mut table = ShardTable::new(intake, &vantage, &limits, LEASE, deadline, &|_| {});
    calls(&mut table).await;

    let Intake { mut open, memory, .. } = table.intake;
    for index in 0..URLS.len() {
        if open.cover(index).is_none() {
            open.skip(index, Skip::new(SkipReason::NotReturned, ""), now(), 0..0).unwrap();
        }
    }
    open.seal(&archive, None, &memory).unwrap();
    assert_eq!(verify::verify(&archive, &verify::Options::default()).problems, []);
    let mut rows = history::rows(&archive, &Default::default()).unwrap();
    rows.sort_by_key(|row| row.observation.url.clone());
    let brief = |row: &history::FullRow| {
        let grade = &row.observation.grade;
        grade.sub_codes.iter().fold(grade.rule.to_string(), |all, code| all + " " + code.id())
    };
    rows.iter().map(brief).collect()
}

struct TestWorker {
    key: WorkerKey,
    ticket: Ticket,
    lease: String,
    status: wire::WorkerStatus,
}

impl TestWorker {
    fn of(table: &ShardTable<'_>, shard: usize) -> Self {
        let ticket = Ticket { round: table.round.clone(), shard };
        let status = wire::WorkerStatus {
            id: random(),
            clock: now(),
            has_references: true,
            is_cut_off: false,
        };
        Self { key: WorkerKey::generate().unwrap(), ticket, lease: nonce(), status }
    }

    fn call(
        &self,
        table: &mut ShardTable<'_>,
        kind: RequestKind,
        bytes: &[u8],
    ) -> (Answer, Vec<u8>) {
        let call = Call {
            ticket: self.ticket.clone(),
            lease: self.lease.clone(),
            caller: self.status,
            kind,
        };
        table.answer(&call.signed(bytes, &self.key), 100).unwrap()
    }

    fn claim(&self, table: &mut ShardTable<'_>) -> Option<ShardSpec> {
        let mut packed = Vec::new();
        loop {
            let kind = RequestKind::Claim { offset: packed.len() };
            let (Answer::Granted { is_last_part }, part) = self.call(table, kind, &[]) else {
                return None;
            };
            packed.extend(part);
            if is_last_part {
                return Some(ShardSpec::unpack(&packed).unwrap());
            }
        }
    }

    fn ship(&self, table: &mut ShardTable<'_>, sequence: u64, segment: &[u8]) -> Answer {
        self.call(
            table,
            RequestKind::Ship { sequence, end: SegmentEnd::NextSegment },
            &wire::pack(segment),
        )
        .0
    }
}

/// With no status, the connection is refused.
fn capture(step: Step, url: &str, status: Option<u16>) -> Capture {
    let answer = |status| {
        let bytes = format!("HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n").into_bytes();
        Reply::Answered(Framer::new(Method::Get).finish(bytes, None).ok().unwrap())
    };
    let refused = Reply::Failed(Failure::new(Phase::Connect, Cause::TcpRefused, ""));
    let request = Request::new(Method::Get, url.parse().unwrap());
    Capture::new(step, request, status.map_or(refused, answer), now())
}

fn probed(target: usize, url: &str, status: Option<u16>) -> Event {
    Event::Probed { target, probe: capture(Step::Request, url, status).into() }
}

fn check(name: &str, status: Option<u16>) -> Event {
    Event::Check(capture(Step::Reference, &format!("http://{name}.test/"), status).into())
}

fn segment(events: &[Event]) -> Vec<u8> {
    let mut bytes = Vec::new();
    events.iter().zip(0..).for_each(|(event, first)| write_event(&mut bytes, event, first));
    bytes
}

const TAKEN: Answer = Answer::Taken { wind_up: false };
const UNSEEN: &str = "R20 not-returned";

#[tokio::test(start_paused = true)]
async fn a_shard_has_one_holder_and_a_result_counts_once() {
    let rows = tick(async |table| {
        let (first, second) = (TestWorker::of(table, 0), TestWorker::of(table, 0));
        assert!(first.claim(table).is_some() && first.claim(table).is_some());
        assert!(second.claim(table).is_none());
        let limited = segment(&[probed(0, URLS[0], Some(429))]);
        assert_eq!([(); 2].map(|()| first.ship(table, 0, &limited)), [TAKEN; 2]);

        tokio::time::advance(LEASE).await;
        table.reclaim();
        assert!(second.claim(table).is_none(), "the first may not have stopped yet");
        tokio::time::advance(2 * LEASE_MARGIN).await;
        table.reclaim();
        let spec = second.claim(table).unwrap();
        assert_eq!(spec.targets, [Target::parse(URLS[1]).unwrap()]);
        assert!(spec.memory.host_backoff("a.test", spec.started_at).is_some());
        assert_eq!(first.ship(table, 1, &segment(&[probed(1, URLS[1], Some(200))])), Answer::Gone);
    });
    assert_eq!(rows.await, ["R9 retry-after-absent", UNSEEN, UNSEEN, UNSEEN]);
}

#[tokio::test]
async fn a_segment_with_one_fault_is_refused_whole() {
    let rests_on_nothing = Event::Skipped {
        targets: 1..2,
        skip: Skip::new(SkipReason::RobotsDisallowed, ""),
        at: now(),
        rests_on: 7..8,
    };
    for (fault, expected) in [
        (probed(1, URLS[2], Some(200)), "of another URL"),
        (probed(2, URLS[2], Some(200)), "not in the list"),
        (probed(0, URLS[0], Some(200)), "a second result"),
        (probed(1, URLS[1], None), "not between two checks"),
        (rests_on_nothing, "were not sent"),
    ] {
        let rows = tick(async |table| {
            let worker = TestWorker::of(table, 0);
            worker.claim(table).unwrap();
            let answer = worker.ship(table, 0, &segment(&[probed(0, URLS[0], Some(200)), fault]));
            assert!(
                matches!(&answer, Answer::Refused { why } if why.contains(expected)),
                "{answer:?}"
            );
            assert_eq!(worker.ship(table, 1, &[]), Answer::Gone);
        });
        assert_eq!(rows.await, [UNSEEN; 4]);
    }
}

#[tokio::test]
async fn a_failure_is_judged_by_its_own_workers_checks_however_their_segments_interleave() {
    let rows = tick(async |table| {
        let workers = [0, 1].map(|shard| TestWorker::of(table, shard));
        let lists =
            workers.each_ref().map(|w| TargetList::new(w.claim(table).unwrap().targets, |h| h));
        let mut outboxes = lists.each_ref().map(|list| {
            Outbox::new(list, &Limits::default(), Rc::default(), tokio::sync::oneshot::channel().0)
        });
        // The first worker's connection fails part way, and the second's holds.
        let steps = [
            [check("a-before", Some(200)), check("b-before", Some(200))],
            [probed(0, URLS[0], None), probed(0, URLS[2], None)],
            [check("a-after", None), probed(1, URLS[3], None)],
            [probed(1, URLS[1], None), check("b-after", Some(200))],
        ];
        let mut sequences = [0, 0];
        for (at, event) in steps.iter().flat_map(|step| step.iter().enumerate()) {
            outboxes[at].record(event).unwrap();
            for segment in outboxes[at].take_segments() {
                assert_eq!(workers[at].ship(table, sequences[at], &segment), TAKEN);
                sequences[at] += 1;
            }
        }
    });
    let refused = "R2 tcp-refused vantage-checked";
    assert_eq!(rows.await, ["R20 vantage-fault", UNSEEN, refused, refused]);
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_is_cut_off_gets_a_shard_only_while_no_other_is_heard() {
    tick(async |table| {
        let (healthy, mut cut_off) = (TestWorker::of(table, 0), TestWorker::of(table, 1));
        cut_off.status.is_cut_off = true;
        assert!(cut_off.claim(table).is_none(), "another may be idle, and so not heard yet");
        assert!(!healthy.claim(table).unwrap().is_last_resort);
        for wait in [calls::HEALTHY_WORKER_WAIT, LEASE] {
            tokio::time::advance(wait).await;
            assert_eq!(
                cut_off.call(table, RequestKind::Claim { offset: 0 }, &[]).0,
                Answer::ForAnother
            );
        }
        tokio::time::advance(calls::HEALTHY_WORKER_WAIT).await;
        assert!(cut_off.claim(table).unwrap().is_last_resort);
    })
    .await;
}

#[tokio::test]
async fn a_worker_whose_clock_is_wrong_gets_no_shard() {
    tick(async |table| {
        let mut worker = TestWorker::of(table, 0);
        worker.status.clock += Duration::from_secs(60);
        let (answer, _) = worker.call(table, RequestKind::Claim { offset: 0 }, &[]);
        assert!(matches!(&answer, Answer::Refused { why } if why.contains("clock")), "{answer:?}");
    })
    .await;
}

#[tokio::test]
async fn blocks_that_several_shards_meet_in_one_tick_are_one_strike() {
    tick(async |table| {
        for shard in [0, 1] {
            let (worker, url) = (TestWorker::of(table, shard), URLS[2 * shard]);
            worker.claim(table).unwrap();
            let hops = [(url, 302), ("http://hub.test/", 429)]
                .map(|(url, status)| capture(Step::Request, url, Some(status)));
            let probe = tollscope_evidence::Probe::new(hops.into()).unwrap();
            assert_eq!(
                worker.ship(table, 0, &segment(&[Event::Probed { target: 0, probe }])),
                TAKEN
            );
        }
        let held = &serde_json::to_value(&table.intake.memory).unwrap()["hosts"]["hub.test"];
        assert_eq!([&held["strikes"], &held["seconds"]], [1, 1800]);
    })
    .await;
}

#[tokio::test]
async fn a_worker_takes_any_url_that_a_list_can_give_but_none_with_a_credential() {
    tick(async |table| {
        let mut spec = TestWorker::of(table, 0).claim(table).unwrap();
        let long = format!("http://a.test/{}", "x".repeat(9000));
        for (url, is_taken) in
            [(&*long, true), ("http://me:hush@a.test/", false), ("ftp://a.test/", false)]
        {
            spec.targets[0].url = url.parse().unwrap();
            assert_eq!(ShardSpec::unpack(&spec.pack()).is_ok(), is_taken, "{url:.30}");
        }
    })
    .await;
}
