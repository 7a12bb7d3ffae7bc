//! Runs the tables in `instructions/`: what each PTX instruction gives for its edge values.
//!
//! Lines at the margin are PTX, in the notation of [`support::form`].
//!
//! The indented lines under them hold rows, `inputs -> outputs`, with `|` between rows and `#` before
//! a comment. The outputs of all spellings follow one another. A value in hexadecimal is raw bits,
//! and the output `nan` is any NaN. `32 * row` stands for 32 such rows.
//!
//! The rows run side by side in a warp's lanes, and again one by one with constants as inputs,
//! unless the PTX has a `.sync` and so needs them all.

mod support;

use cleave_vm::FaultKind;
use cleave_vm::memory::Kind::Device;
use cleave_vm::texture::{Format, Image, Object, Sampler, Scalar, Texture};
use support::Rig;
use support::form::{Kind, Template, scratch_memory, spellings};

/// The words of a row's memory: 16 for `cell`, then two for each operand.
const ROW_WORDS: usize = 128;
const CELL_WORDS: usize = 16;

impl Kind {
    fn parse(&self, text: &str) -> u64 {
        let bits = match (text.strip_prefix("0x"), self.encode) {
            (Some(digits), _) => u64::from_str_radix(&digits.replace('_', ""), 16).ok(),
            (None, Some(encode)) => text.parse().ok().map(encode),
            (None, None) => text.parse::<i128>().ok().map(|value| value as u64 & self.mask()),
        };
        bits.filter(|&bits| bits <= self.mask())
            .unwrap_or_else(|| panic!("`{text}` is no {}", self.name))
    }

    fn accepts(&self, expected: &str, bits: u64) -> bool {
        match self.encode {
            Some(encode) if expected == "nan" => bits & (self.mask() >> 1) > encode(f64::INFINITY),
            _ => bits == self.parse(expected),
        }
    }
}

impl Template<'_> {
    /// Runs a thread for each row of operands, and returns what they are afterwards.
    fn run(&self, rows: &[Vec<u64>], constants: Option<&[u64]>) -> Vec<Vec<u64>> {
        let mut memory = vec![0; rows.len() * ROW_WORDS];
        for (words, row) in memory.chunks_mut(ROW_WORDS).zip(rows) {
            for (pair, &bits) in words[CELL_WORDS..].chunks_mut(2).zip(row) {
                pair.copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
            }
        }
        let address = |index| format!("[cell+{}]", 4 * CELL_WORDS + 8 * index);
        let body = scratch_memory(4 * ROW_WORDS) + &self.ptx(address, constants);
        let mut rig = rig_with_images(&body);
        // A compilation for every row would take too long.
        rig.jit.take_if(|_| constants.is_some());
        let memory = rig.launch(1, [rows.len() as u32, 1], &memory);
        let join = |pair: &[u32]| u64::from(pair[0]) | u64::from(pair[1]) << 32;
        let operands = |words: &[u32]| words[CELL_WORDS..].chunks(2).map(join).collect();
        memory.unwrap_or_else(|fault| panic!("{fault}")).chunks(ROW_WORDS).map(operands).collect()
    }
}

/// Has the texture and the surface that `texture.txt` describes.
fn rig_with_images(body: &str) -> Rig {
    let rig = Rig::new("", body);
    let image = |level: u32| {
        let (side, planes) = (4 >> level, 12);
        let texel =
            |at| 10000 * level + 100 * (at / side / side) + 10 * (at / side % side) + at % side;
        let texels: Vec<[u16; 2]> =
            (0..side * side * planes).map(|at| [texel(at) as u16, 7]).collect();
        let address = rig.resources.memory.allocate(4 * texels.len() as u64, Device).unwrap();
        let bytes = texels.iter().flatten().flat_map(|channel| channel.to_le_bytes());
        assert!(rig.resources.memory.store(address, &Vec::from_iter(bytes)));
        let format = Format { scalar: Scalar::Unsigned, channel_bytes: 2, channels: 2 };
        Image { address, format, extent: [side, side, planes], pitch: 4 * u64::from(side) }
    };
    let sampler =
        Sampler { normalized_coordinates: true, level_range: [0.0, 1.0], ..Sampler::default() };
    let texture = Texture::new(&rig.resources.memory, vec![image(0), image(1)], sampler).unwrap();
    rig.resources.textures.insert(1, Object::Texture(texture.into()));
    rig.resources.textures.insert(2, Object::Surface(image(0)));
    rig
}

/// Returns a line for each wrong result.
fn check(ptx: &str, rows: &[&str]) -> Vec<String> {
    let sides = |row: &&str| {
        let (inputs, outputs) =
            row.split_once("->").unwrap_or_else(|| panic!("no `->` in `{row}`"));
        [inputs, outputs].map(|side| side.split_whitespace().map(String::from).collect::<Vec<_>>())
    };
    let rows: Vec<[Vec<String>; 2]> = rows.iter().map(sides).collect();
    assert!(!rows.is_empty(), "`{ptx}` has no rows");
    let (mut failures, mut checked) = (Vec::new(), 0);
    for spelling in spellings(ptx) {
        let template = Template::new(&spelling);
        let operands = |[inputs, _]: &[Vec<String>; 2]| {
            assert_eq!(inputs.len(), template.indices(false).count(), "the inputs of `{ptx}`");
            let mut operands = vec![0; template.slots.len()];
            for (index, input) in template.indices(false).zip(inputs) {
                operands[index] = template.slots[index].kind.parse(input);
            }
            operands
        };
        let operands: Vec<Vec<u64>> = rows.iter().map(operands).collect();
        let in_lanes = template.run(&operands, None);
        for (([inputs, outputs], row), in_lane) in rows.iter().zip(operands).zip(in_lanes) {
            let as_constants = match ptx.contains(".sync") {
                true => in_lane.clone(),
                false => template.run(std::slice::from_ref(&row), Some(&row)).remove(0),
            };
            for (index, expected) in template.indices(true).zip(outputs.iter().skip(checked)) {
                let results = [in_lane[index], as_constants[index]];
                if !results.iter().all(|&bits| template.slots[index].kind.accepts(expected, bits)) {
                    failures
                        .push(format!("{spelling} of {inputs:?}: {results:x?}, not {expected}"));
                }
            }
        }
        checked += template.indices(true).count();
    }
    assert!(rows.iter().all(|[_, outputs]| outputs.len() == checked), "the outputs of `{ptx}`");
    failures
}

fn repeated(row: &str) -> Vec<&str> {
    let (count, row) = row.split_once('*').unwrap_or(("1", row));
    vec![row; count.trim().parse().expect("a count of rows")]
}

fn check_table(table: &str) {
    let mut entries: Vec<(String, Vec<&str>)> = Vec::new();
    for line in
        table.lines().map(|line| line.split_once('#').map_or(line, |(code, _)| code).trim_end())
    {
        match entries.last_mut() {
            _ if line.is_empty() => {}
            Some((_, rows)) if line.starts_with(' ') => {
                rows.extend(line.split('|').flat_map(repeated))
            }
            Some((ptx, rows)) if rows.is_empty() => *ptx += &format!(" {line}"),
            _ => entries.push((line.into(), Vec::new())),
        }
    }
    let failures: Vec<String> = entries.iter().flat_map(|(ptx, rows)| check(ptx, rows)).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

macro_rules! tables {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check_table(include_str!(concat!("instructions/", stringify!($name), ".txt")));
        }
    )*};
}

tables!(
    integer,
    bits,
    video,
    float,
    half_precision,
    comparison,
    conversion,
    memory,
    control,
    warp,
    texture,
    hopper
);

#[test]
fn a_bad_handle_and_an_access_outside_a_surface_are_faults() {
    for (handle, x, kind) in
        [(1, 0, FaultKind::InvalidHandle(1)), (2, 16, FaultKind::OutsideSurface)]
    {
        let body = format!("mov.b64 %d1, {handle}; suld.b.1d.b32.trap {{%r0}}, [%d1, {{{x}}}];");
        assert_eq!(rig_with_images(&body).launch(1, [1, 1], &[0]).unwrap_err().kind, kind);
    }
}
