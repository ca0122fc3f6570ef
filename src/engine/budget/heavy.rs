//! Heavy requests run on threads of their own. Probes, small requests, deadlines and the driver
//! then never queue behind them, however many there are.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::LazyLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::memory::Reservation;
use crate::answer::error::{Error, Result};

/// A request that has computed for this long is heavy, whatever memory it needs.
const LIGHT_WORK: Duration = Duration::from_millis(10);

static THREADS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .thread_name("heavy")
        .enable_all()
        .build()
});

static THREADS_THAT_GIVE_WAY: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .thread_name("giving way")
        .on_thread_start(lower_this_thread)
        .enable_all()
        .build()
});
/// It leaves such a thread about a tenth of a core that another wants.
const NICENESS: i32 = 10;

thread_local! {
    static IS_GIVING_WAY: Cell<bool> = const { Cell::new(false) };
}

/// Dropping the handle stops the work. The tasks that it starts stay on the same threads.
pub fn spawn<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<AbortOnDropHandle<T>> {
    spawn_on(
        if is_giving_way() {
            &THREADS_THAT_GIVE_WAY
        } else {
            &THREADS
        },
        work,
    )
}

/// The same, on threads that the system runs only when the others leave it time.
pub fn spawn_giving_way<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<AbortOnDropHandle<T>> {
    spawn_on(&THREADS_THAT_GIVE_WAY, work)
}

pub fn is_giving_way() -> bool {
    IS_GIVING_WAY.get()
}

fn spawn_on<T: Send + 'static>(
    threads: &std::io::Result<Runtime>,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<AbortOnDropHandle<T>> {
    let threads = threads.as_ref().map_err(Error::internal)?;
    Ok(AbortOnDropHandle::new(
        threads.spawn(work.in_current_span()),
    ))
}

fn lower_this_thread() {
    IS_GIVING_WAY.set(true);
    // Elsewhere, a priority is the whole process's.
    if cfg!(target_os = "linux") {
        rustix::process::nice(NICENESS).ok();
    }
}

/// Runs work where it is, and moves it at its first pause after it has turned out heavy.
pub async fn aside_if_heavy<T: Send + 'static>(
    memory: &Reservation,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let mut work = Box::pin(work);
    let mut busy = Duration::ZERO;
    let while_light = poll_fn(|context| {
        let started = Instant::now();
        let progress = work.as_mut().poll(context);
        busy += started.elapsed();
        if progress.is_pending() && (busy > LIGHT_WORK || memory.is_heavy()) {
            return Poll::Ready(None);
        }
        progress.map(Some)
    });
    match while_light.await {
        Some(done) => Ok(done),
        None => spawn(work)?.await.map_err(Error::internal),
    }
}

/// The same items, made on the threads for heavy work, one ahead of their reader. It never ends
/// early without an error.
pub fn made_aside<T: Send + 'static>(
    mut items: BoxStream<'static, Result<T>>,
) -> Result<BoxStream<'static, Result<T>>> {
    let (sender, mut made) = mpsc::channel(1);
    let maker = spawn(async move {
        while let Ok(place) = sender.reserve().await
            && let Some(item) = items.next().await
        {
            place.send(item);
        }
    })?;
    let panic = stream::once(maker).filter_map(async |end| end.err().map(Error::internal).map(Err));
    Ok(stream::poll_fn(move |context| made.poll_recv(context))
        .chain(panic)
        .boxed())
}
