//! Each device function's IR, PTX and SASS, and what each kernel uses of a GPU.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use cleave_codegen::diagnostic::readable;
use cleave_codegen::listing::{self, Line, Listing};
use serde::Serialize;

use super::occupancy::{self, Occupancy};
use super::parts::{Part, Parts};
use super::{Sources, read_text};
use crate::execute::Session;
use crate::plan::PtxModule;
use crate::tools::{Invocation, nvidia};

#[derive(Serialize)]
pub struct Function {
    name: String,
    /// Only a kernel has them.
    resources: Option<Resources>,
    /// The source lines that it has code for, in the order of that code.
    lines: Vec<usize>,
    /// The rows of its IR, its PTX and its SASS.
    code: Part,
}

/// A line of code, and the numbers of the source lines that it came from, innermost first.
type Row = (String, Vec<usize>);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resources {
    pub registers: u32,
    pub shared_bytes: u32,
    stack_bytes: u32,
    spill_store_bytes: u32,
    spill_load_bytes: u32,
    occupancy: Vec<Occupancy>,
}

pub fn describe(
    module: &PtxModule,
    session: &Session,
    sources: &mut Sources,
    parts: &mut Parts,
) -> Result<Vec<Function>> {
    let toolkit = &session.toolchain.toolkit;
    let (disassembler, cubin) = (toolkit.tool("nvdisasm"), session.scratch.join("inspected.cubin"));
    ensure!(
        disassembler.exists(),
        "`--inspect` needs {}\nRun `cleavecc --install-toolkit`.",
        disassembler.display()
    );
    let ptxas =
        nvidia::ptxas(session.options, toolkit, &module.architecture.to_string(), &module.ptx);
    let report = session.capture("ptxas", &ptxas.arg("-v").output(&cubin))?;
    let mut resources = resources(&String::from_utf8_lossy(&report.stderr));
    let disassemble = Invocation::new(disassembler)
        .args(["--print-code", "--print-line-info-inline"])
        .arg(&cubin);
    let mut sass = sass(&String::from_utf8_lossy(&session.run("nvdisasm", &disassemble)?));
    let mut ptx = listing::of_ptx(&read_text(module.ptx.clone())?);
    let mut ir = Vec::from_iter(listing::of_ir(&read_text(module.files.with("opt.ll"))?)?);
    let first_line = |lines: &[Line]| lines.iter().find_map(|line| line.origins.last().cloned());
    ir.sort_by_cached_key(|(symbol, lines)| {
        (!resources.contains_key(symbol), first_line(lines), symbol.clone())
    });

    let functions = ir.into_iter().map(|(symbol, ir)| {
        let ptx = ptx.remove(&symbol).unwrap_or_default();
        let bound = ptx
            .iter()
            .find_map(|line| line.text.strip_prefix(".maxntid ")?.split(',').next()?.parse().ok());
        let resources = resources.remove(&symbol).map(|used| Resources {
            occupancy: occupancy::by_block_size(
                module.architecture.number,
                used.registers,
                used.shared_bytes,
                bound,
            ),
            ..used
        });
        let mut row = |line: Line| -> Row {
            (line.text, line.origins.iter().filter_map(|origin| sources.number(origin)).collect())
        };
        let code = [ir, ptx, sass.remove(&symbol).unwrap_or_default()]
            .map(|lines| Vec::from_iter(lines.into_iter().map(&mut row)));
        let mut seen = HashSet::new();
        let lines = code.iter().flatten().flat_map(|row| row.1.iter().rev().copied());
        let lines = lines.filter(|&line| seen.insert(line)).collect();
        Function { name: readable(&symbol), resources, lines, code: parts.add(&code) }
    });
    Ok(functions.collect())
}

/// Reads what `ptxas -v` says of each kernel.
fn resources(report: &str) -> HashMap<String, Resources> {
    let kernels = report.split("Compiling entry function '").skip(1).filter_map(|section| {
        let (symbol, rest) = section.split_once('\'')?;
        let figure = |unit| {
            rest.split_once(unit)
                .and_then(|(before, _)| before.split_whitespace().next_back()?.parse().ok())
        };
        let resources = Resources {
            registers: figure(" registers")?,
            shared_bytes: figure(" bytes smem").unwrap_or(0),
            stack_bytes: figure(" bytes stack frame").unwrap_or(0),
            spill_store_bytes: figure(" bytes spill stores").unwrap_or(0),
            spill_load_bytes: figure(" bytes spill loads").unwrap_or(0),
            occupancy: Vec::new(),
        };
        Some((symbol.to_owned(), resources))
    });
    kernels.collect()
}

/// Reads nvdisasm's listing, in which a run of `//## File` lines applies until the next run.
fn sass(text: &str) -> Listing {
    let (mut listing, mut symbol, mut origins, mut is_in_run) =
        (Listing::new(), "", Vec::new(), false);
    for line in text.lines().map(str::trim) {
        if let Some(place) = line.strip_prefix("//## File ") {
            origins.truncate(if is_in_run { origins.len() } else { 0 });
            origins.extend(place.split_once(", line ").and_then(|(file, rest)| {
                Some((listing::quoted_path(file)?, rest.split(' ').next()?.parse().ok()?))
            }));
        } else if let Some(name) =
            line.strip_prefix(".text.").and_then(|rest| rest.strip_suffix(':'))
        {
            symbol = name;
            origins.clear();
        } else if line.starts_with("/*") && !line.ends_with("NOP;") {
            let text = format!("  {}", Vec::from_iter(line.split_whitespace()).join(" "));
            listing
                .entry(symbol.to_owned())
                .or_default()
                .push(Line { text, origins: origins.clone() });
        } else if line.ends_with(':') && line.starts_with(['.', '$']) {
            listing
                .entry(symbol.to_owned())
                .or_default()
                .push(Line { text: line.to_owned(), origins: Vec::new() });
        }
        is_in_run = line.starts_with("//## File ");
    }
    listing
}
