//! The observer of a profiled launch.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cleave_base::{folders, lock};
use cleave_vm::Grid;
use cleave_vm::ir::{LocationId, Operand, Pipeline, Place, Program, Space, Work};
use cleave_vm::lanes::{Mask, first, mask_where};
use cleave_vm::observe::{
    BlockObserver, CopyEvent, Effect, GridObserver, Interest, MemoryEvent, Site,
};
use foldhash::HashMap;

use crate::Options;
use crate::counts::Count::*;
use crate::counts::{Counts, KernelProfile, Line};
use crate::memory::{Request, SECTOR};

#[derive(Clone)]
pub struct Launch {
    profile: Arc<Mutex<KernelProfile>>,
    toolkit: PathBuf,
    clusters: u64,
    watched: u64,
}

impl Launch {
    pub fn new(grid: &Grid, options: &Options, profile: Arc<Mutex<KernelProfile>>) -> Self {
        let (clusters, launch) = (grid.cluster_count(), grid.launch());
        let watched = options.sample.map_or(clusters, |most| clusters.min(most.get()));
        let mut kernel = lock(&profile);
        kernel.symbol = grid.kernel().name().into();
        kernel.launches += 1;
        kernel.blocks += grid.block_count();
        kernel.watched_blocks += watched * grid.cluster_size() as u64;
        (kernel.threads, kernel.registers) = (launch.block.iter().product(), launch.registers);
        kernel.shared_bytes = grid.program().shared_size + launch.dynamic_shared;
        drop(kernel);
        Self { profile, toolkit: options.toolkit.clone(), clusters, watched }
    }

    /// The innermost line that is the user's.
    fn line_at(&self, program: &Program, place: Place) -> Line {
        let own = program
            .trace(place)
            .find(|it| !folders::is_of_library(Path::new(&*it.file), &self.toolkit));
        own.or(program.trace(place).last()).map_or(("".into(), 0), |it| (it.file.clone(), it.line))
    }
}

impl GridObserver for Launch {
    /// Only the clusters that are not watched run compiled.
    fn interest(&self) -> Interest {
        Interest { values: self.watched == self.clusters, ..Interest::default() }
    }

    /// One of each run of clusters, at a place in it that varies, or it could be an edge every time.
    fn watches(&self, cluster: u64) -> bool {
        let [cluster, clusters, watched] = [cluster, self.clusters, self.watched].map(u128::from);
        let run = cluster * watched / clusters;
        let [start, end] = [run, run + 1].map(|run| (run * clusters).div_ceil(watched));
        cluster == start + (((run + 1) * 0x9e37_79b9 % (1 << 32) * (end - start)) >> 32)
    }

    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver> {
        let (counts, lines) = Default::default();
        Box::new(Tally { launch: self.clone(), program: grid.program().clone(), counts, lines })
    }
}

struct Tally {
    launch: Launch,
    program: Arc<Program>,
    /// Since a block last finished.
    counts: HashMap<Option<LocationId>, (Place, Counts)>,
    lines: HashMap<Option<LocationId>, Line>,
}

impl Tally {
    fn at(&mut self, place: Place) -> &mut Counts {
        &mut self
            .counts
            .entry(self.program.location_at(place))
            .or_insert_with(|| (place, Counts::default()))
            .1
    }
}

impl BlockObserver for Tally {
    fn needs_interpreter(&self) -> bool {
        true
    }

    fn finish(&mut self, _: &Grid) {
        let Self { launch, program, counts, lines } = self;
        let mut profile = lock(&launch.profile);
        for (location, (place, counts)) in counts.drain() {
            let line = lines.entry(location).or_insert_with(|| launch.line_at(program, place));
            let scale = launch.clusters as f64 / launch.watched as f64;
            profile.lines.entry(line.clone()).or_default().add_all(&counts, scale);
        }
    }

    fn instruction(&mut self, site: Site, work: Work, argument: Operand) {
        let counts = self.at(site.place);
        counts.add(WarpInstructions, 1);
        let lanes_with = |wanted: &dyn Fn(u64, u64) -> bool| {
            let values = site.registers.read_raw(argument);
            site.lanes & mask_where(|lane| wanted(values[lane], values[first(site.lanes)]))
        };
        match work {
            Work::Branch => {
                counts.add(Branches, 1);
                counts.add(DivergentBranches, (lanes_with(&|own, first| own != first) != 0).into());
            }
            Work::Arithmetic(pipeline, each) => {
                let count = match pipeline {
                    Pipeline::Half => HalfOperations,
                    Pipeline::Single => SingleOperations,
                    Pipeline::Double => DoubleOperations,
                    Pipeline::Tensor => TensorOperations,
                };
                counts.add(count, each * lanes_with(&|guard, _| guard != 0).count_ones());
            }
            Work::Other => {}
        }
    }

    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        let request =
            Request { addresses: event.addresses, lanes: site.lanes, size: event.size.into() };
        let moves_tiles = grid.program().op_at(site.place).is_some_and(|op| op.tiles().is_some());
        let counts = self.at(site.place);
        match event.space {
            Space::Global => {
                let cost = request.sectors();
                counts.add(GlobalRequests, 1);
                counts.add(GlobalSectors, cost.actual);
                let waste = if event.effect == Effect::Read {
                    WastedReadSectors
                } else {
                    WastedWrittenSectors
                };
                counts.add(waste, cost.actual - cost.least);
            }
            // The tensor cores fetch the operands of `wgmma` themselves.
            Space::Shared if moves_tiles && event.access.is_async => {}
            Space::Shared => {
                let cost = request.wavefronts(event.effect == Effect::Update, !moves_tiles);
                counts.add(SharedRequests, 1);
                counts.add(SharedWavefronts, cost.actual);
                counts.add(BankConflicts, cost.actual - cost.least);
            }
            Space::Local => counts.add(LocalRequests, 1),
            _ => {}
        }
        site.lanes
    }

    fn start_copy(&mut self, _: &Grid, site: Site, copy: &CopyEvent) -> bool {
        let (mut sectors, mut last) = (0, None);
        (copy.accesses)(&mut |event| {
            let sector = event.addresses[0] / SECTOR;
            sectors +=
                u32::from(event.space == Space::Global && last.replace(sector) != Some(sector));
        });
        self.at(site.place).add(GlobalRequests, sectors.min(1));
        self.at(site.place).add(GlobalSectors, sectors);
        true
    }
}
