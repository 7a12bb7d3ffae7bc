//! Makes a program from a seed. All that it writes is well defined: integers wrap by way of unsigned
//! types, divisors and conversions are guarded, indices are masked, and expressions have no effects.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::program::{Program, Stage, Statement};

#[derive(Clone, Copy, PartialEq)]
struct Type {
    name: &'static str,
    /// The member of `State` that has this type.
    member: &'static str,
    bits: u32,
}

const fn of(name: &'static str, member: &'static str, bits: u32) -> Type {
    Type { name, member, bits }
}

const WORD: Type = of("uint32_t", "u32", 32);
const TYPES: [Type; 10] = [
    of("int8_t", "i8", 8),
    of("uint8_t", "u8", 8),
    of("int16_t", "i16", 16),
    of("uint16_t", "u16", 16),
    of("int32_t", "i32", 32),
    WORD,
    of("int64_t", "i64", 64),
    of("uint64_t", "u64", 64),
    of("float", "f32", 32),
    of("double", "f64", 64),
];

/// How far branches and loops nest.
const DEEPEST: u32 = 3;

impl Type {
    fn is_float(self) -> bool {
        self.member.starts_with('f')
    }
}

struct Generator {
    random: Rng,
    /// What the code being written can read.
    variables: Vec<(String, Type)>,
    /// Each function so far: its result, and its two scalar parameters.
    functions: Vec<[Type; 3]>,
    results: BTreeSet<String>,
    /// How many more statements the stage being written may have.
    room: u32,
    /// How many more calls the function being written, or all the stages, may have.
    calls: u32,
    in_stage: bool,
    loops: u32,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        variables: Vec::new(),
        functions: Vec::new(),
        results: ["s.history".to_owned()].into(),
        room: 0,
        calls: 0,
        in_stage: false,
        loops: 0,
    };
    generator.program(seed)
}

impl Generator {
    fn program(&mut self, seed: u64) -> Program {
        // Arrays of any length give the struct every size and alignment that the host ABI tells apart.
        let mut parameters = vec![("int8_t width".to_owned(), self.random.u32(8..20).to_string())];
        for index in 0..self.random.u32(1..4) {
            let (kind, length) =
                (self.kind(), self.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 5, 5, 20]));
            let values: Vec<_> = (0..length.min(3)).map(|_| self.constant(kind)).collect();
            parameters.push((
                format!("{} m{index}[{length}]", kind.name),
                format!("{{{}}}", values.join(", ")),
            ));
            self.variables
                .push((format!("p.m{index}[{}]", self.random.u32(..length.min(3))), kind));
            self.variables
                .extend((length > 3).then(|| (format!("p.m{index}[s.u8 % {length}]"), kind)));
        }
        let functions = (0..self.random.u32(..3)).map(|_| self.function()).collect();
        self.variables.extend(TYPES.map(|kind| (format!("s.{}", kind.member), kind)));
        (self.in_stage, self.calls) = (true, self.pick(&[1, 2, 2, 3, 4]));
        // Compiling is what takes the time, so most programs are small and a few are large.
        let size = self.pick(&[1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 10]);
        let stages = (0..self.random.u32(1..5)).map(|index| self.stage(index, size)).collect();
        let block = self.pick(&[(32, 1), (64, 1), (96, 1), (16, 4), (8, 12), (32, 4)]);
        let (results, rounds) = (std::mem::take(&mut self.results), self.random.u32(1..4));
        Program { seed, parameters, functions, stages, results, block, rounds }
    }

    fn function(&mut self) -> String {
        let signature @ [result, first, second] = [self.kind(), self.kind(), self.kind()];
        let outer = self.variables.len();
        self.variables.extend([("a".to_owned(), first), ("b".to_owned(), second)]);
        let (name, inlining) =
            (format!("f{}", self.functions.len()), self.pick(&["", "__noinline__ "]));
        let passing = self.pick(&["Parameters p", "const Parameters &p"]);
        let (state, depth) = (format!("const State &s, {passing}"), "int depth");
        self.calls = 1;
        let recursion = match self.random.u32(..6) == 0 {
            true => format!(
                "if (depth > 0) b = {name}(s, p, a, b, depth - 1) < 1 ? b : {}; ",
                self.constant(second)
            ),
            false => String::new(),
        };
        let value = self.expression(result, 3);
        self.variables.truncate(outer);
        self.functions.push(signature);
        let [result, first, second] = signature.map(|kind| kind.name);
        format!(
            "BOTH {inlining}{result} {name}({state}, {first} a, {second} b, {depth}) {{ {recursion}return {value}; }}"
        )
    }

    fn stage(&mut self, index: u32, size: u32) -> Stage {
        self.room = size;
        Stage::Meeting(match if index.is_multiple_of(2) { 9 } else { self.random.u32(..6) } {
            0 => format!("Shared<{}>", self.random.u32(..40)),
            1 => format!("Shuffle<{}, {}>", self.random.u32(..32), 2 << self.random.u32(..5)),
            2 => format!("Vote<{}>", self.random.u32(..8)),
            3 => format!("Atomics<{}>", self.random.u32(1..9)),
            4 => format!("Helped<{}, {}>", self.random.u32(1..40), self.random.bool()),
            5 => format!("Copied<{}>", self.random.u32(2..=48)),
            _ => return Stage::Local(self.statements(DEEPEST)),
        })
    }

    fn statements(&mut self, depth: u32) -> Vec<Statement> {
        let mut statements = vec![self.statement(depth)];
        while self.room > 0 && (depth == DEEPEST || self.random.bool()) {
            statements.push(self.statement(depth));
        }
        statements
    }

    fn statement(&mut self, depth: u32) -> Statement {
        self.room = self.room.saturating_sub(1);
        let text = match self.random.u32(if depth == 0 || self.room == 0 { 4 } else { 0 }..13) {
            0 | 1 => {
                let text = format!("if ({})", self.condition(2));
                return Statement { text, body: Some(self.statements(depth - 1)) };
            }
            2 | 3 => return self.counted_loop(depth),
            4 if self.loops > 0 => {
                format!("if ({}) {};", self.condition(1), self.pick(&["break", "continue"]))
            }
            4 if depth < DEEPEST => "return;".to_owned(),
            5 => {
                self.results.extend((0..4).map(|index| format!("array[{index}]")));
                let [index, value] = [1, 2].map(|depth| self.expression(WORD, depth));
                format!("array[{index} & 3] ^= {value};")
            }
            6 => {
                self.results.extend(["s.u32", "s.u8", "s.u16"].map(str::to_owned));
                let [chosen, zero, other] = [1, 2, 2].map(|depth| self.expression(WORD, depth));
                format!(
                    "switch ({chosen} % 5) {{ case 0: s.u32 += {zero}; case 1: s.u8++; break; case 3: s.u16 = {other}; }}"
                )
            }
            _ => {
                // Loop counters come last, and are not to be assigned.
                let assignable = self.variables.len() - self.loops as usize;
                let wanted = self.kind();
                let choices =
                    self.variables[..assignable].iter().filter(|(_, kind)| *kind == wanted);
                let choices: Vec<_> = choices.cloned().collect();
                let (target, kind) = self.random.choice(choices).expect("the state has every type");
                let value = self.expression(kind, 3);
                self.results.extend(target.starts_with("s.").then(|| target.clone()));
                format!("{target} = {value}, s.history = mix(s.history, folded({target}));")
            }
        };
        Statement { text, body: None }
    }

    fn counted_loop(&mut self, depth: u32) -> Statement {
        let counter = format!("i{}", self.loops);
        let bound = match self.random.u32(..3) {
            0 => self.random.u32(..12).to_string(),
            1 => "p.width".to_owned(),
            _ => format!("int({} % 11)", self.expression(WORD, 1)),
        };
        let step = self.random.u32(1..4);
        let rolled = "_Pragma(\"unroll 1\") ";
        let pragma = self.pick(&[rolled, rolled, rolled, ""]);
        self.variables.push((counter.clone(), TYPES[4]));
        self.loops += 1;
        let body = self.statements(depth - 1);
        self.loops -= 1;
        self.variables.pop();
        Statement {
            text: format!(
                "{pragma}for (int n = {bound}, {counter} = 0; {counter} < n; {counter} += {step})"
            ),
            body: Some(body),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let kind = self.kind();
        let operator = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        format!("{} {operator} {}", self.expression(kind, depth), self.expression(kind, depth - 1))
    }

    fn expression(&mut self, kind: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(kind) };
        let text = match self.random.u32(..11) {
            0 => return self.leaf(kind),
            10 => self.in_library_style(kind, depth),
            1 => format!(
                "{} ? {} : {}",
                self.condition(1),
                self.expression(kind, depth),
                self.expression(kind, depth)
            ),
            2 if !self.functions.is_empty() && self.calls > 0 => {
                self.calls -= 1;
                let index = self.random.usize(..self.functions.len());
                let [result, first, second] = self.functions[index];
                let (first, second) = (self.expression(first, depth), self.leaf(second));
                return convert(
                    &format!("f{index}(s, p, {first}, {second}, s.u8 & 3)"),
                    result,
                    kind,
                );
            }
            2 | 3 => {
                let source = self.kind();
                return convert(&self.expression(source, depth), source, kind);
            }
            _ if kind.is_float() => self.float_operation(kind, depth),
            _ => self.integer_operation(kind, depth),
        };
        format!("{}({text})", kind.name)
    }

    /// By way of a lambda, a template, a vector or a narrow float.
    fn in_library_style(&mut self, kind: Type, depth: u32) -> String {
        let (a, b) = (self.expression(kind, depth), self.leaf(kind));
        match self.random.u32(..if kind.is_float() { 6 } else { 4 }) {
            0 => format!("[&](auto x) {{ return x < {b} ? x : {}; }}({a})", self.leaf(kind)),
            1 => format!("invoked([=] {{ return {a}; }})"),
            2 => format!("Chosen<{}, {}>::of({a}, {b})", kind.name, self.random.u32(..5)),
            3 => format!(
                "in_vector<{}>({a}, {b}, s.u8)",
                self.pick(&["uchar4", "short2", "float2", "int4"])
            ),
            _ => format!("narrowly<{}>({a}, {b})", self.pick(&["__half2", "__nv_bfloat162"])),
        }
    }

    fn integer_operation(&mut self, kind: Type, depth: u32) -> String {
        let (a, b) = (self.expression(kind, depth), self.expression(kind, depth));
        let (unsigned, last_bit) =
            if kind.bits == 64 { ("uint64_t", 63) } else { ("uint32_t", 31) };
        match self.random.u32(..14) {
            0 => format!("{}<{}>({a}, {b})", self.pick(&["quotient", "modulus"]), kind.name),
            1 => format!("{unsigned}({a}) << ({b} & {last_bit})"),
            2 => format!("{a} >> ({b} & {last_bit})"),
            3 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            4 => format!(
                "__builtin_{}ll(uint64_t({a}) | 256)",
                self.pick(&["popcount", "clz", "ctz"])
            ),
            5 => format!("uint64_t({a}) * uint64_t({b}) >> {}", self.pick(&[16, 20, 32, 32])),
            6 => {
                let (operator, any) = (self.pick(&["<<", ">>"]), self.random.u32(..last_bit));
                format!("{unsigned}({a}) {operator} {}", self.pick(&[any, any, 7, 15, last_bit]))
            }
            7 => format!(
                "uint64_t({b}) > {last_bit} ? 0 : {unsigned}({a}) {} uint64_t({b})",
                self.pick(&["<<", ">>"])
            ),
            _ => format!(
                "{unsigned}({a}) {} {unsigned}({b})",
                self.pick(&["+", "-", "*", "&", "|", "^"])
            ),
        }
    }

    /// Only operations that IEEE 754 rounds exactly.
    fn float_operation(&mut self, kind: Type, depth: u32) -> String {
        let (a, b) = (self.expression(kind, depth), self.expression(kind, depth));
        match self.random.u32(..8) {
            0 => format!("std::fma({a}, {b}, {})", self.leaf(kind)),
            1 => format!(
                "std::{}({a})",
                self.pick(&["sqrt", "fabs", "floor", "ceil", "trunc", "rint"])
            ),
            _ => format!("{a} {} {b}", self.pick(&["+", "-", "*", "*", "/"])),
        }
    }

    fn leaf(&mut self, kind: Type) -> String {
        let (text, source) = match self.random.u32(..11) {
            0 | 1 => return self.constant(kind),
            2 if self.in_stage => {
                (format!("array[{}]", self.pick(&["2", "3", "s.u8 & 3", "s.i32 & 3"])), WORD)
            }
            3 if self.in_stage => ("t".to_owned(), TYPES[4]),
            // Neighbours in rows of a width that is known only at run time, as in a stencil.
            4 if self.in_stage => {
                let row =
                    if self.loops > 0 { "i0" } else { self.pick(&["(t >> 4)", "(s.i8 & 15)"]) };
                let [down, right] = [0; 2].map(|_| self.random.i32(-1..2));
                (format!("in[({row} + {}) * p.width + ((t & 15) + {right}) + 1]", down + 1), WORD)
            }
            // Two indices that wrap at 8 bits, a constant apart.
            5 if self.in_stage => {
                let (narrow, start) = (self.pick(&TYPES[..2]).name, self.leaf(WORD));
                let (first, gap) = (self.random.u8(..), self.pick(&[1, 2, 64, 128, 255]));
                let at = |step| format!("(in + 128)[{narrow}({start} + {step})]");
                (format!("({} - {})", at(first), at(first.wrapping_add(gap))), WORD)
            }
            _ => self.variables[self.random.usize(..self.variables.len())].clone(),
        };
        convert(&text, source, kind)
    }

    fn constant(&mut self, kind: Type) -> String {
        let text = if kind.is_float() {
            self.pick(&["0.0", "-0.0", "1.0", "-2.5", "0.1", "3e9", "1e-40", "16777217.0", "-1e30"])
                .to_owned()
        } else {
            let (small, any, top) =
                (self.random.u64(..20), self.random.u64(..), 1 << (kind.bits - 1));
            format!("{:#x}ull", self.pick(&[small, small, any, top, top - 1, u64::MAX]))
        };
        format!("{}({text})", kind.name)
    }

    fn kind(&mut self) -> Type {
        // Floats are a fifth of the types, but deserve a third of the code.
        let is_float = self.random.u32(..6) == 0;
        self.pick(if is_float { &TYPES[8..] } else { &TYPES })
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }
}

fn convert(text: &str, from: Type, to: Type) -> String {
    match (from.is_float(), to.is_float()) {
        _ if from == to => text.to_owned(),
        (true, false) => format!("truncated<{}>({text})", to.name),
        _ => format!("{}({text})", to.name),
    }
}
