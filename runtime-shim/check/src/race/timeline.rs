//! The order between launches and transfers, which streams, events and the host's waits create.
//!
//! Every block of every launch, and every transfer, has a serial number. Activities that follow one
//! another form chains, and a [`Moment`] says how far each chain has got.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::clock::Clock;
use crate::facts::Facts;
use crate::report::Trace;
use crate::shadow::Who;
use cleave_base::lock;

/// For each chain, the serial number below which all of it has happened.
#[derive(Clone, Default)]
pub struct Moment(Vec<u64>);

impl Moment {
    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }

    fn of(&self, chain: usize) -> u64 {
        self.0.get(chain).copied().unwrap_or(0)
    }

    fn includes(&self, other: &Self) -> bool {
        other.0.iter().enumerate().all(|(chain, &serial)| serial <= self.of(chain))
    }
}

pub enum Actor {
    Kernel { facts: Arc<Facts>, grid: [u32; 3], block: [u32; 3] },
    Transfer { noun: String, trace: Trace },
}

/// A launch or a transfer.
pub struct Activity {
    pub actor: Actor,
    pub serials: Range<u64>,
    /// Its end.
    pub moment: Moment,
    /// All below this serial number comes before the activity.
    pub floor: u64,
    /// All below this one comes before everything that has yet to run.
    pub settled: u64,
    chain: usize,
}

impl Activity {
    pub fn follows(&self, other: &Self) -> bool {
        other.serials.end <= self.serials.start && other.serials.end <= self.moment.of(other.chain)
    }
}

#[derive(Default)]
pub struct Timeline {
    state: Mutex<State>,
    /// What was released at each flag in global memory.
    flags: Mutex<HashMap<u64, Clock>>,
    has_flags: AtomicBool,
    exhausted: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Those since the host last knew the device to be idle, in order.
    activities: Vec<Arc<Activity>>,
    /// Where each chain's activities among those start.
    chains: Vec<Vec<u64>>,
    /// The end of all activities.
    latest: Moment,
    /// Host threads are taken to tell each other what they have waited for.
    host: Moment,
    last_serial: u64,
}

impl Timeline {
    pub fn after<'a>(&self, earlier: impl Iterator<Item = &'a Moment>) -> Moment {
        let mut moment = lock(&self.state).host.clone();
        earlier.for_each(|each| moment.join(each));
        moment
    }

    pub fn add(&self, mut moment: Moment, count: u64, actor: Actor) -> Arc<Activity> {
        let state = &mut *lock(&self.state);
        let start = state.last_serial + 1;
        state.last_serial = state.last_serial.saturating_add(count).min(u64::MAX / 2);
        let unseen = state.chains.iter().enumerate().filter_map(|(chain, starts)| {
            starts.get(starts.partition_point(|&start| start < moment.of(chain))).copied()
        });
        let floor = unseen.min().unwrap_or(start);
        let settled = state.activities.first().map_or(start, |oldest| oldest.serials.start);

        let count = state.chains.len();
        let chain = (0..count).find(|&it| moment.of(it) >= state.latest.of(it)).unwrap_or(count);
        state.chains.resize_with(count.max(chain + 1), Vec::new);
        state.chains[chain].push(start);
        moment.0.resize(state.chains.len(), 0);
        moment.0[chain] = state.last_serial + 1;
        state.latest.join(&moment);
        if state.last_serial >= Who::SERIALS {
            self.exhaust();
        }
        let serials = start..state.last_serial + 1;
        let activity = Arc::new(Activity { actor, serials, moment, floor, settled, chain });
        state.activities.push(activity.clone());
        activity
    }

    pub fn learn(&self, moment: &Moment) {
        let state = &mut *lock(&self.state);
        state.host.join(moment);
        if state.host.includes(&state.latest) {
            state.activities.clear();
            state.chains.iter_mut().for_each(Vec::clear);
            self.has_flags.store(false, SeqCst);
            lock(&self.flags).clear();
        }
    }

    pub fn host_knows(&self, moment: &Moment) -> bool {
        lock(&self.state).host.includes(moment)
    }

    /// `None` if the activity is settled.
    pub fn activity_of(&self, serial: u64) -> Option<Arc<Activity>> {
        let activities = &lock(&self.state).activities;
        let activity =
            activities.get(activities.partition_point(|activity| activity.serials.end <= serial));
        activity.filter(|activity| activity.serials.contains(&serial)).cloned()
    }

    pub fn release(&self, flag: u64, clock: &Clock) {
        lock(&self.flags).entry(flag).or_default().join(clock);
        self.has_flags.store(true, SeqCst);
    }

    pub fn acquire(&self, flag: u64, clock: &mut Clock) {
        if self.has_flags.load(SeqCst) {
            let released = lock(&self.flags).get(&flag).cloned();
            released.iter().for_each(|released| clock.join(released));
        }
    }

    /// Notes that some block had a serial number or a time too large to record.
    pub fn exhaust(&self) {
        self.exhausted.store(true, SeqCst);
    }

    pub fn is_exhausted(&self) -> bool {
        self.exhausted.load(SeqCst)
    }
}
