//! Turns tasks into jobs, once those before them have finished.

use std::sync::Arc;

use super::launch::Running;
use super::task::{Task, Work};
use super::{Job, Scheduler};

impl Scheduler {
    pub fn submit(self: &Arc<Self>, task: &Task, after: &[Task]) {
        after.iter().for_each(|earlier| task.follow(earlier));
        if task.unblock() {
            self.start(vec![task.clone()]);
            self.wake_for_fresh_job();
        }
    }

    pub fn finish(&self, task: &Task) {
        self.start(task.mark_finished());
    }

    fn start(&self, mut ready: Vec<Task>) {
        while let Some(task) = ready.pop() {
            let priority = task.priority();
            match task.take_work() {
                Some(Work::Kernel { grid, occupancy }) => {
                    self.push(priority, Job::Launch(Running::new(task, grid, occupancy, self)));
                }
                Some(Work::Call(call)) => self.push(priority, Job::Call(task, call)),
                Some(Work::HostCall(call)) => self.push(priority, Job::HostCall(task, call)),
                Some(Work::Routine(routine)) => self.push(priority, Job::Routine(task, routine)),
                Some(Work::Timestamp) => {
                    task.note_time();
                    ready.append(&mut task.mark_finished());
                }
                Some(Work::Join) | None => ready.append(&mut task.mark_finished()),
            }
        }
    }
}
