//! Writes PTX's line table, with the callers of inlined code, which LLVM's backend leaves out.
//!
//! Before emission each instruction's position is replaced by an index into a table here. After it,
//! each `.loc` that the backend wrote is expanded from that table.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::llvm::Frame;
use crate::unit::Unit;

/// Above any real line, so that the `.loc` with which the backend opens a function is told apart.
const FIRST_INDEX: usize = 1 << 30;

pub struct LineTable {
    /// Each is outermost first.
    positions: IndexSet<Vec<Frame>>,
    /// Whether the backend writes DWARF, which refers to its own list of files.
    has_dwarf: bool,
}

impl LineTable {
    pub fn take_from(unit: &Unit) -> LineTable {
        let (mut positions, has_dwarf) = (IndexSet::new(), unit.is_debugged());
        let described = unit
            .defined_functions()
            .into_iter()
            .filter(|function| function.source_line().is_some());
        for instruction in described.flat_map(|function| function.instructions()) {
            // Line 0 marks code that several lines share; its caller's line is the best there is.
            let frames: Vec<_> = instruction
                .frames()
                .into_iter()
                .rev()
                .take_while(|frame| frame.line != 0)
                .collect();
            let line =
                if frames.is_empty() { 0 } else { FIRST_INDEX + positions.insert_full(frames).0 };
            instruction.set_source_line(line as u32, has_dwarf);
        }
        LineTable { positions, has_dwarf }
    }

    pub fn write_into(&self, ptx: &str) -> Result<String, std::fmt::Error> {
        let (mut files, mut names) = (IndexSet::<&PathBuf>::new(), IndexSet::<&String>::new());
        let mut output = String::with_capacity(ptx.len());
        let first_file =
            1 + ptx.lines().filter(|line| self.has_dwarf && line.starts_with("\t.file")).count();
        for line in ptx.lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some(".loc") => {}
                Some(".file" | ".section") if !self.has_dwarf => continue,
                _ => {
                    writeln!(output, "{line}")?;
                    continue;
                }
            }
            let index =
                words.nth(1).and_then(|line| line.parse::<usize>().ok()?.checked_sub(FIRST_INDEX));
            // ptxas wants a position stated before another says that it is inlined there.
            let mut caller = None;
            for frame in
                index.and_then(|index| self.positions.get_index(index)).into_iter().flatten()
            {
                let place = format!(
                    "{} {} {}",
                    files.insert_full(&frame.file).0 + first_file,
                    frame.line,
                    frame.column
                );
                write!(output, "\t.loc\t{place}")?;
                if let Some(caller) = caller.replace(place) {
                    let name = names.insert_full(&frame.function).0;
                    write!(output, ", function_name $L__name{name}, inlined_at {caller}")?;
                }
                writeln!(output)?;
            }
        }
        for (number, file) in (first_file..).zip(files) {
            writeln!(output, "\t.file\t{number} \"{}\"", escape(file.as_os_str().as_bytes()))?;
        }
        if !names.is_empty() {
            writeln!(output, "\t.section\t.debug_str\n\t{{")?;
            for (number, name) in names.iter().enumerate() {
                let bytes: String = name.bytes().map(|byte| format!("{byte},")).collect();
                writeln!(output, "$L__name{number}:\n.b8 {bytes}0")?;
            }
            writeln!(output, "\t}}")?;
        }
        Ok(output)
    }
}

/// ptxas takes only ASCII, and ends a string at any quote.
fn escape(path: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    path.iter().map(spell).collect()
}
