//! A grid, with all that decides how its blocks are run.

use std::ops::Deref;
use std::sync::Arc;

use crate::Grid;
use crate::debug::Debugger;
use crate::jit::{Jit, Specialisation};
use crate::observe::GridObserver;

pub struct RunnableGrid {
    grid: Grid,
    pub(super) observer: Option<Arc<dyn GridObserver>>,
    pub(crate) debugger: Option<Arc<dyn Debugger>>,
    pub(super) seed: Option<u64>,
    pub(super) specialisation: Option<Arc<Specialisation>>,
}

impl RunnableGrid {
    /// A `seed` chooses the order of blocks and warps, and such a grid is always interpreted.
    pub fn new(
        grid: Grid,
        jit: Option<&Arc<Jit>>,
        observer: Option<Arc<dyn GridObserver>>,
        seed: Option<u64>,
    ) -> Self {
        let interest = observer.as_ref().map(|observer| observer.interest()).unwrap_or_default();
        let specialisation = (jit
            .filter(|_| seed.is_none() && !interest.values && !grid.program.is_debugged))
        .map(|jit| grid.kernel.specialisation(jit, &grid.program, (grid.launch.block, interest)));
        Self { grid, observer, debugger: None, seed, specialisation }
    }
}

impl Deref for RunnableGrid {
    type Target = Grid;

    #[inline(always)]
    fn deref(&self) -> &Grid {
        &self.grid
    }
}
