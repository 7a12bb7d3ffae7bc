//! `cudaError_t`.

use std::ffi::CStr;

use cleave_core::{Error, Result};

/// A `cudaError_t` as it crosses the ABI, where it may hold any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

const UNRECOGNIZED: &CStr = c"unrecognized error code";

impl Status {
    pub const SUCCESS: Self = Self(0);

    pub fn name(self) -> &'static CStr {
        if self == Self::SUCCESS {
            c"cudaSuccess"
        } else {
            self.error().map_or(UNRECOGNIZED, ErrorCode::name)
        }
    }

    pub fn description(self) -> &'static CStr {
        if self == Self::SUCCESS {
            c"no error"
        } else {
            self.error().map_or(UNRECOGNIZED, ErrorCode::description)
        }
    }
}

impl From<ErrorCode> for Status {
    fn from(error: ErrorCode) -> Self {
        Self(error as u32)
    }
}

macro_rules! same_names {
    ($($name:ident)*) => {
        impl From<Error> for Status {
            fn from(error: Error) -> Self {
                match error {
                    $(Error::$name => ErrorCode::$name.into(),)*
                    Error::Lacks(_) => ErrorCode::NotSupported.into(),
                }
            }
        }
    };
}

same_names! {
    InvalidValue MemoryAllocation InitializationError InvalidConfiguration InvalidPitchValue
    InvalidSymbol InvalidChannelDescriptor InvalidMemcpyDirection InvalidFilterSetting
    InvalidNormSetting MissingConfiguration InvalidDeviceFunction InvalidDevice InvalidKernelImage
    MapBufferObjectFailed NoKernelImageForDevice UnsupportedLimit InvalidPtx OperatingSystem
    DeviceUninitialized FileNotFound SymbolNotFound ContextIsDestroyed
    InvalidResourceHandle IllegalState NotReady IllegalAddress Assert HostMemoryAlreadyRegistered
    HostMemoryNotRegistered HardwareStackError IllegalInstruction MisalignedAddress InvalidPc
    LaunchFailure CooperativeLaunchTooLarge NotPermitted NotSupported StreamCaptureUnsupported
    StreamCaptureInvalidated StreamCaptureMerge StreamCaptureUnmatched StreamCaptureUnjoined
    StreamCaptureIsolation StreamCaptureImplicit CapturedEvent StreamCaptureWrongThread
    GraphExecUpdateFailure InvalidClusterSize LaunchOutOfResources LaunchPendingCountExceeded LossyQuery
}

impl From<Result> for Status {
    fn from(result: Result) -> Self {
        result.map_or_else(Self::from, |()| Self::SUCCESS)
    }
}

macro_rules! errors {
    ($($name:ident = $code:literal $(, $description:literal)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names)]
        pub enum ErrorCode {
            $($name = $code,)*
        }

        impl ErrorCode {
            fn name(self) -> &'static CStr {
                let name = match self {
                    $(Self::$name => concat!("cudaError", stringify!($name), "\0"),)*
                };
                CStr::from_bytes_with_nul(name.as_bytes()).expect("the name ends in its only NUL")
            }

            /// An error that only a GPU gives is described by its name.
            fn description(self) -> &'static CStr {
                match self {
                    $($(Self::$name => $description,)?)*
                    _ => self.name(),
                }
            }
        }

        impl Status {
            pub fn error(self) -> Option<ErrorCode> {
                match self.0 {
                    $($code => Some(ErrorCode::$name),)*
                    _ => None,
                }
            }
        }

        #[cfg(test)]
        pub(super) fn facts() -> Vec<(String, i128)> {
            vec![$((concat!("cudaError", stringify!($name)).into(), $code),)*]
        }
    };
}

errors! {
    InvalidValue = 1, c"invalid argument";
    MemoryAllocation = 2, c"out of memory";
    InitializationError = 3, c"initialization error";
    CudartUnloading = 4;
    ProfilerDisabled = 5;
    ProfilerNotInitialized = 6;
    ProfilerAlreadyStarted = 7;
    ProfilerAlreadyStopped = 8;
    InvalidConfiguration = 9, c"invalid configuration argument";
    InvalidPitchValue = 12, c"invalid pitch argument";
    InvalidSymbol = 13, c"invalid device symbol";
    InvalidHostPointer = 16;
    InvalidDevicePointer = 17;
    InvalidTexture = 18;
    InvalidTextureBinding = 19;
    InvalidChannelDescriptor = 20, c"invalid channel descriptor";
    InvalidMemcpyDirection = 21, c"invalid copy direction";
    AddressOfConstant = 22;
    TextureFetchFailed = 23;
    TextureNotBound = 24;
    SynchronizationError = 25;
    InvalidFilterSetting = 26, c"linear filtering needs texels that are read as floats";
    InvalidNormSetting = 27, c"only 8-bit and 16-bit integers can be read as normalized floats";
    MixedDeviceExecution = 28;
    NotYetImplemented = 31;
    MemoryValueTooLarge = 32;
    StubLibrary = 34;
    InsufficientDriver = 35, c"the CUDA driver is missing or too old";
    CallRequiresNewerDriver = 36;
    InvalidSurface = 37;
    DuplicateVariableName = 43;
    DuplicateTextureName = 44;
    DuplicateSurfaceName = 45;
    DevicesUnavailable = 46;
    IncompatibleDriverContext = 49;
    MissingConfiguration = 52, c"kernel called without a launch configuration";
    PriorLaunchFailure = 53;
    LaunchMaxDepthExceeded = 65;
    LaunchFileScopedTex = 66;
    LaunchFileScopedSurf = 67;
    SyncDepthExceeded = 68;
    LaunchPendingCountExceeded = 69;
    InvalidDeviceFunction = 98, c"invalid device function";
    NoDevice = 100, c"no CUDA device found";
    InvalidDevice = 101, c"invalid device ordinal";
    DeviceNotLicensed = 102;
    SoftwareValidityNotEstablished = 103;
    StartupFailure = 127;
    InvalidKernelImage = 200, c"invalid kernel image";
    DeviceUninitialized = 201, c"invalid device context";
    MapBufferObjectFailed = 205, c"the memory could not be mapped";
    UnmapBufferObjectFailed = 206;
    ArrayIsMapped = 207;
    AlreadyMapped = 208;
    NoKernelImageForDevice = 209, c"no kernel image that this device can run";
    AlreadyAcquired = 210;
    NotMapped = 211;
    NotMappedAsArray = 212;
    NotMappedAsPointer = 213;
    ECCUncorrectable = 214;
    UnsupportedLimit = 215, c"limit not supported";
    DeviceAlreadyInUse = 216;
    PeerAccessUnsupported = 217;
    InvalidPtx = 218, c"the PTX could not be loaded";
    InvalidGraphicsContext = 219;
    NvlinkUncorrectable = 220;
    JitCompilerNotFound = 221;
    UnsupportedPtxVersion = 222;
    JitCompilationDisabled = 223;
    UnsupportedExecAffinity = 224;
    UnsupportedDevSideSync = 225;
    Contained = 226;
    InvalidSource = 300;
    FileNotFound = 301, c"file not found";
    SharedObjectSymbolNotFound = 302;
    SharedObjectInitFailed = 303, c"NVIDIA's runtime library could not be loaded";
    OperatingSystem = 304, c"a system call failed";
    InvalidResourceHandle = 400, c"invalid resource handle";
    IllegalState = 401, c"operation not allowed in this state";
    LossyQuery = 402;
    SymbolNotFound = 500, c"named symbol not found";
    NotReady = 600, c"device not ready";
    IllegalAddress = 700, c"an illegal memory access was encountered";
    LaunchOutOfResources = 701, c"too many resources requested for launch";
    LaunchTimeout = 702;
    LaunchIncompatibleTexturing = 703;
    PeerAccessAlreadyEnabled = 704;
    PeerAccessNotEnabled = 705;
    SetOnActiveProcess = 708;
    ContextIsDestroyed = 709, c"context is destroyed";
    Assert = 710, c"device-side assert triggered";
    TooManyPeers = 711;
    HostMemoryAlreadyRegistered = 712, c"host memory is already registered";
    HostMemoryNotRegistered = 713, c"host memory is not registered";
    HardwareStackError = 714, c"device stack overflow";
    IllegalInstruction = 715, c"illegal instruction";
    MisalignedAddress = 716, c"misaligned address";
    InvalidAddressSpace = 717, c"operation not supported on this address space";
    InvalidPc = 718, c"invalid program counter";
    LaunchFailure = 719, c"unspecified launch failure";
    CooperativeLaunchTooLarge = 720, c"too many blocks in cooperative launch";
    TensorMemoryLeak = 721;
    NotPermitted = 800, c"operation not permitted";
    NotSupported = 801, c"operation not supported";
    SystemNotReady = 802;
    SystemDriverMismatch = 803;
    CompatNotSupportedOnDevice = 804;
    MpsConnectionFailed = 805;
    MpsRpcFailure = 806;
    MpsServerNotReady = 807;
    MpsMaxClientsReached = 808;
    MpsMaxConnectionsReached = 809;
    MpsClientTerminated = 810;
    CdpNotSupported = 811;
    CdpVersionMismatch = 812;
    StreamCaptureUnsupported = 900, c"operation not permitted during stream capture";
    StreamCaptureInvalidated = 901, c"an earlier error invalidated the capture";
    StreamCaptureMerge = 902, c"operation would merge two captures";
    StreamCaptureUnmatched = 903, c"the capture began in another stream";
    StreamCaptureUnjoined = 904, c"a stream of the capture was not joined";
    StreamCaptureIsolation = 905, c"dependency on work outside the capture";
    StreamCaptureImplicit = 906, c"the legacy stream would depend on a capturing stream";
    CapturedEvent = 907, c"the event was last recorded in a capturing stream";
    StreamCaptureWrongThread = 908, c"the capture began on another thread";
    Timeout = 909;
    GraphExecUpdateFailure = 910, c"the executable graph cannot be updated to match";
    ExternalDevice = 911;
    InvalidClusterSize = 912, c"invalid cluster size";
    FunctionNotLoaded = 913;
    InvalidResourceType = 914;
    InvalidResourceConfiguration = 915;
    Unknown = 999, c"unknown error";
    ApiFailureBase = 10000;
}
