//! The choice between NVIDIA's runtime and the CPU device, made once, by `CLEAVE_DEVICE`.

use std::cell::Cell;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use super::entry::{Entry, Implementation};
use super::nvidia::{self, Library};
use super::search::Opened;
use crate::abi::{Code, ErrorCode};
use crate::say;

pub enum Backend {
    Nvidia(Library),
    Cpu,
    /// Every call fails with this error. The reason has been printed.
    Unavailable(ErrorCode),
}

enum Request {
    Cpu,
    Gpu,
    Either,
    Unknown(String),
}

impl Request {
    fn read() -> Self {
        match &*env::var_os("CLEAVE_DEVICE").unwrap_or_default().to_string_lossy() {
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            "auto" | "" if crate::cpu::tool_variable().is_some() => Self::Cpu,
            "auto" | "" => Self::Either,
            other => Self::Unknown(other.into()),
        }
    }
}

thread_local! {
    /// While this thread makes the choice, NVIDIA's runtime may call a driver that is ours.
    pub static IS_CHOOSING: Cell<bool> = const { Cell::new(false) };
}

/// NVIDIA's driver, if its calls are to go there. That needs neither NVIDIA's runtime nor, where a
/// card is plain to see, a start of the driver.
pub fn chosen_driver() -> Option<Opened> {
    match Request::read() {
        Request::Gpu => nvidia::driver(),
        Request::Either => nvidia::driver()
            .filter(|_| (!gpus_are_hidden() && gpu_is_installed()) || nvidia::driver_sees_gpu()),
        Request::Cpu | Request::Unknown(_) => None,
    }
}

impl Backend {
    pub fn get() -> &'static Self {
        static CHOSEN: OnceLock<Backend> = OnceLock::new();
        CHOSEN.get().unwrap_or_else(|| {
            // Outside the cell's lock, for which a thread that holds the loader's may wait.
            let mut notices = Vec::new();
            IS_CHOOSING.set(true);
            let chosen = Self::choose(&mut notices);
            IS_CHOOSING.set(false);
            if let Self::Cpu = chosen {
                cleave_base::guest::prepare_for_threads();
            }
            CHOSEN.get_or_init(|| {
                notices.into_iter().for_each(say);
                chosen
            })
        })
    }

    fn choose(notices: &mut Vec<String>) -> Self {
        match Request::read() {
            Request::Cpu => Self::Cpu,
            Request::Gpu => {
                if let Some(name) = crate::cpu::tool_variable() {
                    notices.push(format!("CLEAVE_DEVICE is gpu, so {name} has no effect"));
                }
                Library::load().map(Self::Nvidia).unwrap_or_else(|reason| {
                    notices.push(format!("CLEAVE_DEVICE is gpu, but {reason}"));
                    Self::Unavailable(ErrorCode::SharedObjectInitFailed)
                })
            }
            Request::Either => Self::gpu_if_installed(notices),
            Request::Unknown(word) => {
                notices.push(format!("CLEAVE_DEVICE is '{word}'; it must be auto, gpu or cpu"));
                Self::Unavailable(ErrorCode::InitializationError)
            }
        }
    }

    /// A card that cannot be used is a fault of the machine, which the CPU device would hide.
    fn gpu_if_installed(notices: &mut Vec<String>) -> Self {
        let (backend, reason, driver_sees_gpu) = match Library::load() {
            Ok(library) => match library.probe() {
                Ok(()) => return Self::Nvidia(library),
                Err(failure) => (Self::Nvidia(library), failure.message, failure.gpu_present),
            },
            Err(reason) => (
                Self::Unavailable(ErrorCode::SharedObjectInitFailed),
                reason,
                nvidia::driver_sees_gpu(),
            ),
        };
        if driver_sees_gpu || (!gpus_are_hidden() && gpu_is_installed()) {
            notices.push(format!(
                "the NVIDIA GPU cannot be used: {reason}; CLEAVE_DEVICE=cpu runs without it"
            ));
            return backend;
        }
        notices.push(
            "no NVIDIA GPU found; running on the CPU device (CLEAVE_DEVICE=cpu hides this notice)"
                .into(),
        );
        Self::Cpu
    }

    /// Loads NVIDIA's library if it may be chosen later. That does not start the driver.
    pub fn prepare() {
        if matches!(Request::read(), Request::Gpu | Request::Either) {
            Library::preload();
        }
    }

    pub fn code(&self, entry: &Entry) -> Option<Code> {
        match (self, entry.implementation) {
            (_, Implementation::Renamed(successor)) => self.code(successor),
            (Self::Nvidia(library), _) => library.function(entry.name()),
            (_, Implementation::Pure(code))
            | (Self::Cpu, Implementation::Cpu(code) | Implementation::Deferred(_, code)) => {
                Some(crate::cpu::named(entry.name().to_str().unwrap_or_default(), code()))
            }
            _ => None,
        }
    }
}

/// An empty list or `-1` is the usual way to ask for a run without a GPU.
fn gpus_are_hidden() -> bool {
    env::var_os("CUDA_VISIBLE_DEVICES").is_some_and(|list| list.is_empty() || list == "-1")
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
