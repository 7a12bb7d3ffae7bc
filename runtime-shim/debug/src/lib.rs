//! Lets a stock debugger follow the CPU device's threads through their functions' twins.
//!
//! Each thread's calls are noted as it runs. Where it comes to a site with a breakpoint, the
//! [`puppet`] takes up its call stack, and the debugger stops that. For as long as the debugger then
//! steps, the puppet follows this one thread.
//!
//! This crate must not know how micro-ops are run, streams, or the C ABI.

mod focus;
mod puppet;
mod snapshot;

use std::collections::HashMap;
use std::fs;
use std::sync::Mutex;

use cleave_base::lock;
use cleave_base::twin::{Point, Twin};
use cleave_vm::debug::{Debugger, Thread};
use cleave_vm::ir::Mark;

pub use focus::Focus;
use puppet::{Pose, Puppet, Scene, has_breakpoint};
use snapshot::Snapshot;

type Identity = (u64, u64, usize);

/// Whether a debugger, and not some other tracer, runs the process.
pub fn is_attached() -> bool {
    let name = || {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim();
        fs::read_to_string(format!("/proc/{tracer}/comm")).ok()
    };
    name().is_some_and(|name| name.contains("gdb"))
}

pub struct Follower {
    focus: Focus,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    twins: HashMap<u64, Option<Twin>>,
    stacks: HashMap<Identity, Vec<Call>>,
    calls: u64,
    /// The thread that the debugger is stepping.
    stepped: Option<Identity>,
    stage: Option<(Puppet, Snapshot)>,
}

struct Call {
    number: u64,
    /// Code that was compiled at run time has none.
    twin: Option<Twin>,
    site: usize,
    /// Generic addresses.
    variables: Vec<u64>,
}

impl Follower {
    pub fn new(focus: Focus) -> Self {
        Self { focus, state: Mutex::default() }
    }
}

impl Debugger for Follower {
    fn mark(&self, thread: &mut Thread, mark: Mark, argument: u64) {
        let (state, identity) = (&mut *lock(&self.state), thread.identity());
        let (stack, is_stepped) =
            (state.stacks.entry(identity).or_default(), state.stepped == Some(identity));
        match (mark, stack.last_mut()) {
            (Mark::Enter, _) => {
                let twin = *state.twins.entry(argument).or_insert_with(|| Twin::find(argument));
                state.calls += 1;
                stack.push(Call { number: state.calls, twin, site: 0, variables: Vec::new() });
            }
            (Mark::Variable, Some(call)) => call.variables.push(argument),
            (Mark::Site, Some(call)) => {
                call.site = argument as usize;
                let is_at_breakpoint =
                    call.twin.is_some_and(|it| has_breakpoint(it.address(call.site, Point::Start)));
                // The others of its grid must not take the debugger away from a thread.
                let may_stop = || {
                    state.stepped.is_none_or(|it| it.0 != identity.0) && self.focus.includes(thread)
                };
                if is_stepped || (is_at_breakpoint && may_stop()) {
                    state.show(thread, Point::Start);
                }
            }
            (Mark::Leave, _) => {
                stack.pop();
                if stack.is_empty() {
                    state.stacks.remove(&identity);
                }
                if is_stepped {
                    state.show(thread, Point::Ask);
                }
            }
            _ => {}
        }
    }

    fn halt(&self, thread: &mut Thread) {
        lock(&self.state).show(thread, Point::Trap);
    }
}

impl State {
    /// Has the puppet go to where the thread is, and waits until the debugger lets it go on.
    fn show(&mut self, thread: &mut Thread, point: Point) {
        let (puppet, snapshot) = self.stage.get_or_insert_with(Default::default);
        snapshot.take(thread);
        let pose = |call: &Call| {
            let variables =
                snapshot.built_ins().chain(call.variables.iter().map(|&it| snapshot.on_host(it)));
            Some(Pose {
                call: call.number,
                twin: call.twin?,
                site: call.site,
                variables: variables.collect(),
            })
        };
        let calls = self.stacks.get(&thread.identity()).into_iter().flatten();
        let is_stepped = puppet.play(Scene { poses: calls.filter_map(pose).collect(), point });
        snapshot.give_back(thread);
        self.stepped = is_stepped.then(|| thread.identity());
        if !is_stepped {
            puppet.play(Scene { poses: Vec::new(), point });
        }
    }
}
