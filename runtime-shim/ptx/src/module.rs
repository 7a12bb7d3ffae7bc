//! A module's top level: its variables, and its functions with their bodies still unparsed.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::ir::{FunctionId, MAX_LOCAL_SIZE, VariableId};
use crate::scalar::Scalar;
use crate::syntax::{Declaration, Initializer, Operand, Parser, Span, Statement, Token};
use crate::{Error, Result};

pub const MAX_TEXT_MIB: usize = 256;
/// The least alignment of a frame, and the alignment of each parameter in it.
pub(crate) const FRAME_ALIGNMENT: u32 = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Unused bytes after each shared and constant variable, so that an overrun does not land in a
    /// neighbour.
    pub gap: u32,
    /// Whether to check the IR's invariants after each pass.
    pub verifies: bool,
    /// Whether to emit a profiler's marks, and whether a debugger's.
    pub marks_instructions: bool,
    pub marks_lines: bool,
}

pub struct Module {
    text: String,
    /// The number in `.target sm_NN`.
    pub architecture: u32,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The size of the bank that holds every `.const` variable.
    pub constant_size: u64,
    pub options: Options,
    names: HashMap<String, Named>,
    files: HashMap<u32, String>,
    address_taken: OnceLock<Vec<FunctionId>>,
}

/// What a module-level name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Named {
    Variable(VariableId),
    Function(FunctionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableSpace {
    Global,
    /// At this offset in the constant bank.
    Constant(u64),
    Shared,
    /// `.extern .shared`: the start of the launch's dynamic shared memory.
    DynamicShared,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub space: VariableSpace,
    pub size: u64,
    pub alignment: u32,
    /// Whether the host uses it directly.
    pub is_managed: bool,
    /// The first bytes of the initial value; the rest are zero.
    pub bytes: Vec<u8>,
    /// The parts of the initial value that depend on where things are loaded.
    pub addresses: Vec<Datum>,
}

/// `width` bytes at `position` in a variable hold `(address of target + offset) >> shift`.
#[derive(Debug)]
pub struct Datum {
    pub position: usize,
    pub width: usize,
    pub target: String,
    /// Whether the address is generic, or else in the target's own state space.
    pub generic: bool,
    pub offset: i64,
    pub shift: u32,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub signature: Signature,
    /// How many of the signature's first parameters are results.
    pub(crate) results: usize,
    pub(crate) line: u32,
    body: Option<Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub parameter_size: u32,
    pub max_threads: Option<u32>,
    pub required_threads: Option<[u32; 3]>,
    pub max_registers: Option<u32>,
    pub cluster: Option<[u32; 3]>,
    /// Whether a launch without clusters is an error.
    pub needs_cluster: bool,
    pub max_cluster_blocks: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
    pub(crate) name: String,
}

impl Module {
    /// Lets a caller refuse a text before it makes a copy.
    pub fn check_size(text: &[u8]) -> Result<()> {
        if text.len() > MAX_TEXT_MIB << 20 {
            return Err(Error::unsupported(1, format!("modules of more than {MAX_TEXT_MIB} MiB")));
        }
        Ok(())
    }

    pub fn parse(text: String, options: Options) -> Result<Self> {
        Self::check_size(text.as_bytes())?;
        let mut module = Self {
            text: String::new(),
            architecture: 0,
            variables: Vec::new(),
            functions: Vec::new(),
            constant_size: 0,
            options,
            names: HashMap::new(),
            files: HashMap::new(),
            address_taken: OnceLock::new(),
        };
        let mut parser = Parser::new(&text, Span::START)?;
        while parser.peek() != Token::End {
            module.item(&mut parser)?;
        }
        Ok(Self { text, ..module })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn kernels(&self) -> impl Iterator<Item = FunctionId> {
        FunctionId::all(self.functions.len()).filter(|&id| self.functions[id].is_kernel)
    }

    pub fn function_index(&self, name: &str) -> Option<FunctionId> {
        let Named::Function(index) = self.named(name)? else { return None };
        Some(index)
    }

    pub fn variable_index(&self, name: &str) -> Option<VariableId> {
        let Named::Variable(index) = self.named(name)? else { return None };
        Some(index)
    }

    pub(crate) fn named(&self, name: &str) -> Option<Named> {
        self.names.get(name).copied()
    }

    pub(crate) fn file_name(&self, number: u32) -> Option<&str> {
        self.files.get(&number).map(String::as_str)
    }

    /// The function's statements, or `None` if the module only declares it.
    pub(crate) fn body(&self, function: &Function) -> Result<Option<Vec<Statement<'_>>>> {
        function.body.map(|start| Parser::new(&self.text, start)?.scope()).transpose()
    }

    /// The device functions that an indirect call could reach.
    pub(crate) fn address_taken(&self) -> &[FunctionId] {
        self.address_taken.get_or_init(|| {
            let stored = self.variables.iter().flat_map(|variable| &variable.addresses);
            let mut names: Vec<&str> = stored.map(|datum| datum.target.as_str()).collect();
            for function in &self.functions {
                // A body that does not parse never runs, so it takes no address.
                moved_names(&self.body(function).ok().flatten().unwrap_or_default(), &mut names);
            }
            let mut taken: Vec<FunctionId> =
                names.into_iter().filter_map(|name| self.function_index(name)).collect();
            taken.retain(|&index| {
                !self.functions[index].is_kernel && self.functions[index].body.is_some()
            });
            taken.sort_unstable();
            taken.dedup();
            taken
        })
    }

    fn item(&mut self, parser: &mut Parser) -> Result<()> {
        let line = parser.line();
        let mut external = false;
        while let Token::Dotted(linkage @ ("visible" | "extern" | "weak" | "common")) =
            parser.peek()
        {
            external |= linkage == "extern";
            parser.advance()?;
        }
        if let Token::Dotted("global" | "const" | "shared") = parser.peek() {
            let declarations = parser.declarations()?;
            return declarations.iter().try_for_each(|each| self.add_variable(each, external));
        }
        match parser.eat_dotted()?.ok_or_else(|| parser.expected("a directive"))? {
            "version" => _ = parser.advance()?,
            "target" => {
                let digits = parser.word()?.trim_matches(|letter: char| !letter.is_ascii_digit());
                self.architecture = digits.parse().map_err(|_| parser.error("invalid target"))?;
                while parser.eat(b',')? {
                    parser.word()?;
                }
            }
            "address_size" if parser.number::<u32>()? == 64 => {}
            "file" => {
                let number = parser.number()?;
                let mut path = std::path::PathBuf::new();
                while let Token::Text(part) = parser.peek() {
                    path.push(unescape(part));
                    parser.advance()?;
                }
                self.files.insert(number, path.display().to_string());
                parser.skip_rest_of_line(line)?;
            }
            "section" => {
                parser.advance()?;
                parser.skip_braces()?;
            }
            "pragma" => parser.skip_statement()?,
            "alias" => {
                let names = parser.list(b';', Parser::word)?;
                let [alias, target] = names[..] else { return Err(parser.error("invalid alias")) };
                let target = self.named(target).ok_or_else(|| parser.error("invalid alias"))?;
                self.names.insert(alias.into(), target);
            }
            kind @ ("entry" | "func") => {
                self.add_function(parse_function(parser, kind == "entry")?)
            }
            other => return Err(Error::unsupported(line, format!("this `.{other}` directive"))),
        }
        Ok(())
    }

    fn add_function(&mut self, function: Function) {
        match self.function_index(&function.name) {
            Some(index) if function.body.is_some() => self.functions[index] = function,
            Some(_) => {}
            None => {
                self.names.insert(
                    function.name.clone(),
                    Named::Function(FunctionId::after(&self.functions)),
                );
                self.functions.push(function);
            }
        }
    }

    fn add_variable(&mut self, declared: &Declaration, external: bool) -> Result<()> {
        let space = match (declared.space, external) {
            ("shared", true) => VariableSpace::DynamicShared,
            ("shared", false) => VariableSpace::Shared,
            // A kernel that uses a variable defined nowhere fails when it is lowered.
            (_, true) => return Ok(()),
            ("const", false) => {
                let offset = self.constant_size.next_multiple_of(declared.alignment.into());
                self.constant_size =
                    offset.saturating_add(declared.size()).saturating_add(self.options.gap.into());
                if self.constant_size > u32::MAX.into() {
                    return Err(Error::invalid(declared.line, "too much constant memory"));
                }
                VariableSpace::Constant(offset)
            }
            (_, false) => VariableSpace::Global,
        };
        let (bytes, addresses) = initial_value(declared)?;
        let (name, size, alignment) = (declared.name.into(), declared.size(), declared.alignment);
        self.names
            .insert(declared.name.into(), Named::Variable(VariableId::after(&self.variables)));
        self.variables.push(Variable {
            name,
            space,
            size,
            alignment,
            is_managed: declared.is_managed,
            bytes,
            addresses,
        });
        Ok(())
    }
}

fn initial_value(declared: &Declaration) -> Result<(Vec<u8>, Vec<Datum>)> {
    let width = declared.scalar.bytes() as usize;
    let (mut bytes, mut addresses) = (Vec::new(), Vec::new());
    for element in &declared.initializer {
        let bits = match *element {
            Initializer::Constant(ref constant) => constant_bits(constant, declared.scalar)
                .ok_or_else(|| Error::invalid(declared.line, "invalid initialiser"))?,
            Initializer::Address { name, generic, offset, shift } => {
                let (position, target) = (bytes.len(), name.into());
                addresses.push(Datum { position, width, target, generic, offset, shift });
                0
            }
        };
        bytes.extend(&u128::from(bits).to_le_bytes()[..width]);
    }
    Ok((bytes, addresses))
}

/// The bits of a literal that is used as a value of type `scalar`.
pub(crate) fn constant_bits(literal: &Operand, scalar: Scalar) -> Option<u64> {
    Some(match (literal, scalar) {
        (&Operand::Integer(value), Scalar::F32) => (value as f32).to_bits().into(),
        (&Operand::Integer(value), Scalar::F64) => (value as f64).to_bits(),
        (&Operand::Integer(value), Scalar::PRED) => u64::from(value != 0),
        (&Operand::Integer(value), _) => value as u64,
        (&Operand::Single(bits), Scalar::F64) => f64::from(f32::from_bits(bits)).to_bits(),
        (&Operand::Single(bits), _) => bits.into(),
        (&Operand::Double(bits), Scalar { bits: 32, .. }) => {
            (f64::from_bits(bits) as f32).to_bits().into()
        }
        (&Operand::Double(bits), _) => bits,
        _ => return None,
    })
}

fn parse_function(parser: &mut Parser, is_kernel: bool) -> Result<Function> {
    let line = parser.line();
    let parameter_list = |parser: &mut Parser, signature: &mut Signature| -> Result<()> {
        if parser.eat(b'(')? {
            for declared in parser.list(b')', Parser::declaration)? {
                signature.add_parameter(&declared, is_kernel)?;
            }
        }
        Ok(())
    };
    let mut signature = Signature::default();
    parameter_list(parser, &mut signature)?;
    let results = signature.parameters.len();
    let name = parser.word()?.into();
    parameter_list(parser, &mut signature)?;
    while let Some(directive) = parser.eat_dotted()? {
        let mut numbers = [1; 3];
        for number in &mut numbers {
            if matches!(parser.peek(), Token::Integer(_)) {
                *number = parser.number()?;
                parser.eat(b',')?;
            }
        }
        match directive {
            "maxntid" => signature.max_threads = numbers.into_iter().reduce(u32::saturating_mul),
            "reqntid" => signature.required_threads = Some(numbers),
            "maxnreg" => signature.max_registers = Some(numbers[0]),
            "reqnctapercluster" => signature.cluster = Some(numbers),
            "explicitcluster" => signature.needs_cluster = true,
            "maxclusterrank" => signature.max_cluster_blocks = Some(numbers[0]),
            "blocksareclusters" => return Err(Error::unsupported(line, "`.blocksareclusters`")),
            "pragma" => parser.skip_statement()?,
            _ => {}
        }
    }
    let body = if parser.eat(b';')? { None } else { Some(parser.skip_braces()?) };
    Ok(Function { name, is_kernel, signature, results, line, body })
}

impl Signature {
    fn add_parameter(&mut self, declared: &Declaration, is_kernel: bool) -> Result<()> {
        if declared.space != "param" {
            return Err(Error::unsupported(declared.line, "a parameter in a register"));
        }
        let alignment = if is_kernel { declared.alignment } else { FRAME_ALIGNMENT };
        let offset = u64::from(self.parameter_size).next_multiple_of(alignment.into());
        let end = offset.saturating_add(declared.size());
        if end > MAX_LOCAL_SIZE.into() {
            return Err(Error::invalid(declared.line, "too many bytes of parameters"));
        }
        let (name, size) = (declared.name.into(), declared.size() as u32);
        self.parameters.push(Parameter { offset: offset as u32, size, name });
        self.parameter_size = end as u32;
        Ok(())
    }
}

/// Collects every name that an instruction other than a call uses as a value.
fn moved_names<'a>(statements: &[Statement<'a>], names: &mut Vec<&'a str>) {
    for statement in statements {
        match statement {
            Statement::Scope(inner) => moved_names(inner, names),
            Statement::Instruction(instruction) if instruction.opcode == "mov" => {
                if let [_, Operand::Name(name)] = instruction.operands[..] {
                    names.push(name);
                }
            }
            _ => {}
        }
    }
}

/// Undoes the backslash escapes of a string; LLVM writes bytes outside ASCII in octal.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), 4)
            }
            [b'\\', escaped, ..] => (escaped, 2),
            [plain, ..] => (plain, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
