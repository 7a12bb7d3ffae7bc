//! The threads that hold processors, and how processors pass between them.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::thread;

use super::processor::{Pause, Processor};
use super::{Callback, Queues, Scheduler, Task, lock};

/// Host callbacks run on these stacks, so they are as large as a C thread's.
const STACK_SIZE: usize = 8 << 20;
/// Host functions that may run at once, each on a thread of its own. CUDA promises only one.
const MOST_HOST_CALLS: usize = 32;

impl Scheduler {
    /// Makes sure that some processor comes to the jobs that were just pushed.
    pub fn wake_for_fresh_job(self: &Arc<Self>) {
        if self.fresh.load(Relaxed) > 0 {
            self.wake_one();
        }
    }

    /// No job is lost by trusting a searcher: before it rests it looks again, under the lock.
    pub(super) fn wake_one(self: &Arc<Self>) {
        if self.searching.load(SeqCst) > 0 {
            return;
        }
        let mut queues = lock(&self.queues);
        if queues.offered.is_empty()
            && let Some(processor) = self.take_idle(&mut queues)
        {
            self.hand_over(queues, processor);
        }
    }

    fn take_idle(&self, queues: &mut Queues) -> Option<Processor> {
        let processor = queues.idle.pop();
        self.idle.store(queues.idle.len(), Relaxed);
        processor
    }

    fn rest(&self, queues: &mut Queues, processor: Processor) {
        queues.idle.push(processor);
        self.idle.store(queues.idle.len(), Relaxed);
    }

    fn hand_over(self: &Arc<Self>, mut queues: MutexGuard<Queues>, processor: Processor) {
        queues.offered.push(processor);
        let has_taker = queues.spare_threads >= queues.offered.len();
        drop(queues);
        if has_taker {
            self.offer.notify_one();
        } else {
            // If no thread can be had, the offer stands until one of the others is free.
            let _ = self.spawn_worker();
        }
    }

    pub fn spawn_worker(self: &Arc<Self>) -> std::io::Result<()> {
        let scheduler = self.clone();
        let builder = thread::Builder::new().name("cleave-worker".into()).stack_size(STACK_SIZE);
        cleave_base::guest::spawn(builder, move || scheduler.work())
    }

    fn work(self: &Arc<Self>) {
        let mut held = self.wait_for_offer(lock(&self.queues));
        while let Some(mut processor) = held {
            // A host callback may have changed it.
            cleave_base::x86_64::float_mode::reset();
            let pause = processor.run(self);
            let mut queues = lock(&self.queues);
            held = match pause {
                Pause::Idle if !queues.fresh.is_empty() => Some(processor),
                Pause::Idle => {
                    self.rest(&mut queues, processor);
                    self.wait_for_offer(queues)
                }
                Pause::HostCall(task, call) if queues.host_calls == MOST_HOST_CALLS => {
                    queues.waiting_calls.push_back((task, call));
                    Some(processor)
                }
                Pause::HostCall(task, call) => {
                    queues.host_calls += 1;
                    if processor.has_work() || self.has_shared_work() {
                        self.hand_over(queues, processor);
                    } else {
                        self.rest(&mut queues, processor);
                        drop(queues);
                    }
                    let mut queues = self.make_host_calls(task, call);
                    self.take_idle(&mut queues).or_else(|| self.wait_for_offer(queues))
                }
            };
        }
    }

    /// Goes on with those that wait for a thread.
    fn make_host_calls(
        self: &Arc<Self>,
        mut task: Task,
        mut call: Callback,
    ) -> MutexGuard<'_, Queues> {
        loop {
            call(self.fault().as_deref());
            self.finish(&task);
            let mut queues = lock(&self.queues);
            let Some(next) = queues.waiting_calls.pop_front() else {
                queues.host_calls -= 1;
                return queues;
            };
            drop(queues);
            self.wake_for_fresh_job();
            (task, call) = next;
        }
    }

    /// `None` ends the thread: a burst of blocking callbacks has left too many of them.
    fn wait_for_offer(&self, mut queues: MutexGuard<Queues>) -> Option<Processor> {
        if queues.offered.is_empty() && queues.spare_threads > self.processors() {
            return None;
        }
        queues.spare_threads += 1;
        let waited =
            self.offer.wait_while(queues, |queues| queues.offered.is_empty() && !queues.stopped);
        let mut queues = waited.unwrap_or_else(PoisonError::into_inner);
        queues.spare_threads -= 1;
        queues.offered.pop()
    }
}
