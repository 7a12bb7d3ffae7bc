//! NVRTC. A program is written to a scratch folder, and cleavecc compiles it there.

mod compile;
mod options;
mod sources;

use std::ffi::{CStr, CString};

use cleave_base::cuda13::{ARCHITECTURES, MAJOR};

use crate::call::{Failure, Pointer, Result, Served, Statuses, Text, choose, require};
use crate::table::Table;
use compile::Output;
use sources::Sources;

const INVALID_INPUT: u32 = 3;
const INVALID_PROGRAM: u32 = 4;
const TOO_LATE: u32 = 8;
const TOO_EARLY: u32 = 9;
const UNKNOWN_EXPRESSION: u32 = 10;
const INTERNAL_ERROR: u32 = 11;
pub const STATUSES: Statuses = Statuses {
    invalid: INVALID_INPUT,
    lacks: INTERNAL_ERROR,
    device: INTERNAL_ERROR,
    unavailable: INTERNAL_ERROR,
};

const NAMES: [&CStr; 18] = [
    c"NVRTC_SUCCESS",
    c"NVRTC_ERROR_OUT_OF_MEMORY",
    c"NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
    c"NVRTC_ERROR_INVALID_INPUT",
    c"NVRTC_ERROR_INVALID_PROGRAM",
    c"NVRTC_ERROR_INVALID_OPTION",
    c"NVRTC_ERROR_COMPILATION",
    c"NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    c"NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    c"NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    c"NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    c"NVRTC_ERROR_INTERNAL_ERROR",
    c"NVRTC_ERROR_TIME_FILE_WRITE_FAILED",
    c"NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED",
    c"NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED",
    c"NVRTC_ERROR_PCH_CREATE",
    c"NVRTC_ERROR_CANCELLED",
    c"NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED",
];

struct Program {
    sources: Sources,
    output: Option<Output>,
}

static PROGRAMS: Table<Program> = Table::new(INVALID_PROGRAM);

pub fn find(name: &str) -> Option<Served> {
    let (ptx, cubin, log): (Part, Part, Part) = (
        |it| [&it.ptx[..], b"\0"].concat(),
        |it| it.cubin.clone(),
        |it| [&it.log[..], b"\0"].concat(),
    );
    let size_of = |part: Part| move |id, size: Pointer<usize>| size.set(read(id, part)?.len());
    let copy_of = |part: Part| {
        // SAFETY: the program has made room for the size that it was told.
        move |id, text: Pointer<u8>| unsafe { text.require()?.set_all(&read(id, part)?) }
    };
    choose! { name.strip_prefix("nvrtc")?, ();
        "CreateProgram" => create,
        "DestroyProgram" => destroy,
        "AddNameExpression" => add_expression,
        "CompileProgram" => compile,
        "GetLoweredName" => lowered_name,
        "GetPTXSize" => size_of(ptx),
        "GetPTX" => copy_of(ptx),
        "GetCUBINSize" => size_of(cubin),
        "GetCUBIN" => copy_of(cubin),
        "GetProgramLogSize" => size_of(log),
        "GetProgramLog" => copy_of(log),
        // There is none without the options that ask for it, which are refused.
        "GetLTOIRSize" | "GetOptiXIRSize" => size_of(|_| Vec::new()),
        "GetErrorString" => |status: u32| *NAMES.get(status as usize).unwrap_or(&c"NVRTC_ERROR unknown"),
        "Version" => |major: Pointer<u32>, minor: Pointer<u32>| major.set(MAJOR).and(minor.set(0)),
        "GetNumSupportedArchs" => |count: Pointer<u32>| count.set(ARCHITECTURES.len() as u32),
        // SAFETY: likewise.
        "GetSupportedArchs" => |all: Pointer<u32>| unsafe { all.set_all(&ARCHITECTURES) },
    }
}

type Part = fn(&Output) -> Vec<u8>;

fn read(id: u64, part: Part) -> Result<Vec<u8>> {
    PROGRAMS.with(id, |program| Ok(part(program.output.as_ref().unwrap_or(&Output::default()))))
}

/// # Safety
/// `count` must be the array's length.
unsafe fn texts(array: Pointer<Text>, count: i32) -> Result<Vec<Vec<u8>>> {
    require(count >= 0, INVALID_INPUT)?;
    // SAFETY: the caller's promise.
    unsafe { array.slice(count as usize) }?.iter().map(|text| text.bytes()).collect()
}

fn create(
    result: Pointer<u64>,
    text: Text,
    name: Text,
    count: i32,
    headers: Pointer<Text>,
    names: Pointer<Text>,
) -> Result {
    require(!result.is_null(), INVALID_PROGRAM)?;
    // SAFETY: `count` is the length of both.
    let headers = unsafe { texts(names, count)?.into_iter().zip(texts(headers, count)?) }.collect();
    let sources = Sources {
        name: name.bytes().unwrap_or_default(),
        text: text.bytes()?,
        headers,
        expressions: Vec::new(),
    };
    result.set(PROGRAMS.add(Program { sources, output: None }))
}

fn destroy(program: Pointer<u64>) -> Result {
    PROGRAMS
        .remove(program.get().or(Err(Failure::Status(INVALID_PROGRAM)))?)
        .and_then(|()| program.set(0))
}

fn add_expression(id: u64, expression: Text) -> Result {
    PROGRAMS.with(id, |program| {
        require(program.output.is_none(), TOO_LATE)?;
        expression.bytes().map(|expression| program.sources.expressions.push(expression))
    })
}

fn compile(id: u64, count: i32, options: Pointer<Text>) -> Result {
    let sources = PROGRAMS.with(id, |program| Ok(program.sources.clone()))?;
    // SAFETY: `count` is its length.
    let output = compile::run(&sources, &unsafe { texts(options, count) }?);
    PROGRAMS.with(id, |program| {
        let status = program.output.insert(output).status;
        require(status == 0, status)
    })
}

fn lowered_name(id: u64, expression: Text, name: Pointer<*const std::ffi::c_char>) -> Result {
    PROGRAMS.with(id, |Program { sources, output }| {
        let (names, expression): (&[CString], _) =
            (&output.as_ref().ok_or(Failure::Status(TOO_EARLY))?.names, expression.bytes()?);
        let found = sources.expressions.iter().zip(names).find(|(known, _)| **known == expression);
        name.set(found.ok_or(Failure::Status(UNKNOWN_EXPRESSION))?.1.as_ptr())
    })
}
