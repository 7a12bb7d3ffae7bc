//! Marsaglia's XORWOW, L'Ecuyer's MRG32k3a and Philox 4x32-10, seeded and split as cuRAND does.

use std::array;

use super::distribution::{box_muller, uniform, uniform_of_53};

/// One of the subsequences that take turns to fill an array.
pub trait Engine: Clone + Send + 'static {
    /// The numbers of 32 bits that a turn takes, where that is fixed.
    const GROUP: Option<usize> = None;

    /// The first `count` subsequences, each after `turns` turns.
    fn split(seed: u64, count: usize, turns: u64) -> Vec<Self>;
    fn bits(&mut self) -> u32;

    fn single(&mut self) -> f32 {
        uniform(self.bits())
    }

    fn double(&mut self) -> f64 {
        uniform_of_53(u64::from(self.bits()) ^ u64::from(self.bits()) << 21)
    }

    fn normals(&mut self, is_double: bool) -> [f64; 2] {
        use std::f32::consts::TAU;
        const STEP: f32 = TAU / (1u64 << 32) as f32;
        match is_double {
            true => box_muller(self.double(), self.double() * std::f64::consts::TAU),
            false => {
                box_muller(self.single().into(), (self.bits() as f32 * STEP + STEP / 2.0).into())
            }
        }
    }
}

/// `base` applied `count` times, where `join` applies one after another.
fn power<T: Clone>(mut base: T, mut count: u128, identity: T, join: impl Fn(&T, &T) -> T) -> T {
    let mut result = identity;
    while count > 0 {
        if count & 1 == 1 {
            result = join(&result, &base);
        }
        (base, count) = (join(&base, &base), count >> 1);
    }
    result
}

#[derive(Clone)]
pub struct Xorwow {
    words: [u32; 5],
    counter: u32,
}

/// Where each of the 160 bits of the state goes.
type BitMatrix = Vec<[u32; 5]>;

impl Xorwow {
    const INCREMENT: u32 = 362437;

    fn shift([first, a, b, c, last]: [u32; 5]) -> [u32; 5] {
        let mixed = first ^ first >> 2;
        [a, b, c, last, last ^ last << 4 ^ mixed ^ mixed << 1]
    }

    fn apply(matrix: &BitMatrix, words: [u32; 5]) -> [u32; 5] {
        let chosen =
            matrix.iter().zip(0..).filter(|&(_, bit)| words[bit / 32] >> (bit % 32) & 1 == 1);
        chosen.fold([0; 5], |sum, (image, _)| array::from_fn(|at| sum[at] ^ image[at]))
    }

    fn jump(steps: u128) -> BitMatrix {
        let identity = Vec::from_iter(
            (0..160).map(|bit| array::from_fn(|at| u32::from(at == bit / 32) << (bit % 32))),
        );
        let once = identity.iter().copied().map(Self::shift).collect();
        power(once, steps, identity, |a, b| a.iter().map(|&image| Self::apply(b, image)).collect())
    }
}

impl Engine for Xorwow {
    fn split(seed: u64, count: usize, turns: u64) -> Vec<Self> {
        let low = (seed as u32 ^ 0xaad2_6b49).wrapping_mul(1_099_087_573);
        let high = ((seed >> 32) as u32 ^ 0xf7dc_efdd).wrapping_mul(2_591_861_531);
        let words = [
            low.wrapping_add(123_456_789),
            low ^ 362_436_069,
            high.wrapping_add(521_288_629),
            high ^ 88_675_123,
            low.wrapping_add(5_783_321),
        ];
        let counter = [low, high, Self::INCREMENT.wrapping_mul(turns as u32)]
            .into_iter()
            .fold(6_615_241, u32::wrapping_add);
        let (first, next) = (Self::apply(&Self::jump(turns.into()), words), Self::jump(1 << 67));
        let all = std::iter::successors(Some(first), |&words| Some(Self::apply(&next, words)));
        all.take(count).map(|words| Self { words, counter }).collect()
    }

    fn bits(&mut self) -> u32 {
        (self.words, self.counter) =
            (Self::shift(self.words), self.counter.wrapping_add(Self::INCREMENT));
        self.words[4].wrapping_add(self.counter)
    }
}

/// The last three values of each of its two recurrences.
#[derive(Clone)]
pub struct Mrg([[u64; 3]; 2]);

impl Mrg {
    const MODULI: [u64; 2] = [4_294_967_087, 4_294_944_443];
    const FACTORS: [[u64; 3]; 2] =
        [[Self::MODULI[0] - 810_728, 1_403_580, 0], [Self::MODULI[1] - 1_370_589, 0, 527_612]];

    #[inline]
    fn dot(a: [u64; 3], b: [u64; 3], half: usize) -> u64 {
        (0..3).map(|at| a[at] * b[at] % Self::MODULI[half]).sum::<u64>() % Self::MODULI[half]
    }

    fn jump(steps: u128) -> impl Fn(&Self) -> Self {
        let matrices = [0, 1].map(|half| {
            let join = |a: &[[u64; 3]; 3], b: &[[u64; 3]; 3]| {
                a.map(|row| [0, 1, 2].map(|at| Self::dot(row, b.map(|it| it[at]), half)))
            };
            power(
                [[0, 1, 0], [0, 0, 1], Self::FACTORS[half]],
                steps,
                [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
                join,
            )
        });
        move |it| {
            Self([0, 1].map(|half| matrices[half].map(|row| Self::dot(row, it.0[half], half))))
        }
    }

    /// From 1 to the first modulus.
    fn next(&mut self) -> f64 {
        let [first, second] = [0, 1].map(|half| {
            let old = self.0[half];
            self.0[half] = [old[1], old[2], Self::dot(Self::FACTORS[half], old, half)];
            self.0[half][2]
        });
        (if first > second { first - second } else { first + Self::MODULI[0] - second }) as f64
    }
}

impl Engine for Mrg {
    fn split(seed: u64, count: usize, turns: u64) -> Vec<Self> {
        let [low, high] = if seed == 0 {
            [1, 1]
        } else {
            [seed & 0xffff_ffff ^ 0x5555_5555, seed >> 32 ^ 0xaaaa_aaaa]
        };
        let start = [(0, [low, high, low]), (1, [high, low, high])];
        let start =
            Self(start.map(|(half, factors)| factors.map(|it| it * 12345 % Self::MODULI[half])));
        let next = Self::jump(1 << 76);
        std::iter::successors(Some(Self::jump(turns.into())(&start)), |it| Some(next(it)))
            .take(count)
            .collect()
    }

    fn bits(&mut self) -> u32 {
        (self.next() * 1.000_000_048_662) as u32
    }

    fn single(&mut self) -> f32 {
        self.double() as f32
    }

    fn double(&mut self) -> f64 {
        self.next() * 2.328_306_549_837_829e-10
    }

    fn normals(&mut self, is_double: bool) -> [f64; 2] {
        match is_double {
            true => box_muller(self.double(), self.double() * std::f64::consts::TAU),
            false => {
                box_muller(self.single().into(), (self.single() * std::f32::consts::TAU).into())
            }
        }
    }
}

#[derive(Clone)]
pub struct Philox {
    key: u64,
    subsequence: u32,
    /// The next block of four numbers.
    block: u64,
    spare: [u32; 4],
    used: u8,
}

impl Engine for Philox {
    const GROUP: Option<usize> = Some(4);

    fn split(key: u64, count: usize, block: u64) -> Vec<Self> {
        (0..count as u32)
            .map(|subsequence| Self { key, subsequence, block, spare: [0; 4], used: 0 })
            .collect()
    }

    fn bits(&mut self) -> u32 {
        if self.used == 0 {
            let mut key = [self.key as u32, (self.key >> 32) as u32];
            self.spare = [self.block as u32, (self.block >> 32) as u32, self.subsequence, 0];
            for _ in 0..10 {
                let [a, b, c, d] = self.spare;
                let (left, right) = (u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57);
                self.spare = [
                    (right >> 32) as u32 ^ b ^ key[0],
                    right as u32,
                    (left >> 32) as u32 ^ d ^ key[1],
                    left as u32,
                ];
                key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
            }
            self.block += 1;
        }
        let value = self.spare[usize::from(self.used)];
        self.used = (self.used + 1) % 4;
        value
    }
}
