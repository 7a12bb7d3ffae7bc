//! `--list-embedded`: the device images in a file, and the kernels in each.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cleave_codegen::diagnostic::readable;
use object::{Object, ObjectSymbol, SymbolFlags};

use super::{NVCC_RELOCATABLE_SECTION, device_modules, for_each_member, sections};
use cleave_base::fatbin::{self, Image, Kind};

/// The bit of an ELF symbol's `st_other` that marks a kernel in a cubin.
const KERNEL_SYMBOL: u8 = 0x10;

pub fn list(path: &Path) -> Result<String> {
    let mut listing = String::new();
    for_each_member(path, |name, data| {
        let lines = describe(data)?;
        if !lines.is_empty() {
            listing += &format!("{name}:\n{}\n", lines.join("\n"));
        }
        Ok(())
    })?;
    ensure!(!listing.is_empty(), "{} holds no device code", path.display());
    Ok(listing)
}

/// The lines of the listing for one object, executable or fatbin.
pub fn describe(data: &[u8]) -> Result<Vec<String>> {
    if data.starts_with(&fatbin::MAGIC) {
        return describe_fatbins(&[data]);
    }
    let file = object::File::parse(data).ok().context("not an object, executable or fatbin")?;
    let fatbins = [sections(&file, ".nv_fatbin")?, sections(&file, NVCC_RELOCATABLE_SECTION)?];
    let mut lines = describe_fatbins(&fatbins.concat())?;
    for module in device_modules(&file)? {
        lines.push(format!("  relocatable module {}", module.id));
        for (architecture, bitcode) in &module.variants {
            lines.push(format!("    bitcode {architecture}, {} bytes", bitcode.len()));
        }
    }
    Ok(lines)
}

fn describe_fatbins(sections: &[&[u8]]) -> Result<Vec<String>> {
    let mut fatbins = Vec::new();
    for section in sections {
        fatbins.extend(fatbin::read_all(section).context("its device code cannot be read")?);
    }
    let mut lines = Vec::new();
    for (number, images) in (1..).zip(fatbins) {
        lines.push(format!("  fatbin {number}"));
        for image in images {
            let kind = match image.kind {
                Kind::Ptx => "ptx compute",
                Kind::Cubin => "cubin sm",
                Kind::Other => "other sm",
            };
            let packing = if image.compressed { ", compressed" } else { "" };
            lines.push(format!(
                "    {kind}_{}{}, {} bytes{packing}",
                image.architecture,
                image.suffix,
                image.contents.len()
            ));
            lines.extend(
                kernels(&image).iter().map(|name| format!("      kernel {}", readable(name))),
            );
        }
    }
    Ok(lines)
}

fn kernels(image: &Image) -> Vec<String> {
    let mut names: Vec<_> = match image.kind {
        Kind::Ptx if !image.compressed => {
            let text = String::from_utf8_lossy(image.contents);
            let code = text.lines().filter_map(|line| line.split("//").next());
            code.filter_map(|line| line.split_once(".entry ")?.1.split('(').next())
                .map(|name| name.trim().to_owned())
                .collect()
        }
        Kind::Cubin if !image.compressed => {
            let cubin = object::File::parse(image.contents).ok();
            let is_kernel = |symbol: &object::Symbol<'_, '_>| matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other & KERNEL_SYMBOL != 0);
            let symbols = cubin.iter().flat_map(|cubin| cubin.symbols()).filter(is_kernel);
            symbols.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect()
        }
        _ => Vec::new(),
    };
    names.sort();
    names
}
