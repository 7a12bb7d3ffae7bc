//! One kernel at one block shape: its profile, its code, and when to compile it.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use cleave_base::cache::{digest, hash};
use cleave_base::{lock, x86_64};
use cleave_ptx::ir::{Block, Intrinsic, Op, Operator, Program, Type};

use super::code::Compiled;
use super::plan::{KnownRegisters, Layout, Plan, known_registers};
use super::profile::Profile;
use super::protocol::Request;
use super::regions::{RegionId, Regions};
use super::switches::Switch;
use super::{Code, Failure, Jit, Mode};
use crate::interest::Interest;

// Work is counted in interpreted micro-ops, at about 10 ns each.
/// Worth looking in the cache.
const WARM: i64 = 4_000;
/// Worth asking whether anything is hot, and enough for a profile.
const REVIEW: i64 = 50_000;
/// Worth a compilation, and then worth each op in it.
const HOT: i64 = 1_000_000;
const HOT_PER_OP: i64 = 8_000;
/// The budget while nothing is to be compiled.
const NEVER: i64 = i64::MAX / 2;

/// What is compiled.
pub struct Subject {
    pub name: String,
    pub program: Arc<Program>,
    pub layout: Layout,
    pub interest: Interest,
}

pub struct Specialisation {
    pub jit: Arc<Jit>,
    pub subject: Subject,
    pub profile: Profile,
    pub regions: Arc<Regions>,
    /// The work of interpreting each block.
    pub costs: Vec<i64>,
    /// The work in each region since it was last compiled.
    pub heat: Vec<AtomicI64>,
    /// The work that is left before the next review.
    budget: AtomicI64,
    /// Counts the code that was installed, so that blocks can check for new code cheaply.
    generation: AtomicU32,
    known: OnceLock<Arc<KnownRegisters>>,
    code: Mutex<Option<Arc<Code>>>,
    progress: Mutex<Progress>,
}

struct Progress {
    has_tried_cache: bool,
    /// How often each region has been found hot. From the third time on, each takes more work.
    rounds: Vec<u32>,
    /// What the code was planned from. A compiled region's share changes only when that is hot again.
    planned: Profile,
}

/// A profile, and the identity and the object of each region that was compiled from it.
type CacheEntry<Profile, Object> = (Profile, Vec<Option<(u128, Object)>>);

impl Specialisation {
    pub fn new(jit: Arc<Jit>, subject: Subject) -> Self {
        let (program, is_eager) = (&subject.program, jit.options.mode == Mode::Eager);
        let regions = Arc::new(Regions::new(program));
        let rounds = vec![0; regions.blocks.len()];
        let this = Self {
            profile: Profile::new(program),
            costs: program.blocks.iter().map(cost).collect(),
            heat: regions.all().map(|_| AtomicI64::default()).collect(),
            budget: AtomicI64::new(WARM),
            generation: AtomicU32::default(),
            known: OnceLock::new(),
            code: Mutex::default(),
            progress: Mutex::new(Progress {
                has_tried_cache: is_eager,
                rounds,
                planned: Profile::new(program),
            }),
            jit,
            subject,
            regions,
        };
        if is_eager {
            this.profile.assume_every_edge();
            if this.load_cached().is_none() {
                this.compile(|_| true);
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

    /// Counts work that has been added to the heat. `outlook` is what the launch seems to have left.
    /// The call that exhausts the budget takes the next step.
    pub fn note_work(self: &Arc<Self>, work: i64, outlook: i64) {
        let before = self.budget.fetch_sub(work, Relaxed);
        if before <= 0 || before > work {
            return;
        }
        if !std::mem::replace(&mut lock(&self.progress).has_tried_cache, true) {
            self.load_cached();
            return self.budget.store(REVIEW, Relaxed);
        }
        let options = &self.jit.options;
        let outlook = if options.switches.has(Switch::Forecast) { outlook } else { 0 };
        if self.regions.all().any(|region| self.promise(region, outlook) >= 1.0) {
            // It pays within this launch, and then this core does better compiling than interpreting.
            self.compile(|region| self.promise(region, outlook) >= 1.0);
        } else if !self.regions.all().any(|region| self.is_hot(region)) {
            self.budget.store(REVIEW, Relaxed);
        } else if options.mode == Mode::Background {
            self.compile_later();
        } else {
            self.compile(|region| self.is_hot(region));
        }
    }

    /// Called before each launch but the first.
    pub fn note_relaunch(&self) {
        if self.jit.options.mode == Mode::Relaunch && lock(&self.progress).rounds[0] == 0 {
            self.compile(|_| true);
        }
    }

    fn backoff(&self, region: RegionId) -> u32 {
        lock(&self.progress).rounds[region].saturating_sub(2).min(16)
    }

    fn threshold(&self, region: RegionId) -> i64 {
        let ops = self.profile.ops_seen(self.regions.blocks[region].clone());
        (HOT + HOT_PER_OP * ops as i64) << self.backoff(region)
    }

    fn is_hot(&self, region: RegionId) -> bool {
        let heat = self.heat[region].load(Relaxed);
        heat >= HOT && heat >= self.threshold(region)
    }

    /// The region's share of the work to come, against what compiling it takes.
    fn promise(&self, region: RegionId, outlook: i64) -> f64 {
        let heat = self.heat[region].load(Relaxed);
        if outlook < HOT || heat < (REVIEW / 4) << self.backoff(region) {
            return 0.0;
        }
        let total: i64 = self.heat.iter().map(|heat| heat.load(Relaxed)).sum();
        outlook as f64 * heat as f64 / total as f64 / (2 * self.threshold(region)) as f64
    }

    fn compile_later(self: &Arc<Self>) {
        let mut backlog = lock(&self.jit.backlog);
        backlog.push_back(self.clone());
        if backlog.len() > 1 {
            return;
        }
        let mut next = Some(self.clone());
        let work = move || {
            while let Some(this) = next {
                this.compile(|region| this.is_hot(region));
                let mut backlog = lock(&this.jit.backlog);
                backlog.pop_front();
                next = backlog.front().cloned();
            }
        };
        let builder = std::thread::Builder::new().name("cleave-jit".into());
        if let Err(error) = cleave_base::guest::spawn(builder, work) {
            backlog.clear();
            self.give_up(error.into());
        }
    }

    fn compile(&self, is_wanted: impl Fn(RegionId) -> bool) {
        let wanted: Vec<bool> = self.regions.all().map(is_wanted).collect();
        match self.compile_regions(&wanted) {
            Ok(()) => self.budget.store(REVIEW, Relaxed),
            Err(failure) => self.give_up(failure),
        }
    }

    fn give_up(&self, failure: Failure) {
        self.budget.store(NEVER, Relaxed);
        self.jit.statistics.failure.get_or_init(|| {
            let name = crate::readable(&self.subject.name);
            cleave_base::say(format_args!("{name} is interpreted, which is far slower: {failure}"));
            failure.to_string()
        });
    }

    /// Compiles those that are wanted, and any other with code whose part of the plan that changes.
    fn compile_regions(&self, wanted: &[bool]) -> Result<(), Failure> {
        let (started, old) = (Instant::now(), self.code());
        let compiled =
            |region: RegionId| old.as_ref().and_then(|code| code.functions[region].as_ref());
        let mut progress = lock(&self.progress);
        for region in self.regions.all().filter(|&it| wanted[it] || compiled(it).is_none()) {
            progress.planned.merge(&self.profile, self.regions.blocks[region].clone());
            progress.rounds[region] += u32::from(wanted[region]);
        }
        let plan = self.plan(&progress.planned);
        let (mut functions, mut has_changed) = (Vec::new(), false);
        for region in self.regions.all() {
            let part = &plan.parts[region];
            functions.push(match compiled(region) {
                Some(same) if same.identity == Compiled::identity(&plan, region) => {
                    Some(same.clone())
                }
                None if !wanted[region] => None,
                _ if part.versions.is_empty() && part.start.is_none() => None,
                _ => {
                    has_changed = true;
                    Some(self.load(&plan, region, self.ask_jit(&plan, region)?)?)
                }
            });
        }
        self.regions.all().filter(|&it| wanted[it]).for_each(|it| self.heat[it].store(0, Relaxed));
        self.jit.statistics.compile_microseconds.add(started.elapsed().as_micros() as u64);
        if !has_changed {
            return Ok(());
        }
        self.install(plan, functions.clone());
        let objects = functions.iter().map(|it| it.as_ref().map(|it| (it.identity, &it.object)));
        let entry: CacheEntry<_, _> = (&progress.planned, objects.collect());
        if let Some((cache, bytes)) =
            self.jit.options.cache.as_ref().zip(postcard::to_stdvec(&entry).ok())
        {
            _ = cache.write(&self.key(), &bytes);
        }
        Ok(())
    }

    fn ask_jit(&self, plan: &Plan, region: RegionId) -> Result<Vec<u8>, Failure> {
        let (Subject { name, program, layout: Layout([x, y, z]), .. }, jit) =
            (&self.subject, &self.jit);
        let number = jit.statistics.compilations.get();
        let dump = jit
            .options
            .dump
            .as_ref()
            .map(|folder| folder.join(format!("{name:.160}-{x}x{y}x{z}-{number}")));
        let request = Request {
            program: &**program,
            part: &plan.parts[region],
            known: &*plan.known,
            setting: plan.setting,
            dump,
        };
        jit.compiler
            .compile(&request, &jit.statistics.starts)
            .inspect(|_| jit.statistics.compilations.add(1))
    }

    fn load_cached(&self) -> Option<()> {
        // A dump is of a compilation, so asking for one must cause one.
        let cache = self.jit.options.cache.as_ref().filter(|_| self.jit.options.dump.is_none())?;
        let (profile, objects): CacheEntry<Profile, Vec<u8>> =
            postcard::from_bytes(&cache.read(&self.key())?).ok()?;
        let plan = self.plan(&profile);
        let load = |(region, object): (RegionId, Option<(u128, Vec<u8>)>)| {
            let (_, object) = object.filter(|it| it.0 == Compiled::identity(&plan, region))?;
            self.load(&plan, region, object).ok()
        };
        let functions = self.regions.all().zip(objects).map(load).collect();
        self.install(plan, functions);
        self.profile.merge(&profile, 0..self.costs.len());
        lock(&self.progress).planned = profile;
        self.jit.statistics.cache_hits.add(1);
        Some(())
    }

    fn plan(&self, profile: &Profile) -> Plan {
        let (Subject { program, layout, interest, .. }, switches) =
            (&self.subject, self.jit.options.switches);
        if !switches.has(Switch::Edges) {
            profile.assume_every_edge();
        }
        let find = || {
            if switches.has(Switch::Tables) {
                known_registers(program, *layout)
            } else {
                Default::default()
            }
        };
        let known = self.known.get_or_init(|| Arc::new(find()));
        Plan::new(program, &self.regions, (*layout, *interest, switches), known.clone(), profile)
    }

    fn load(
        &self,
        plan: &Plan,
        region: RegionId,
        object: Vec<u8>,
    ) -> Result<Arc<Compiled>, Failure> {
        self.jit.statistics.versions.add(plan.parts[region].versions.len() as u64);
        // SAFETY: the JIT made the object from this part, or from one with the same identity.
        unsafe { Compiled::load(plan, region, object) }.map(Arc::new)
    }

    fn install(&self, plan: Plan, functions: Vec<Option<Arc<Compiled>>>) {
        let code = Code::new(&self.subject.program, plan, self.regions.clone(), functions);
        *lock(&self.code) = Some(Arc::new(code));
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// All that the code depends on, but for the profile, which is stored with it.
    fn key(&self) -> String {
        let Jit { identity, compiler, options, .. } = &*self.jit;
        let identity =
            identity.get_or_init(|| hash((compiler.image, x86_64::processor_identity())));
        let Subject { program, layout, interest, .. } = &self.subject;
        let Program {
            blocks,
            registers,
            local_size,
            parameter_size,
            dynamic_shared_offset,
            uses_dynamic_shared,
            shared_variables,
            ..
        } = &**program;
        let is_eager = options.mode == Mode::Eager;
        digest((
            identity,
            is_eager,
            options.switches,
            layout,
            interest,
            blocks,
            registers,
            (local_size, parameter_size, dynamic_shared_offset, uses_dynamic_shared),
            Vec::from_iter(shared_variables.iter().map(|it| &it.bytes)),
        ))
    }
}

fn cost(block: &Block) -> i64 {
    let of_op = |op: &Op| match op {
        Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), .. } => {
            i64::from(product.dimensions.m) * i64::from(product.dimensions.n) * 2
        }
        Op::Compute { operator: Operator::Directed(..), ty: Type::F64, .. } => 200,
        Op::Compute { .. } | Op::Special { .. } => 1,
        _ => 4,
    };
    1 + block.instructions.iter().map(|instruction| of_op(&instruction.op)).sum::<i64>()
}
