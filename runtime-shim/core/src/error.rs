//! Why a call failed. Each API has its own numbers for these.

use cleave_vm::{Fault, FaultKind};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Most have the name that CUDA's documents give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names)]
pub enum Error {
    InvalidValue,
    MemoryAllocation,
    InitializationError,
    InvalidConfiguration,
    InvalidPitchValue,
    InvalidSymbol,
    InvalidChannelDescriptor,
    InvalidMemcpyDirection,
    InvalidFilterSetting,
    InvalidNormSetting,
    MissingConfiguration,
    InvalidDeviceFunction,
    InvalidDevice,
    InvalidKernelImage,
    DeviceUninitialized,
    MapBufferObjectFailed,
    NoKernelImageForDevice,
    UnsupportedLimit,
    InvalidPtx,
    FileNotFound,
    OperatingSystem,
    InvalidResourceHandle,
    IllegalState,
    SymbolNotFound,
    NotReady,
    IllegalAddress,
    ContextIsDestroyed,
    Assert,
    HostMemoryAlreadyRegistered,
    HostMemoryNotRegistered,
    HardwareStackError,
    IllegalInstruction,
    MisalignedAddress,
    InvalidPc,
    LaunchFailure,
    LaunchOutOfResources,
    CooperativeLaunchTooLarge,
    NotPermitted,
    NotSupported,
    StreamCaptureUnsupported,
    StreamCaptureInvalidated,
    StreamCaptureMerge,
    StreamCaptureUnmatched,
    StreamCaptureUnjoined,
    StreamCaptureIsolation,
    StreamCaptureImplicit,
    CapturedEvent,
    StreamCaptureWrongThread,
    GraphExecUpdateFailure,
    InvalidClusterSize,
    LaunchPendingCountExceeded,
    LossyQuery,
    /// CUDA allows this, and the CPU device lacks it. The user is to be told.
    Lacks(&'static str),
}

impl From<&Fault> for Error {
    fn from(fault: &Fault) -> Self {
        match fault.kind {
            FaultKind::IllegalAddress { .. }
            | FaultKind::IllegalOperand { .. }
            | FaultKind::InvalidHandle(_)
            | FaultKind::OutsideSurface => Self::IllegalAddress,
            FaultKind::MisalignedAddress { .. } => Self::MisalignedAddress,
            FaultKind::StackOverflow => Self::HardwareStackError,
            FaultKind::Assertion => Self::Assert,
            FaultKind::InvalidTarget => Self::InvalidPc,
            FaultKind::InvalidBarrier | FaultKind::InvalidCopy(_) => Self::IllegalInstruction,
            FaultKind::Trap | FaultKind::ExitedBlock(_) | FaultKind::Deadlock(..) => {
                Self::LaunchFailure
            }
        }
    }
}

/// `Ok` if `condition` holds, and [`Error::InvalidValue`] if not.
pub fn ensure(condition: bool) -> Result {
    require(condition, Error::InvalidValue)
}

pub fn require<E>(condition: bool, error: E) -> std::result::Result<(), E> {
    if condition { Ok(()) } else { Err(error) }
}
