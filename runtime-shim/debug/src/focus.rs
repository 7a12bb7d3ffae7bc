//! The threads that breakpoints stop.

use std::str::FromStr;

use cleave_vm::coordinates;
use cleave_vm::debug::Thread;

/// A block and a thread, where `None` stands for any.
#[derive(Default)]
pub struct Focus([Option<[u32; 3]>; 2]);

impl Focus {
    pub(crate) fn includes(&self, Thread { grid, block, number, .. }: &Thread) -> bool {
        let own = [grid.block_at(*block), coordinates(*number as u64, grid.launch().block)];
        self.0.iter().zip(own).all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == own))
    }
}

/// Reads `2,1/5` and `*/0`.
impl FromStr for Focus {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let read = |part: &str| {
            let mut index = [0; 3];
            for (axis, number) in part.split(',').enumerate().filter(|_| part != "*") {
                *index.get_mut(axis).ok_or(())? = number.trim().parse().or(Err(()))?;
            }
            Ok((part != "*").then_some(index))
        };
        let (block, thread) = text.split_once('/').ok_or(())?;
        Ok(Self([read(block)?, read(thread)?]))
    }
}
