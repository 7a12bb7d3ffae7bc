//! Where in the program's source something happened.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use cleave_ptx::ir::Location;

const DEEPEST_STACK: usize = 32;
const MOST_HOST_FRAMES: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    pub file: Arc<str>,
    pub line: u32,
}

impl From<&Location> for Frame {
    fn from(location: &Location) -> Self {
        Self { file: location.file.clone(), line: location.line }
    }
}

#[derive(Clone, Default)]
pub enum Trace {
    #[default]
    None,
    /// A line and those that it was inlined into. It is empty without line information.
    Device(Vec<Frame>),
    Host(Arc<Stack>),
}

/// Return addresses, which are looked up only if a report needs them.
pub struct Stack {
    addresses: Vec<usize>,
    frames: OnceLock<Vec<Frame>>,
}

impl Trace {
    /// The calls that led to the runtime on this thread.
    pub fn of_host() -> Self {
        Self::Host(Arc::new(Stack { addresses: return_addresses(), frames: OnceLock::new() }))
    }

    /// The same in the handler of a fault at this instruction.
    pub fn of_fault(code: usize) -> Self {
        let callers = return_addresses().into_iter().skip_while(|&address| address != code).skip(1);
        // A lookup takes an address to be the one after a call.
        let addresses = [code + 1].into_iter().chain(callers).collect();
        Self::Host(Arc::new(Stack { addresses, frames: OnceLock::new() }))
    }

    /// Innermost first.
    pub fn frames(&self) -> &[Frame] {
        match self {
            Self::None => &[],
            Self::Device(frames) => frames,
            Self::Host(stack) => stack.frames.get_or_init(|| look_up(&stack.addresses)),
        }
    }

    pub fn addresses(&self) -> Vec<usize> {
        if let Self::Host(stack) = self { stack.addresses.clone() } else { Vec::new() }
    }
}

fn return_addresses() -> Vec<usize> {
    let mut addresses = Vec::new();
    backtrace::trace(|frame| {
        addresses.push(frame.ip() as usize);
        addresses.len() < DEEPEST_STACK
    });
    addresses
}

/// The program's own lines, up to `main`.
fn look_up(addresses: &[usize]) -> Vec<Frame> {
    let (mut frames, mut reached_main) = (Vec::new(), false);
    for &address in addresses {
        backtrace::resolve(address as *mut _, |symbol| {
            if let Some((file, line)) = symbol.filename().zip(symbol.lineno())
                && !reached_main
                && !is_runtime(file)
                && !symbol.name().is_some_and(|name| name.to_string().contains("__device_stub__"))
            {
                frames.push(Frame { file: file.to_string_lossy().into(), line });
            }
            reached_main |= symbol.name().is_some_and(|name| name.as_bytes() == b"main");
        });
    }
    frames.truncate(MOST_HOST_FRAMES);
    frames
}

/// Whether the file is ours, or one of the toolkit's headers that wrap the runtime's functions.
fn is_runtime(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "rs") || file.ends_with("cuda_runtime.h")
}
