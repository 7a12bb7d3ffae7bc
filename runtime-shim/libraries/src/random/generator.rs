//! A generator: its settings, and the sequence that starts over whenever one of them changes.

use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use cleave_base::lock;

use super::borrowed::Borrowed;
use super::distribution::{Distribution, NOT_INITIALIZED, OUT_OF_RANGE};
use super::engines::{Mrg, Philox, Xorwow};
use super::sequence::{Interleaved, Sequence};
use super::sobol::{MOST_DIMENSIONS, Sobol};
use crate::call::{Failure, Name, Pointer, Result, require};
use crate::device::{self, Queue, Use};
use crate::table::Table;

const TYPE_ERROR: u32 = 103;
const LENGTH_NOT_MULTIPLE: u32 = 105;
const INITIALIZATION_FAILED: u32 = 203;

// `curandRngType_t`.
const XORWOW: u32 = 101;
const MRG32K3A: u32 = 121;
const MTGP32: u32 = 141;
const MT19937: u32 = 142;
const PHILOX: u32 = 161;
const SOBOL32: u32 = 201;
const SOBOL64: u32 = 203;
const SCRAMBLED_SOBOL64: u32 = 204;

// `curandOrdering_t`.
const BEST: u32 = 100;
const DEFAULT: u32 = 101;
const SEEDED: u32 = 102;
const LEGACY: u32 = 103;
const DYNAMIC: u32 = 104;
const QUASI: u32 = 201;

const SET_SEED: &CStr = c"curandSetPseudoRandomGeneratorSeed";
const SET_OFFSET: &CStr = c"curandSetGeneratorOffset";
const SET_ORDERING: &CStr = c"curandSetGeneratorOrdering";
const SET_DIMENSIONS: &CStr = c"curandSetQuasiRandomGeneratorDimensions";

#[derive(Clone, Copy, PartialEq, Eq)]
struct Settings {
    kind: u32,
    seed: u64,
    /// It moves on with each call, by the turns that the subsequences take.
    offset: u64,
    ordering: u32,
    dimensions: u32,
}

#[derive(Clone)]
enum Source {
    Own(Arc<Mutex<dyn Sequence>>),
    Borrowed(Arc<Borrowed>),
}

#[derive(Clone)]
struct Generator {
    settings: Settings,
    is_on_host: bool,
    stream: u64,
    source: Option<Source>,
}

static GENERATORS: Table<Generator> = Table::new(NOT_INITIALIZED);

impl Settings {
    fn is_quasi(&self) -> bool {
        self.kind >= SOBOL32
    }

    fn is_borrowed(&self) -> bool {
        self.ordering == SEEDED
            || !matches!(self.kind, XORWOW | MRG32K3A | PHILOX | SOBOL32 | SOBOL64)
    }

    /// The numbers of subsequences are those of the chapter on ordering in NVIDIA's guide.
    fn start(&self) -> Result<Source> {
        fn own(sequence: impl Sequence + 'static) -> Source {
            Source::Own(Arc::new(Mutex::new(sequence)))
        }
        let Self { kind, seed, offset, ordering, dimensions } = *self;
        if self.is_borrowed() {
            let borrowed = Borrowed::new(kind)?;
            borrowed.set(if self.is_quasi() {
                (SET_DIMENSIONS, dimensions.into())
            } else {
                (SET_SEED, seed)
            })?;
            borrowed.set((SET_ORDERING, ordering.into()))?;
            (offset != 0).then(|| borrowed.set((SET_OFFSET, offset))).transpose()?;
            return Ok(Source::Borrowed(Arc::new(borrowed)));
        }
        let subsequences = if kind == XORWOW || ordering == LEGACY { 4096 } else { 81920 };
        Ok(match kind {
            XORWOW => own(Interleaved::<Xorwow>::new(seed, subsequences, offset)),
            MRG32K3A => own(Interleaved::<Mrg>::new(seed, subsequences, offset)),
            PHILOX => own(Interleaved::<Philox>::new(seed, 65536, offset)),
            _ => own(Sobol::new(dimensions as usize, kind == SOBOL64, offset)),
        })
    }
}

pub fn create<const IS_ON_HOST: bool>(result: Pointer<u64>, kind: u32) -> Result {
    // Each family's first member is its default.
    let kind = if matches!(kind, 100 | 200) { kind + 1 } else { kind };
    require(
        matches!(kind, XORWOW | MRG32K3A | MTGP32 | MT19937 | PHILOX | SOBOL32..=SCRAMBLED_SOBOL64),
        TYPE_ERROR,
    )?;
    require(!result.is_null(), NOT_INITIALIZED)?;
    require(IS_ON_HOST || device::start().is_ok(), INITIALIZATION_FAILED)?;
    let settings = Settings {
        kind,
        seed: 0,
        offset: 0,
        ordering: if kind >= SOBOL32 { QUASI } else { DEFAULT },
        dimensions: 1,
    };
    result.set(GENERATORS.add(Generator {
        settings,
        is_on_host: IS_ON_HOST,
        stream: 0,
        source: None,
    }))
}

pub fn destroy(id: u64) -> Result {
    GENERATORS.remove(id)
}

pub fn set_stream(id: u64, stream: u64) -> Result {
    GENERATORS.with(id, |generator| {
        generator.stream = stream;
        Ok(())
    })
}

/// Our sequence starts over at the present offset. NVIDIA's own generator is told of the change.
fn change(
    id: u64,
    setter: (&'static CStr, u64),
    set: impl FnOnce(&mut Settings) -> Result,
) -> Result {
    GENERATORS.with(id, |generator| {
        let old = generator.settings;
        set(&mut generator.settings)?;
        match &generator.source {
            Some(Source::Borrowed(borrowed))
                if old.is_borrowed() == generator.settings.is_borrowed() =>
            {
                return borrowed.set(setter);
            }
            _ if generator.settings != old || setter.0 == SET_OFFSET => generator.source = None,
            _ => {}
        }
        Ok(())
    })
}

pub fn set_seed(id: u64, seed: u64) -> Result {
    change(id, (SET_SEED, seed), |it| require(!it.is_quasi(), TYPE_ERROR).map(|()| it.seed = seed))
}

pub fn set_offset(id: u64, offset: u64) -> Result {
    change(id, (SET_OFFSET, offset), |it| {
        require(!matches!(it.kind, MTGP32 | MT19937), TYPE_ERROR).map(|()| it.offset = offset)
    })
}

pub fn set_ordering(id: u64, ordering: u32) -> Result {
    let (kind, is_on_host) = GENERATORS.with(id, |it| Ok((it.settings.kind, it.is_on_host)))?;
    let is_valid = match ordering {
        BEST => kind < SOBOL32 && kind != MT19937,
        DEFAULT | LEGACY => kind < SOBOL32,
        SEEDED => kind == XORWOW,
        DYNAMIC => kind < SOBOL32 && kind != MT19937 && !is_on_host,
        _ => ordering == QUASI && kind >= SOBOL32,
    };
    // Only a GPU has an order of its own to choose.
    let ordering = if ordering == DYNAMIC { DEFAULT } else { ordering };
    change(id, (SET_ORDERING, ordering.into()), |it| {
        require(is_valid, OUT_OF_RANGE).map(|()| it.ordering = ordering)
    })
}

pub fn set_dimensions(id: u64, dimensions: u32) -> Result {
    change(id, (SET_DIMENSIONS, dimensions.into()), |it| {
        require(it.is_quasi(), TYPE_ERROR)?;
        require((1..=MOST_DIMENSIONS as u32).contains(&dimensions), OUT_OF_RANGE)?;
        it.dimensions = dimensions;
        Ok(())
    })
}

fn started(id: u64) -> Result<(Generator, Source)> {
    let generator = GENERATORS.with(id, |generator| Ok(generator.clone()))?;
    let source = generator.source.clone().map_or_else(|| generator.settings.start(), Ok)?;
    GENERATORS.with(id, |stored| Ok((generator, stored.source.insert(source).clone())))
}

pub fn prepare(id: u64) -> Result {
    started(id).map(drop)
}

/// Writes the numbers, given where the output really is.
type Fill = Box<dyn Fn(*mut u8) + Send + Sync>;

pub fn generate(
    Name(name): Name,
    id: u64,
    output: u64,
    count: usize,
    distribution: Distribution,
) -> Result {
    let (Generator { settings, is_on_host, stream, .. }, source) = started(id)?;
    let is_long = settings.kind >= SOBOL64;
    let multiple = match distribution {
        Distribution::Bits if is_long => return Err(Failure::Status(TYPE_ERROR)),
        Distribution::LongBits if !is_long => return Err(Failure::Status(TYPE_ERROR)),
        Distribution::Normal { .. } if matches!(settings.kind, XORWOW | MRG32K3A) => 2,
        _ => settings.dimensions as usize,
    };
    require(count.is_multiple_of(multiple), LENGTH_NOT_MULTIPLE)?;
    if count == 0 {
        return Ok(());
    }
    let turns = (count / multiple) as u64;
    GENERATORS.with(id, |it| {
        it.settings.offset = it.settings.offset.wrapping_add(turns);
        Ok(())
    })?;
    let size = distribution.size();
    let (fill, waits): (Fill, _) = match source {
        Source::Own(sequence) => {
            let fill = move |start: *mut u8| {
                // SAFETY: the output has room for `count` numbers.
                let mut put = |index, bits: u64| unsafe {
                    start.add(index * size).copy_from(bits.to_le_bytes().as_ptr(), size)
                };
                lock(&sequence).generate(distribution, count, &mut put);
            };
            (Box::new(fill), false)
        }
        // A graph would repeat these numbers, so the call cannot be captured.
        Source::Borrowed(generator) => {
            let numbers = generator.generate(name, count, distribution)?;
            // SAFETY: likewise.
            (
                Box::new(move |start: *mut u8| unsafe {
                    start.copy_from(numbers.as_ptr(), numbers.len())
                }),
                true,
            )
        }
    };
    if is_on_host {
        return require(output != 0, OUT_OF_RANGE).map(|()| fill(output as *mut u8));
    }
    let extent = [output, output.saturating_add((count as u64).saturating_mul(size as u64))];
    Queue { name, stream, waits }.run(move |turn| {
        turn.locate(c"the output", Use::Write, extent, || vec![extent])
            .map(|start| fill(start as *mut u8))
    })
}
