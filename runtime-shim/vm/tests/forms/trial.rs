//! A kernel that runs some forms on all rows of inputs, and the comparison of two runs.

use std::cell::LazyCell;

use crate::inputs::{ROWS, column};
use crate::support::Rig;
use crate::support::form::{Slot, Template, scratch_memory, spellings};

pub const BLOCKS: u32 = ROWS as u32 / 32;
const CELL_BYTES: usize = 64;

/// One operand's value in each row.
pub type Column = Vec<u64>;

/// Its memory holds the cells, and then a column for each operand of each form.
pub struct Trial<'a> {
    pub templates: Vec<Template<'a>>,
}

impl<'a> Trial<'a> {
    pub fn new(forms: &'a [String]) -> Self {
        Self { templates: forms.iter().map(|form| Template::new(form)).collect() }
    }

    pub fn body(&self) -> String {
        let mut body = scratch_memory(CELL_BYTES);
        body +=
            ".reg .b64 row1, row2; mov.b64 row1, %mine; mad.wide.u32 row2, %thread, 8, %buffer;";
        let mut end = CELL_BYTES * ROWS;
        for template in &self.templates {
            let mut addresses = Vec::new();
            for slot in &template.slots {
                addresses.push(format!("[row{}+{end}]", words(slot)));
                end += 4 * words(slot) * ROWS;
            }
            body += &template.ptx(|index| addresses[index].clone(), None);
        }
        body
    }

    pub fn memory(&self) -> Vec<u32> {
        let mut memory = vec![0; CELL_BYTES / 4 * ROWS];
        for template in &self.templates {
            let mut inputs = inputs(template).into_iter();
            for slot in &template.slots {
                for bits in if slot.is_output { vec![0; ROWS] } else { inputs.next().unwrap() } {
                    memory.extend(&[bits as u32, (bits >> 32) as u32][..words(slot)]);
                }
            }
        }
        memory
    }

    /// Each form's outputs, from the memory that the kernel left.
    pub fn outputs(&self, memory: &[u32]) -> Vec<Vec<Column>> {
        let join = |value: &[u32]| value.iter().rfold(0, |high, &low| high << 32 | u64::from(low));
        let mut rest = &memory[CELL_BYTES / 4 * ROWS..];
        let mut output = |slot: &Slot| {
            let column = rest.split_off(..words(slot) * ROWS).unwrap();
            slot.is_output.then(|| column.chunks(words(slot)).map(join).collect())
        };
        self.templates
            .iter()
            .map(|form| form.slots.iter().filter_map(&mut output).collect())
            .collect()
    }

    pub fn run_in(&self, rig: &Rig) -> Vec<Vec<Column>> {
        let memory = rig.launch(BLOCKS, [32, 1], &self.memory());
        self.outputs(&memory.unwrap_or_else(|fault| panic!("{fault}")))
    }
}

fn words(slot: &Slot) -> usize {
    slot.kind.bits.div_ceil(32) as usize
}

fn inputs(template: &Template) -> Vec<Column> {
    let count = template.indices(false).count();
    let inputs = template.indices(false).enumerate();
    inputs.map(|(index, slot)| column(template.slots[slot].kind, index, count)).collect()
}

/// Every spelling of every line of `table.txt`.
pub fn forms() -> Vec<String> {
    let lines = include_str!("table.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(spellings).collect()
}

/// A line for each value in which two runs of a form differ.
pub fn differences(template: &Template, [left, right]: [&[Column]; 2]) -> Vec<String> {
    let (mut lines, inputs) = (Vec::new(), LazyCell::new(|| inputs(template)));
    for (output, (left, right)) in left.iter().zip(right).enumerate() {
        for row in (0..ROWS).filter(|&row| left[row] != right[row]) {
            let given: Vec<u64> = inputs.iter().map(|column| column[row]).collect();
            let (left, right) = (left[row], right[row]);
            lines.push(format!("row {row}, {given:x?}: output {output} is {left:x}, {right:x}"));
        }
    }
    lines
}
