//! NVIDIA's host libraries, which a toolkit made from wheels has only on request.

use super::Toolkit;
use cleave_base::folders;

/// The name of each one's extra in NVIDIA's `cuda-toolkit` package, and how its headers' names start.
/// The first of those is a whole name.
const LIBRARIES: [(&str, &[&str]); 10] = [
    ("cublas", &["cublas_v2.h", "cublas", "nvblas"]),
    ("cufft", &["cufft.h", "cufft"]),
    ("cufile", &["cufile.h"]),
    ("cupti", &["cupti.h", "cupti"]),
    ("cusolver", &["cusolverDn.h", "cusolver"]),
    ("cusparse", &["cusparse.h", "cusparse"]),
    ("npp", &["npp.h", "npp"]),
    ("nvml", &["nvml.h"]),
    ("nvrtc", &["nvrtc.h"]),
    ("nvtx", &["nvtx3/nvToolsExt.h", "nvtx3/"]),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    LIBRARIES.iter().map(|library| library.0)
}

pub fn missing(toolkit: &Toolkit) -> Vec<&'static str> {
    let include = toolkit.root.join("include");
    let lacks = |library: &&(_, &[&str])| !include.join(library.1[0]).exists();
    LIBRARIES.iter().filter(lacks).map(|library| library.0).collect()
}

/// What to do if a compiler's messages are about a missing header of one of them.
pub fn advice(messages: &str, toolkit: &Toolkit) -> Option<String> {
    let rest = messages.split_once("fatal error: ")?.1.trim_start_matches('\'');
    let header = rest.split(['\'', ':']).next()?;
    let owns = |library: &&(_, &[&str])| library.1.iter().any(|start| header.starts_with(start));
    let name = LIBRARIES.iter().find(owns)?.0;
    missing(toolkit).contains(&name).then(|| {
        format!("{header} belongs to a library that the toolkit lacks\n{}", remedy(name, toolkit))
    })
}

pub fn remedy(name: &str, toolkit: &Toolkit) -> String {
    let command = format!("Run `cleavecc --install-library {name}`");
    match folders::installed_toolkit() {
        Some(own) if own == toolkit.original().root => format!("{command}."),
        _ if toolkit.original().root.ends_with(cleave_base::cuda13::ROOT_IN_WHEELS) => {
            format!("Run `pip install 'cuda-toolkit[{name}]'` where pip installed the toolkit.")
        }
        _ => format!(
            "Add it to {} as that was installed. Or {}, and use the toolkit that this makes.",
            toolkit.original().root.display(),
            command.replace("Run", "run")
        ),
    }
}
