//! Threads of their own for work whose cost a visitor decides, so that no page waits behind it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use anyhow::{Context, Result};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

type Job = Box<dyn FnOnce() + Send>;

/// The same few threads do all of the work. An allocator keeps what each thread has used, so on a
/// pool's many threads one large job at a time would still add up.
pub struct Workers {
    queue: mpsc::Sender<Job>,
    places: Arc<Semaphore>,
}

/// The right to have one job waiting or running.
pub struct Place<'a> {
    queue: &'a mpsc::Sender<Job>,
    permit: OwnedSemaphorePermit,
}

impl Workers {
    /// The threads end when this is dropped.
    pub fn start(name: &str, threads: usize, places: usize) -> Result<Self> {
        let (queue, jobs) = mpsc::channel::<Job>();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..threads {
            let jobs = jobs.clone();
            let next = move || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
            let work = move || std::iter::from_fn(next).for_each(|job| job());
            let thread = std::thread::Builder::new().name(name.to_owned());
            thread.spawn(work).context("cannot start a thread")?;
        }
        Ok(Self { queue, places: Semaphore::new(places).into() })
    }

    /// `None` if every place is taken.
    pub fn place(&self) -> Option<Place<'_>> {
        let permit = self.places.clone().try_acquire_owned().ok()?;
        Some(Place { queue: &self.queue, permit })
    }
}

impl Place<'_> {
    /// `None` if the work panicked. The place is held until the work ends, even if its visitor
    /// has left.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let ((done, result), runtime, permit) =
            (oneshot::channel(), Handle::current(), self.permit);
        let job = move || {
            let _entered = runtime.enter();
            let result = (!done.is_closed()).then(|| catch_unwind(AssertUnwindSafe(work)).ok());
            drop(permit);
            drop(done.send(result.flatten()));
        };
        self.queue.send(Box::new(job)).ok()?;
        result.await.ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::Workers;

    #[tokio::test]
    async fn a_panic_costs_neither_the_thread_nor_the_place() {
        let workers = Workers::start("test", 1, 1).unwrap();
        let place = workers.place().unwrap();
        assert!(workers.place().is_none());
        assert_eq!(place.run(|| -> u8 { panic!("on purpose") }).await, None);
        assert_eq!(workers.place().unwrap().run(|| 7).await, Some(7));
    }
}
