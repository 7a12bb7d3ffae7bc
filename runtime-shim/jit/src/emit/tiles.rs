//! `ldmatrix` and `stmatrix` in a full warp: a vector access for each row, and one shuffle a tile.

use cleave_ptx::ir::{Access, Class, Op, Tiles, WARP_SIZE};
use cleave_vm::jit::plan::Addressing;

use super::llvm::Val;
use super::ops::BlockEmitter;

const ELEMENTS: usize = Tiles::SIDE * Tiles::SIDE;

/// For each element of a tile in memory, row by row, its place among the halves of a register's lanes.
fn places(tiles: Tiles) -> [usize; ELEMENTS] {
    std::array::from_fn(|element| {
        let holder = tiles.holder(element / Tiles::SIDE, element % Tiles::SIDE);
        2 * holder.lane + holder.half
    })
}

impl<'c> BlockEmitter<'_, 'c, '_> {
    pub fn load_tiles(
        &mut self,
        op: &Op,
        access: &Access,
        addressing: Addressing,
    ) -> Vec<Vec<Val<'c>>> {
        let llvm = self.llvm;
        let words = self.with_rows(op, access, addressing, |tiles, rows| {
            let mut order = [0; ELEMENTS];
            places(tiles)
                .into_iter()
                .enumerate()
                .for_each(|(element, place)| order[place] = element);
            // Unless they are transposed, neighbours stay together.
            let (bits, step) = if tiles.transposed { (16, 1) } else { (32, 2) };
            let load =
                |&row: &Val<'c>| llvm.load(llvm.vector(llvm.int(bits), Tiles::SIDE / step), row);
            let tile = |rows: &[Val<'c>]| {
                let rows = Vec::from_iter(rows.iter().map(load));
                let elements = order
                    .iter()
                    .step_by(step)
                    .map(|at| (rows[at / Tiles::SIDE], at % Tiles::SIDE / step));
                llvm.reinterpret(
                    llvm.arrange(&Vec::from_iter(elements)),
                    llvm.vector(llvm.int(32), WARP_SIZE),
                )
            };
            rows.chunks(Tiles::SIDE).map(tile).collect()
        });
        words.into_iter().map(|word| vec![word]).collect()
    }

    pub fn store_tiles(&mut self, op: &Op, access: &Access, addressing: Addressing) {
        let llvm = self.llvm;
        let halves = |&value| {
            let words = self.emitter.read(&self.state, value, Class::B32);
            llvm.reinterpret(words, llvm.vector(llvm.int(16), ELEMENTS))
        };
        let registers: Vec<Val> = op.stored().iter().map(halves).collect();
        self.with_rows(op, access, addressing, |tiles, rows| {
            for (&register, rows) in registers.iter().zip(rows.chunks(Tiles::SIDE)) {
                for (&row, places) in rows.iter().zip(places(tiles).chunks(Tiles::SIDE)) {
                    llvm.store(row, llvm.pick(register, places.iter().copied()));
                }
            }
            Vec::new()
        });
    }

    /// Calls `make` with a checked pointer to each row.
    fn with_rows(
        &mut self,
        op: &Op,
        access: &Access,
        addressing: Addressing,
        make: impl Fn(Tiles, &[Val<'c>]) -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        let (llvm, tiles) = (self.llvm, op.tiles().expect("the op moves tiles"));
        // The addresses of the other lanes may be anything.
        self.state.active =
            (tiles.givers() != u32::MAX).then(|| llvm.constant(32, tiles.givers().into()));
        let results = self.access(access, addressing, |this, addresses| {
            make(tiles, &this.each_pointer(addresses)[..tiles.count * Tiles::SIDE])
        });
        self.state.active = None;
        results
    }
}
