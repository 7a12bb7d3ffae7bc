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
pub struct Moment(Vec<u64>, Option<Arc<Scope>>);

/// Work that is submitted as the device runs, such as a kernel's children. What follows the scope
/// from outside follows all that is in it.
pub struct Scope {
    /// The activity that stands for it, which knows the scope around it.
    marker: Arc<Activity>,
}

/// A chain of tail launches nests its scopes deeper than a stack could drop them.
impl Drop for Scope {
    fn drop(&mut self) {
        let outer = |scope: &mut Self| {
            Arc::get_mut(&mut scope.marker)?.moment.1.take().and_then(Arc::into_inner)
        };
        let mut next = outer(self);
        while let Some(mut scope) = next {
            next = outer(&mut scope);
        }
    }
}

impl Moment {
    /// The markers of the scopes that it lies in, from the innermost.
    fn scopes(&self) -> impl Iterator<Item = &Activity> {
        std::iter::successors(self.1.as_deref(), |scope| scope.marker.moment.1.as_deref())
            .map(|scope| &*scope.marker)
    }

    fn has_passed(&self, activity: &Activity) -> bool {
        activity.serials.end <= self.of(activity.chain)
    }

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
    Kernel {
        facts: Arc<Facts>,
        grid: [u32; 3],
        cluster: Option<[u32; 3]>,
        block: [u32; 3],
        trace: Trace,
    },
    Transfer {
        noun: String,
        trace: Trace,
    },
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
    /// The kernel before it, if a GPU may start this one early.
    pub primary: Option<u64>,
    /// Counted in the order of their first use, with 0 for the default stream.
    pub stream: usize,
    chain: usize,
}

impl Activity {
    pub fn follows(&self, other: &Self) -> bool {
        let precedes = |earlier: &Self| {
            earlier.serials.end <= self.serials.start && self.moment.has_passed(earlier)
        };
        let is_outside = |marker: &&Self| {
            self.moment
                .scopes()
                .take_while(|own| own.serials.start >= marker.serials.start)
                .all(|own| own.serials != marker.serials)
        };
        precedes(other) || other.moment.scopes().take_while(is_outside).any(precedes)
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
    has_scopes: bool,
    /// The end of the kernels that signal to the host through memory, which may then know what they did.
    signalled: Moment,
    streams: HashMap<u64, usize>,
    chosen_stream: usize,
}

impl Timeline {
    pub fn after<'a>(&self, earlier: impl Iterator<Item = &'a Moment>) -> Moment {
        let mut moment = lock(&self.state).host.clone();
        for each in earlier {
            moment.join(each);
            moment.1 = moment.1.or(each.1.clone());
        }
        moment
    }

    /// Returns the start of a new scope's work, and its end.
    pub fn open_scope(&self, start: Moment) -> (Moment, Moment) {
        let marker =
            self.add(start, 1, Actor::Transfer { noun: String::new(), trace: Trace::None }, false);
        lock(&self.state).has_scopes = true;
        (
            Moment(marker.moment.0.clone(), Some(Arc::new(Scope { marker: marker.clone() }))),
            marker.moment.clone(),
        )
    }

    pub fn add(
        &self,
        mut moment: Moment,
        count: u64,
        actor: Actor,
        is_dependent: bool,
    ) -> Arc<Activity> {
        let state = &mut *lock(&self.state);
        let start = state.last_serial + 1;
        state.last_serial = state.last_serial.saturating_add(count).min(u64::MAX / 2);
        let unseen = state.chains.iter().enumerate().filter_map(|(chain, starts)| {
            starts.get(starts.partition_point(|&start| start < moment.of(chain))).copied()
        });
        let is_primary = |it: &&Arc<Activity>| {
            moment.of(it.chain) == it.serials.end && !state.host.has_passed(it)
        };
        let latest = state.activities.iter().rev().take_while(|_| is_dependent).find(is_primary);
        let primary =
            latest.filter(|it| matches!(it.actor, Actor::Kernel { .. })).map(|it| it.serials.start);
        let floor = unseen.chain(primary).min().unwrap_or(start);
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
        let activity = Arc::new(Activity {
            actor,
            serials,
            moment,
            floor,
            settled,
            primary,
            stream: state.chosen_stream,
            chain,
        });
        state.activities.push(activity.clone());
        activity
    }

    pub fn learn(&self, moment: &Moment) {
        let state = &mut *lock(&self.state);
        state.host.join(moment);
        for activity in state.activities.iter().take_while(|_| state.has_scopes) {
            // A scope's marker comes before what is in it, and so has been joined already.
            if activity.moment.scopes().next().is_some_and(|marker| state.host.has_passed(marker)) {
                state.host.join(&activity.moment);
            }
        }
        if state.host.includes(&state.latest) {
            state.activities.clear();
            state.has_scopes = false;
            state.chains.iter_mut().for_each(Vec::clear);
            self.has_flags.store(false, SeqCst);
            lock(&self.flags).clear();
        }
    }

    pub fn choose_stream(&self, number: Option<u64>) {
        let state = &mut *lock(&self.state);
        let next = state.streams.len() + 1;
        state.chosen_stream =
            number.map_or(0, |number| *state.streams.entry(number).or_insert(next));
    }

    pub fn note_signal(&self, activity: &Activity) {
        lock(&self.state).signalled.join(&activity.moment);
    }

    /// Whether the host has waited for everything.
    pub fn is_settled(&self) -> bool {
        lock(&self.state).activities.is_empty()
    }

    /// The activity with this serial number, if the host cannot know that it has finished.
    pub fn unknown_to_host(&self, serial: u64) -> Option<Arc<Activity>> {
        let activity = self.activity_of(serial)?;
        let State { host, signalled, .. } = &*lock(&self.state);
        (!host.has_passed(&activity) && !signalled.has_passed(&activity)).then_some(activity)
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
