//! The registers that ptxas gave each kernel, from the cubin beside the PTX.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolIndex};

/// An attribute in `.nv.info` starts with its format, its name, and 16 bits that in this format are
/// the length of what follows.
const SIZED: u8 = 4;
const REGISTER_COUNT: u8 = 0x2f;

pub fn by_kernel(cubin: &[u8]) -> Option<HashMap<String, u32>> {
    let file = ElfFile64::<Endianness>::parse(cubin).ok()?;
    let (mut rest, mut counts) = (file.section_by_name(".nv.info")?.data().ok()?, HashMap::new());
    while let Some((&[format, name, low, high], after)) = rest.split_first_chunk() {
        let length = if format == SIZED { u16::from_le_bytes([low, high]) } else { 0 };
        let value;
        (value, rest) = after.split_at_checked(length.into())?;
        if let (REGISTER_COUNT, &[symbol, count]) = (name, value.as_chunks().0) {
            let symbol =
                file.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?;
            counts.insert(symbol.name().ok()?.into(), u32::from_le_bytes(count));
        }
    }
    Some(counts)
}
