//! Generated code for people to read: each line with the source lines that it came from.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use inkwell::context::Context;

use crate::diagnostic::Failure;
use crate::lexer::string_value;
use crate::llvm::{self, Messages, Value};

/// Each function's lines, by its symbol.
pub type Listing = HashMap<String, Vec<Line>>;

pub struct Line {
    pub text: String,
    /// The line itself, and each call through which it was inlined.
    pub origins: Vec<Origin>,
}

pub type Origin = (PathBuf, u32);

fn with_module<T>(ir: &[u8], look: impl FnOnce(Vec<Value>) -> T) -> Result<T, Failure> {
    let context = Context::create();
    let _messages = Messages::new(&context);
    let empty = context.create_module("");
    Ok(look(llvm::defined_functions(&llvm::parse_ir(empty.get_context(), ir)?)))
}

fn origins(instruction: Value) -> impl Iterator<Item = Origin> {
    instruction.frames().into_iter().map(|frame| (frame.file, frame.line))
}

pub fn of_ir(ir: &str) -> Result<Listing, Failure> {
    let plain = crate::plain_ir::lines(ir);
    let mut lines = plain.iter().map(String::as_str);
    let mut list = |function: Value| {
        let mut instructions = function.instructions().into_iter();
        let text = lines
            .by_ref()
            .skip_while(|line| !line.starts_with("define "))
            .take_while(|line| *line != "}");
        let body = text.chain(["}"]).map(|line| {
            // Each instruction starts a line, indented by two. A switch continues on further ones.
            let starts_instruction =
                line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
            let instruction = starts_instruction.then(|| instructions.next()).flatten();
            Line {
                text: line.to_owned(),
                origins: instruction.into_iter().flat_map(origins).collect(),
            }
        });
        (function.name(), body.collect())
    };
    with_module(ir.as_bytes(), |functions| functions.into_iter().map(&mut list).collect())
}

/// The source lines that a module's code came from.
pub fn source_lines(ir: &str) -> Result<HashSet<Origin>, Failure> {
    with_module(ir.as_bytes(), |functions| {
        functions.into_iter().flat_map(Value::instructions).flat_map(origins).collect()
    })
}

pub fn of_ptx(ptx: &str) -> Listing {
    let files: HashMap<_, _> = ptx
        .lines()
        .filter_map(|line| line.strip_prefix("\t.file\t")?.split_once(' '))
        .filter_map(|(number, quoted)| Some((number, quoted_path(quoted)?)))
        .collect();
    let (mut listing, mut lines, mut origins) = (Listing::new(), Vec::new(), Vec::new());
    let mut symbol = None;
    for line in ptx.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if line.starts_with('.') && words.iter().any(|word| matches!(*word, ".entry" | ".func")) {
            // A declaration ends in a semicolon, and the next header starts afresh.
            symbol = words.last().map(|name| name.trim_end_matches(['(', ')']));
            lines.clear();
            origins.clear();
        }
        if let [".loc", file, number, ..] = words[..] {
            origins.truncate(if line.contains("inlined_at") { origins.len() } else { 0 });
            origins.extend(files.get(file).cloned().zip(number.parse().ok()));
        } else if !words.is_empty() && !line.starts_with("$L__tmp") && !line.starts_with("$L__func")
        {
            let is_instruction = line.starts_with('\t') && !words[0].starts_with(['.', '/']);
            let origins =
                if is_instruction { origins.iter().rev().cloned().collect() } else { Vec::new() };
            lines.push(Line { text: line.to_owned(), origins });
        }
        if let Some(symbol) = symbol.take_if(|_| line == "}") {
            listing.insert(symbol.to_owned(), std::mem::take(&mut lines));
        }
    }
    listing
}

/// A path as `.file` quotes it, and as NVIDIA's disassembler repeats it.
pub fn quoted_path(quoted: &str) -> Option<PathBuf> {
    Some(OsString::from_vec(string_value(quoted.as_bytes())?).into())
}

/// What cleavecc added to the host's module, by a part of the symbol's name.
const HOST_SYMBOLS: [(&str, &str); 8] = [
    (
        "@__cuda_fatbin_wrapper ",
        "The wrapper is what the runtime is handed: a magic number, a version and the fatbin's address.",
    ),
    (
        "@__cuda_fatbin ",
        "The fatbin holds the device code: machine code for each architecture, and the PTX.",
    ),
    (
        "@__cuda_gpubin_handle ",
        "The runtime's handle for this file's fatbin, kept so that it can be unregistered.",
    ),
    (
        "@llvm.global_ctors ",
        "The list of constructors, which has the module constructor run before main.",
    ),
    (
        "@__cuda_module_ctor(",
        "The module constructor registers the fatbin and its contents, and schedules the destructor.",
    ),
    ("@__cuda_module_dtor(", "The module destructor unregisters the fatbin at exit."),
    (
        "@__cuda_register_globals(",
        "This tells the runtime which host address stands for each kernel and device variable.",
    ),
    (
        "__device_stub__",
        "A stub is the kernel as the host calls it: it takes the configuration that the launch pushed, and passes the arguments' addresses to cudaLaunchKernel.",
    ),
];

/// A sentence about a line of the host's IR, if it defines something that cleavecc generated.
pub fn explain_host_line(line: &str) -> Option<&'static str> {
    let end = if line.starts_with("define ") {
        line.rfind('(')
    } else {
        line.strip_prefix('@').and(line.find(' '))
    };
    let defined = &line[..=end?];
    HOST_SYMBOLS.iter().find(|(symbol, _)| defined.contains(symbol)).map(|&(_, sentence)| sentence)
}
