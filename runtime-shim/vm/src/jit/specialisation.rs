//! One kernel at one block shape: its profile, its code, and when to compile it.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use cleave_base::cache::{digest, hash};
use cleave_base::{lock, x86_64};
use cleave_ptx::ir::{FunctionId, Program};

use super::plan::{Layout, Plan};
use super::profile::Profile;
use super::{Code, Failure, Jit, Mode, Request};
use crate::interest::Interest;

// Interpreted micro-ops, at about 10 ns each.
/// Worth looking in the cache.
const WARM: i64 = 20_000;
/// Worth starting LLVM, and then worth each op that it has to compile.
const HOT: i64 = 1_000_000;
const HOT_PER_OP: i64 = 2_000;
/// The budget while nothing is to be compiled.
const NEVER: i64 = i64::MAX / 2;

/// What is compiled.
pub struct Subject {
    pub ptx: Arc<cleave_ptx::Module>,
    pub kernel: FunctionId,
    pub program: Arc<Program>,
    pub block: [u32; 3],
    pub interest: Interest,
}

pub struct Specialisation {
    pub jit: Arc<Jit>,
    pub layout: Layout,
    pub profile: Profile,
    subject: Subject,
    /// The interpreter's work that is left before the next step.
    budget: AtomicI64,
    /// Counts the code that was installed, so that blocks can check for new code cheaply.
    generation: AtomicU32,
    code: Mutex<Option<Arc<Code>>>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    has_tried_cache: bool,
    /// How often the kernel has been found hot. Each time takes more work than the last.
    rounds: u32,
}

impl Specialisation {
    pub fn new(jit: Arc<Jit>, subject: Subject) -> Self {
        let (generation, code, progress) = Default::default();
        let (layout, profile) = (Layout::new(subject.block), Profile::new(&subject.program));
        let this = Self {
            jit,
            layout,
            profile,
            subject,
            budget: AtomicI64::new(WARM),
            generation,
            code,
            progress,
        };
        if this.jit.options.mode == Mode::Eager {
            this.profile.assume_every_edge();
            lock(&this.progress).has_tried_cache = true;
            match this.load_cached() {
                true => this.budget.store(HOT, Ordering::Relaxed),
                false => this.compile(),
            }
        }
        this
    }

    #[inline]
    pub fn generation(&self) -> u32 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn code(&self) -> Option<Arc<Code>> {
        lock(&self.code).clone()
    }

    /// Counts the interpreter's work. The call that exhausts the budget takes the next step.
    pub fn note_work(self: &Arc<Self>, work: i64) {
        let before = self.budget.fetch_sub(work, Ordering::Relaxed);
        if before <= 0 || before > work {
            return;
        }
        if !std::mem::replace(&mut lock(&self.progress).has_tried_cache, true) {
            self.load_cached();
            return self.budget.store(self.threshold(), Ordering::Relaxed);
        }
        if self.jit.options.mode != Mode::Background {
            return self.compile();
        }
        let this = self.clone();
        if let Err(error) =
            std::thread::Builder::new().name("cleave-jit".into()).spawn(move || this.compile())
        {
            self.give_up(error.into());
        }
    }

    /// Called before each launch but the first.
    pub fn note_relaunch(&self) {
        if self.jit.options.mode == Mode::Relaunch && lock(&self.progress).rounds == 0 {
            self.compile();
        }
    }

    fn threshold(&self) -> i64 {
        let rounds = lock(&self.progress).rounds.saturating_sub(2).min(16);
        (HOT + HOT_PER_OP * self.profile.ops_seen() as i64) << rounds
    }

    fn compile(&self) {
        let _turn = lock(&self.jit.turn);
        lock(&self.progress).rounds += 1;
        match self.compile_if_changed() {
            Ok(()) => self.budget.store(self.threshold(), Ordering::Relaxed),
            Err(failure) => self.give_up(failure),
        }
    }

    fn give_up(&self, failure: Failure) {
        self.budget.store(NEVER, Ordering::Relaxed);
        self.jit.statistics.failure.get_or_init(|| failure.to_string());
    }

    fn compile_if_changed(&self) -> Result<(), Failure> {
        let (started, profile) = (Instant::now(), self.profile.to_bytes());
        let plan = self.plan(&profile)?;
        if self.code().is_some_and(|code| hash(&code.plan) == hash(&plan)) {
            return Ok(());
        }
        let Subject { ref ptx, kernel, block, interest, .. } = self.subject;
        let request = Request {
            ptx: ptx.text(),
            gap: ptx.options.gap,
            kernel,
            block,
            interest,
            profile: &profile,
        };
        let dump = self.jit.options.dump.as_ref().map(|folder| {
            let (name, [x, y, z]) = (&ptx.functions[kernel].name, block);
            folder
                .join(format!("{name:.160}-{x}x{y}x{z}-{}", self.jit.statistics.compilations.get()))
        });
        let object = self.jit.compiler.compile(&request, dump.as_deref())?;
        self.jit.statistics.compilations.add(1);
        self.jit.statistics.compile_microseconds.add(started.elapsed().as_micros() as u64);
        self.install(plan, &object)?;
        if let Some(cache) = &self.jit.options.cache {
            _ = cache.write(&self.key(), &[profile, object].concat());
        }
        Ok(())
    }

    fn load_cached(&self) -> bool {
        // A dump is of a compilation, so asking for one must cause one.
        let cache = self.jit.options.cache.as_ref().filter(|_| self.jit.options.dump.is_none());
        let Some(entry) = cache.and_then(|cache| cache.read(&self.key())) else { return false };
        let Some((profile, object)) = entry.split_at_checked(self.profile.size()) else {
            return false;
        };
        let is_loaded = self.plan(profile).and_then(|plan| self.install(plan, object)).is_ok();
        self.profile.merge(profile);
        self.jit.statistics.cache_hits.add(is_loaded.into());
        is_loaded
    }

    fn plan(&self, profile: &[u8]) -> Result<Plan, Failure> {
        let profile = Profile::from_bytes(&self.subject.program, profile);
        Ok(Plan::new(&self.subject.program, self.layout.block, self.subject.interest, &profile)?)
    }

    fn install(&self, plan: Plan, object: &[u8]) -> Result<(), Failure> {
        self.jit.statistics.versions.add(plan.versions.len() as u64);
        // SAFETY: the JIT made the object from the profile that the plan was made from.
        let code = unsafe { Code::load(&self.subject.program, plan, object) }?;
        *lock(&self.code) = Some(Arc::new(code));
        self.generation.fetch_add(1, Ordering::Release);
        Ok(())
    }

    /// All that the code depends on, but for the profile, which is stored ahead of it.
    fn key(&self) -> String {
        let identity = self
            .jit
            .identity
            .get_or_init(|| hash((self.jit.compiler.image, x86_64::processor_identity())));
        let Program { blocks, registers, local_size, .. } = &*self.subject.program;
        let is_eager = self.jit.options.mode == Mode::Eager;
        digest((
            identity,
            is_eager,
            self.layout,
            self.subject.interest,
            blocks,
            registers,
            local_size,
        ))
    }
}
