//! The operands that every form is given: edge values, then seeded ones.

use xxhash_rust::xxh3::xxh3_64;

use crate::support::form::Kind;

pub const ROWS: usize = 2048;
const EDGES: usize = 32;
/// With more inputs than this, as in a matrix product, edge values would make every result NaN.
const FEW: usize = 6;

/// Input `index` of `count`, in each row. The first rows pair every edge value with every other.
pub fn column(kind: &Kind, index: usize, count: usize) -> Vec<u64> {
    let (bits, fraction) = match kind.name {
        "half" | "halves" => (16, Some(10)),
        "bf" | "bfs" => (16, Some(7)),
        "f" | "tf" => (32, Some(23)),
        "d" => (64, Some(52)),
        _ => (kind.bits, None),
    };
    let edges =
        fraction.map_or_else(|| integer_edges(bits), |fraction| float_edges(bits, fraction));
    let element = |row: usize, part: u32| {
        let draw = |n: u8| xxh3_64(&[row as u8, (row >> 8) as u8, index as u8, part as u8, n]);
        let is_edge = match count {
            1 => row < EDGES,
            ..=FEW => row < EDGES * EDGES,
            _ => row < ROWS / 4 && draw(2) % 64 == 0,
        };
        // A whole warp has one style, since some instructions combine its lanes.
        let (style, raw, choice) = (row / 32 % 4, draw(0), draw(1));
        match (index, fraction) {
            _ if bits == 1 => raw,
            (0 | 1, _) if is_edge && part == 0 && count <= FEW => {
                edges[row / EDGES.pow(index as u32) % EDGES]
            }
            _ if is_edge => edges[choice as usize % EDGES],
            (_, Some(fraction)) => seeded_float(bits, fraction, style, raw, choice),
            (_, None) => seeded_integer(bits, style, raw, choice),
        }
    };
    let mask = u64::MAX >> (64 - bits);
    let packed = |row| {
        (0..kind.bits / bits).map(|part| (element(row, part) & mask) << (part * bits)).sum::<u64>()
    };
    (0..ROWS).map(packed).collect()
}

fn integer_edges(bits: u32) -> [u64; EDGES] {
    let (top, half) = (1i64 << (bits - 1), 1i64 << (bits / 2));
    let pattern = 0x80ff_7f00_7f80_ff01_u64 as i64;
    #[rustfmt::skip]
    let edges = [
        0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0x7f_ffff, 0x80_0000,
        half / 2 - 1, half / 2, half - 1, half, top.wrapping_sub(1), top, top + 1, -1, -2, -32, -129,
        pattern,
    ];
    edges.map(|edge| edge as u64)
}

fn float_edges(bits: u32, fraction: u32) -> [u64; EDGES] {
    let (sign, normal) = (1u64 << (bits - 1), 1u64 << fraction);
    let infinity = sign - normal;
    let (one, greatest, quiet) = ((infinity / 2) & infinity, infinity - 1, infinity + normal / 2);
    let power = |exponent: i64| one.wrapping_add_signed(exponent << fraction).min(greatest - 1);
    #[rustfmt::skip]
    let edges = [
        0, sign, 1, sign + 1, normal - 1, sign + normal - 1, normal, sign + normal, normal + 1,
        one, sign + one, one - 1, one + 1, sign + one + 1, power(-1), sign + power(-1),
        one + normal / 2, power(1), power(1) + normal / 4, power(-1 - i64::from(fraction)),
        power(16) - 1, power(31), sign + power(31), power(64), greatest, sign + greatest,
        infinity, sign + infinity, quiet, sign + quiet + 5, infinity + 3, u64::MAX,
    ];
    edges
}

fn seeded_integer(bits: u32, style: usize, raw: u64, choice: u64) -> u64 {
    match style {
        0 => raw,
        1 => (raw as i64 >> (64 - bits) >> (choice % u64::from(bits))) as u64,
        2 => raw % 40,
        _ => u64::from_le_bytes(
            raw.to_le_bytes()
                .map(|byte| [0, 1, 0x7f, 0x80, 0x81, 0xff, 0x38, 9][byte as usize % 8]),
        ),
    }
}

/// Any bits; near 1; with few digits, which gives ties; or near the subnormals or their root.
fn seeded_float(bits: u32, fraction: u32, style: usize, raw: u64, choice: u64) -> u64 {
    let bias = (1 << (bits - fraction - 2)) - 1;
    let around = |centre: u64, reach: u64| centre - reach + choice % (2 * reach + 1);
    let (exponent, dropped) = match style {
        0 => return raw,
        1 => (around(bias, 3), 0),
        2 => (around(bias, bias.min(34)), (choice >> 32) % u64::from(fraction)),
        _ => (around(if choice >> 63 == 0 { 2 } else { bias / 2 }, 2), 0),
    };
    let digits = (raw % (1 << fraction)) >> dropped << dropped;
    raw & (1 << (bits - 1)) | exponent << fraction | digits
}
