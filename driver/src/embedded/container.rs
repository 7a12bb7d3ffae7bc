//! How an object made with `-rdc` carries its device code until the device link.
//!
//! ```text
//! module  = "CLEAVEDC" version:u32 id:bytes count:u32 variant*
//! variant = architecture:u32 suffix:u32 bitcode:bytes
//! bytes   = length:u32 byte*
//! ```
//!
//! Numbers are little-endian, and a suffix of 0 is none. `ld -r` joins modules, with zeros between.
//! People keep objects and libraries, so every version that was released must stay readable.

use anyhow::{Context, Result, ensure};
use cleave_codegen::Architecture;

const MAGIC: &[u8] = b"CLEAVEDC";
const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub struct DeviceModule {
    pub id: String,
    pub variants: Vec<(Architecture, Vec<u8>)>,
}

impl DeviceModule {
    pub fn pack(&self) -> Vec<u8> {
        let number = |value: u32| value.to_le_bytes().to_vec();
        let bytes = |value: &[u8]| [&number(value.len() as u32), value].concat();
        let count = number(self.variants.len() as u32);
        let mut pieces = vec![MAGIC.to_vec(), number(VERSION), bytes(self.id.as_bytes()), count];
        for (architecture, bitcode) in &self.variants {
            let suffix = architecture.suffix.map_or(0, u32::from);
            pieces.extend([number(architecture.number), number(suffix), bytes(bitcode)]);
        }
        pieces.concat()
    }

    pub fn unpack_all(section: &[u8]) -> Result<Vec<Self>> {
        let mut reader = Reader(section);
        let mut modules = Vec::new();
        while let Some(padding) = reader.0.iter().position(|&byte| byte != 0) {
            reader.take(padding)?;
            modules.push(Self::unpack(&mut reader)?);
        }
        Ok(modules)
    }

    fn unpack(reader: &mut Reader) -> Result<Self> {
        ensure!(reader.take(MAGIC.len())? == MAGIC, "its device code is damaged");
        let version = reader.number()?;
        ensure!(version == VERSION, "a newer cleavecc compiled it (format {version})");
        let id = String::from_utf8_lossy(reader.bytes()?).into_owned();
        let mut variants = Vec::new();
        for _ in 0..reader.number()? {
            let number = reader.number()?;
            let suffix = char::from_u32(reader.number()?).filter(|&suffix| suffix != '\0');
            variants.push((Architecture { number, suffix }, reader.bytes()?.to_vec()));
        }
        Ok(Self { id, variants })
    }

    /// The bitcode to build `target` from: its own, or else the newest that it can run.
    pub fn variant_for(&self, target: Architecture) -> Option<&[u8]> {
        let usable = self.variants.iter().filter(|(architecture, _)| {
            *architecture == target
                || architecture.suffix.is_none() && architecture.number <= target.number
        });
        usable.max_by_key(|(architecture, _)| *architecture).map(|(_, bitcode)| &bitcode[..])
    }
}

struct Reader<'data>(&'data [u8]);

impl<'data> Reader<'data> {
    fn take(&mut self, count: usize) -> Result<&'data [u8]> {
        self.0.split_off(..count).context("its device code is cut short")
    }

    fn number(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.take(4)?.try_into()?))
    }

    fn bytes(&mut self) -> Result<&'data [u8]> {
        let length = self.number()?;
        self.take(length as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These bytes are in people's objects. Add a version; never change them.
    const VERSION_1: &[u8] = b"CLEAVEDC\x01\0\0\0\x02\0\0\0id\x01\0\0\0Z\0\0\0a\0\0\0\x02\0\0\0BC";

    fn module() -> DeviceModule {
        let architecture = Architecture { number: 90, suffix: Some('a') };
        DeviceModule { id: "id".into(), variants: vec![(architecture, b"BC".to_vec())] }
    }

    #[test]
    fn the_first_version_stays_readable() {
        assert_eq!(DeviceModule::unpack_all(VERSION_1).unwrap(), [module()]);
    }

    #[test]
    fn modules_that_a_linker_joined_come_apart() {
        let section = [module().pack(), vec![0; 5], module().pack()].concat();
        assert_eq!(DeviceModule::unpack_all(&section).unwrap(), [module(), module()]);
    }

    #[test]
    fn a_module_cut_anywhere_is_an_error() {
        for length in 1..VERSION_1.len() {
            assert!(DeviceModule::unpack_all(&VERSION_1[..length]).is_err(), "{length}");
        }
    }
}
