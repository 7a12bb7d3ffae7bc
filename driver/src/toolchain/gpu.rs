//! The GPUs of this machine, as NVIDIA's driver reports them.

use std::process::Command;

pub struct Gpu {
    /// `sm_90`, for example.
    pub architecture: String,
    pub driver: String,
    pub name: String,
}

pub fn installed() -> Vec<Gpu> {
    let query = ["--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader"];
    match Command::new("nvidia-smi").args(query).output() {
        Ok(output) if output.status.success() => {
            String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect()
        }
        _ => Vec::new(),
    }
}

fn parse(line: &str) -> Option<Gpu> {
    let mut fields = line.splitn(3, ',').map(str::trim);
    Some(Gpu {
        architecture: format!("sm_{}", fields.next()?.replace('.', "")),
        driver: fields.next()?.into(),
        name: fields.next()?.into(),
    })
}
