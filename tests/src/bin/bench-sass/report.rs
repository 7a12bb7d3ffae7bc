//! The tables.

use std::collections::BTreeMap;

use crate::listing::Kernel;

const REGISTER_LIMIT: f64 = 1.25;
const WORST: usize = 10;

/// One kernel from both compilers. Ours comes first in each array.
pub struct Pair {
    pub name: String,
    registers: [f64; 2],
    stack_bytes: [f64; 2],
    size: [f64; 2],
    loop_cost: Option<[f64; 2]>,
    accesses: BTreeMap<String, [usize; 2]>,
}

impl Pair {
    pub fn new(name: String, both: [&Kernel; 2], loop_opcode: Option<&str>) -> Pair {
        let mut accesses = BTreeMap::<_, [usize; 2]>::new();
        for (side, kernel) in both.iter().enumerate() {
            for (kind, count) in kernel.accesses() {
                accesses.entry(kind).or_default()[side] = count;
            }
        }
        Pair {
            name,
            registers: both.map(|kernel| kernel.registers.into()),
            stack_bytes: both.map(|kernel| kernel.stack_bytes.into()),
            size: both.map(Kernel::size),
            loop_cost: crate::measure::loop_costs(both, loop_opcode),
            accesses,
        }
    }

    fn print(&self) {
        let cell =
            |[ours, theirs]: [f64; 2], digits| format!("{ours:.digits$} / {theirs:.digits$}");
        let one_sided = self.accesses.iter().filter(|(_, counts)| counts.contains(&0));
        let one_sided = one_sided.map(|(kind, [ours, theirs])| format!("{kind} {ours} / {theirs}"));
        println!(
            "| {:.140} | {} | {} | {} | {} | {} |",
            self.name,
            cell(self.registers, 0),
            cell(self.stack_bytes, 0),
            self.loop_cost.map(|costs| cell(costs, 2)).unwrap_or_default(),
            cell(self.size, 0),
            Vec::from_iter(one_sided).join(", "),
        );
    }
}

fn ratio([ours, theirs]: [f64; 2]) -> f64 {
    ours / theirs
}

pub fn table<'a>(title: &str, pairs: impl IntoIterator<Item = &'a Pair>) {
    println!(
        "\n| {title} | Registers | Stack bytes | Inner loop | Instructions | Accesses of one side only |"
    );
    println!("|---|---|---|---|---|---|");
    pairs.into_iter().for_each(Pair::print);
}

pub fn summary(pairs: &[Pair]) {
    let mean = |title: &str, figures: fn(&Pair) -> Option<[f64; 2]>| {
        let logarithms = Vec::from_iter(pairs.iter().filter_map(figures).map(|it| ratio(it).ln()));
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        println!("| {title}, geometric mean of {} ratios | {mean:.3} |", logarithms.len());
    };
    let share = |title: &str, holds: fn(&&Pair) -> bool| {
        let count = pairs.iter().filter(holds).count();
        println!("| {title} | {count} ({:.1}%) |", 100.0 * count as f64 / pairs.len() as f64);
    };
    println!("\n| Against nvcc | |\n|---|---|");
    mean("Registers", |pair| Some(pair.registers));
    mean("Inner loops", |pair| pair.loop_cost);
    mean("Instructions", |pair| Some(pair.size));
    share(&format!("Over {REGISTER_LIMIT} times the registers"), |pair| {
        ratio(pair.registers) > REGISTER_LIMIT
    });
    share("A stack where nvcc has none", |pair| ratio(pair.stack_bytes).is_infinite());
    share("None where nvcc has one", |pair| ratio(pair.stack_bytes) == 0.0);
    share("A larger stack", |pair| ratio(pair.stack_bytes) > 1.0);
    share("A smaller stack", |pair| ratio(pair.stack_bytes) < 1.0);
}

pub fn accesses(pairs: &[Pair]) {
    let mut totals = BTreeMap::<_, [usize; 2]>::new();
    for (kind, counts) in pairs.iter().flat_map(|pair| &pair.accesses) {
        let total = totals.entry(kind).or_default();
        *total = [total[0] + counts[0], total[1] + counts[1]];
    }
    println!("\n| Access | cleavecc | nvcc |\n|---|---|---|");
    totals.iter().for_each(|(kind, [ours, theirs])| println!("| {kind} | {ours} | {theirs} |"));
}

pub fn worst(pairs: &[Pair]) {
    let by = |title, badness: fn(&Pair) -> f64| {
        let mut worse = Vec::from_iter(pairs.iter().filter(|pair| badness(pair) > 1.0));
        worse.sort_by(|one, other| badness(other).total_cmp(&badness(one)));
        table(title, worse.into_iter().take(WORST));
    };
    by("Worst in registers", |pair| ratio(pair.registers));
    by("Worst in the inner loop", |pair| pair.loop_cost.map_or(0.0, ratio));
    by("Worst in stack", |pair| pair.stack_bytes[0] - pair.stack_bytes[1]);
}
