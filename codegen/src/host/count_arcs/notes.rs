//! The `.gcno` file: each function's flow graph, and the source lines of its nodes.

use std::os::unix::ffi::OsStrExt;

use cleave_base::cache::hash;

use crate::analysis::lines::Line;
use crate::options::Gcov;

/// Node 0 is the entry, and the code's own nodes follow this one.
pub const EXIT: u32 = 1;

const FUNCTION: u32 = 0x0100_0000;
const NODES: u32 = 0x0141_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;
/// An arc that stands for a call's not returning. It has no counter, and gcov works it out.
const LEAVES: u32 = 1 | 2;
const FALLS_THROUGH: u32 = 4;

#[derive(Hash)]
pub struct Graph {
    pub name: String,
    pub start: Line,
    pub nodes: Vec<Node>,
}

#[derive(Default, Hash)]
pub struct Node {
    pub lines: Vec<Line>,
    pub arcs: Vec<Arc>,
    pub may_leave: bool,
}

#[derive(Hash)]
pub struct Arc {
    pub to: u32,
    /// After a call, gcov takes any other arc for an exception.
    pub is_plain: bool,
}

struct Writer {
    bytes: Vec<u8>,
    /// What lengths are counted in, and strings padded to.
    unit: usize,
}

/// Also returns the stamp that the counts must have. A function is known by its index, from 1.
pub fn write(gcov: &Gcov, graphs: &[Graph]) -> (Vec<u8>, u32) {
    let (stamp, is_new) = (hash(graphs) as u32, Gcov::release(gcov.version) >= 12);
    let mut file = Writer { bytes: Vec::new(), unit: if is_new { 1 } else { 4 } };
    file.words(&[u32::from_be_bytes(*b"gcno"), gcov.version, stamp]);
    file.words(if is_new { &[0] } else { &[] });
    // The folder that paths are relative to, and that nodes which never ran may be shown.
    file.string(b"/");
    file.words(&[1]);
    for (identity, graph) in (1..).zip(graphs) {
        file.function(identity, graph);
    }
    (file.bytes, stamp)
}

impl Writer {
    fn function(&mut self, identity: u32, Graph { name, start: (file, first), nodes }: &Graph) {
        let own = nodes.iter().flat_map(|node| &node.lines).filter(|line| line.0 == *file);
        let last = own.map(|line| line.1).fold(*first, u32::max);
        self.record(FUNCTION, |it| {
            it.words(&[identity, 0, 0]);
            it.string(name.as_bytes());
            it.words(&[0]);
            it.string(file.as_os_str().as_bytes());
            it.words(&[*first, 1, last, 1]);
        });
        self.record(NODES, |it| it.words(&[nodes.len() as u32]));
        for (number, node) in (0..).zip(nodes).filter(|&(number, _)| number != EXIT) {
            self.record(ARCS, |it| {
                it.words(&[number]);
                for arc in &node.arcs {
                    it.words(&[arc.to, if arc.is_plain { FALLS_THROUGH } else { 0 }]);
                }
                it.words(if node.may_leave { &[EXIT, LEAVES] } else { &[] });
            });
        }
        for (number, node) in (0..).zip(nodes) {
            let heading = (number == EXIT + 1).then(|| (file.clone(), *first));
            let mut lines = Vec::from_iter(heading.iter().chain(&node.lines));
            lines.sort();
            lines.dedup();
            if !lines.is_empty() {
                self.record(LINES, |it| it.lines(number, &lines));
            }
        }
    }

    fn lines(&mut self, node: u32, lines: &[&Line]) {
        self.words(&[node]);
        for of_file in lines.chunk_by(|one, other| one.0 == other.0) {
            self.words(&[0]);
            self.string(of_file[0].0.as_os_str().as_bytes());
            of_file.iter().for_each(|line| self.words(&[line.1]));
        }
        self.words(&[0, 0]);
    }

    fn record(&mut self, tag: u32, fill: impl FnOnce(&mut Self)) {
        let mut body = Self { bytes: Vec::new(), unit: self.unit };
        fill(&mut body);
        self.words(&[tag, (body.bytes.len() / self.unit) as u32]);
        self.bytes.extend(body.bytes);
    }

    fn words(&mut self, words: &[u32]) {
        self.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn string(&mut self, text: &[u8]) {
        let length = (text.len() + 1).next_multiple_of(self.unit);
        self.words(&[(length / self.unit) as u32]);
        self.bytes.extend(text.iter().copied().chain(std::iter::repeat(0)).take(length));
    }
}
