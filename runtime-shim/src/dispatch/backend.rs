//! The choice between NVIDIA's runtime and the CPU device, made once, by `CLEAVE_DEVICE`.
//! The checker needs the CPU device, and overrides that.

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use super::nvidia::Library;
use super::{Code, Entry, Service};
use crate::abi::Error;
use crate::say;

pub enum Backend {
    Nvidia(Library),
    Cpu,
    /// Every call fails with this error. The reason has been printed.
    Unavailable(Error),
}

impl Backend {
    pub fn get() -> &'static Self {
        static CHOSEN: OnceLock<Backend> = OnceLock::new();
        CHOSEN.get_or_init(Self::choose)
    }

    fn choose() -> Self {
        if crate::cpu::is_checking() {
            return Self::Cpu;
        }
        match &*env::var_os("CLEAVE_DEVICE").unwrap_or_default().to_string_lossy() {
            "cpu" => Self::Cpu,
            "gpu" => Library::load().map(Self::Nvidia).unwrap_or_else(|reason| {
                say(format_args!("CLEAVE_DEVICE is gpu, but {reason}"));
                Self::Unavailable(Error::SharedObjectInitFailed)
            }),
            "auto" | "" => working_gpu().map(Self::Nvidia).unwrap_or_else(|reason| {
                say(format_args!(
                    "{reason}; running on the CPU device (CLEAVE_DEVICE=cpu hides this notice)"
                ));
                Self::Cpu
            }),
            other => {
                say(format_args!("CLEAVE_DEVICE is '{other}'; it must be auto, gpu or cpu"));
                Self::Unavailable(Error::InitializationError)
            }
        }
    }

    pub fn code(&self, entry: &Entry) -> Option<Code> {
        match (self, entry.service) {
            (_, Service::Renamed(successor)) => self.code(successor),
            (Self::Nvidia(library), _) => library.function(entry.name()),
            (_, Service::Pure(code))
            | (Self::Cpu, Service::Cpu(code) | Service::Deferred(_, code)) => Some(code()),
            _ => None,
        }
    }
}

/// NVIDIA's library if it can run kernels here, or else why not.
fn working_gpu() -> Result<Library, String> {
    let (reason, driver_sees_gpu) = match Library::load() {
        Ok(library) => match library.probe() {
            Ok(()) => return Ok(library),
            Err(failure) => (failure.message, failure.gpu_present),
        },
        Err(reason) => (reason, false),
    };
    if driver_sees_gpu || gpu_is_installed() {
        Err(format!("the NVIDIA GPU cannot be used: {reason}"))
    } else {
        Err("no NVIDIA GPU found".into())
    }
}

fn gpu_is_installed() -> bool {
    const NVIDIA: &str = "0x10de";
    const DISPLAY_CONTROLLER: &str = "0x03";
    let starts =
        |file: &Path, prefix| fs::read_to_string(file).is_ok_and(|text| text.starts_with(prefix));
    let mut devices = fs::read_dir("/sys/bus/pci/devices")
        .into_iter()
        .flatten()
        .flatten()
        .map(|device| device.path());
    Path::new("/dev/nvidiactl").exists()
        || devices.any(|device| {
            starts(&device.join("vendor"), NVIDIA)
                && starts(&device.join("class"), DISPLAY_CONTROLLER)
        })
}
