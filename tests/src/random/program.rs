//! A random program as a tree, which can be printed and made smaller.

use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// The members of the kernel's struct parameter, each with its value.
    pub parameters: Vec<(String, String)>,
    pub functions: Vec<String>,
    pub stages: Vec<Stage>,
    /// What the stages change, which makes up a thread's result.
    pub results: BTreeSet<String>,
    pub block: (u32, u32),
    pub rounds: u32,
}

#[derive(Clone)]
pub enum Stage {
    /// What each thread does alone.
    Local(Vec<Statement>),
    /// A type from `support.h`.
    Meeting(String),
}

/// A line of code. It opens a block if it has a body.
#[derive(Clone)]
pub struct Statement {
    pub text: String,
    pub body: Option<Vec<Statement>>,
}

impl Program {
    /// Each program that has one stage or one statement less, largest removals first.
    pub fn smaller(&self) -> Vec<Program> {
        let mut choices = without_each(&self.stages);
        for (index, stage) in self.stages.iter().enumerate() {
            let Stage::Local(statements) = stage else { continue };
            choices.extend(
                smaller(statements)
                    .into_iter()
                    .map(|fewer| replacing(&self.stages, index, Stage::Local(fewer))),
            );
        }
        choices.into_iter().map(|stages| Program { stages, ..self.clone() }).collect()
    }
}

fn smaller(statements: &[Statement]) -> Vec<Vec<Statement>> {
    let mut choices = without_each(statements);
    for (index, Statement { text, body }) in statements.iter().enumerate() {
        for fewer in body.iter().flat_map(|body| smaller(body)) {
            choices.push(replacing(
                statements,
                index,
                Statement { text: text.clone(), body: Some(fewer) },
            ));
        }
    }
    choices
}

fn without_each<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat()).collect()
}

fn replacing<T: Clone>(items: &[T], index: usize, item: T) -> Vec<T> {
    [&items[..index], &[item], &items[index + 1..]].concat()
}

/// The program's declarations, ending with `int failures()`. They belong in a namespace.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (members, values): (Vec<_>, Vec<_>) = self.parameters.iter().cloned().unzip();
        writeln!(f, "struct Parameters {{ {}; }};", members.join("; "))?;
        self.functions.iter().try_for_each(|function| writeln!(f, "{function}"))?;
        let mut stages = String::new();
        for (index, stage) in self.stages.iter().enumerate() {
            match stage {
                Stage::Meeting(name) => stages += &format!(", {name}"),
                Stage::Local(statements) => {
                    stages += &format!(", Local{index}");
                    let inputs = "State &s, Array &array, Parameters &p, const uint32_t *in, int t";
                    writeln!(f, "struct Local{index} {{ BOTH static void run({inputs}) {{")?;
                    write_statements(f, statements, 1)?;
                    writeln!(f, "}} }};")?;
                }
            }
        }
        let results = self.results.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        writeln!(
            f,
            "BOTH uint32_t result(const State &s, const Array &array) {{ return digest({results}); }}"
        )?;
        let (Program { seed, rounds, block: (x, y), .. }, values) = (self, values.join(", "));
        writeln!(
            f,
            "int failures() {{ return disagrees<Parameters, result{stages}>({seed}, dim3({x}, {y}), {rounds}, {{{values}}}); }}"
        )
    }
}

fn write_statements(f: &mut fmt::Formatter, statements: &[Statement], depth: usize) -> fmt::Result {
    let indent = "    ".repeat(depth);
    for Statement { text, body } in statements {
        match body {
            None => writeln!(f, "{indent}{text}")?,
            Some(body) => {
                writeln!(f, "{indent}{text} {{")?;
                write_statements(f, body, depth + 1)?;
                writeln!(f, "{indent}}}")?;
            }
        }
    }
    Ok(())
}
