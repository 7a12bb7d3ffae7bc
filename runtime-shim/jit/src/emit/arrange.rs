//! Moves elements among vectors, in shuffles of the machine's own width. LLVM makes poor code of one
//! shuffle that draws on many registers.

use super::llvm::{Llvm, Val, bits_of, length_of};

/// A vector, and an index into it.
pub type Element<'c> = (Val<'c>, usize);

fn length(vector: Val) -> usize {
    length_of(vector).expect("it is a vector")
}

impl<'c> Llvm<'c, '_> {
    pub fn native_length(&self, bits: u32) -> usize {
        8 * self.extensions.vector_bytes() / bits as usize
    }

    /// Calls `make` for each piece of the machine's width, and joins what it returns.
    pub fn by_pieces(&self, args: &[Val<'c>], make: impl Fn(&[Val<'c>]) -> Val<'c>) -> Val<'c> {
        let step = self.native_length(bits_of(args[0]));
        let piece = |start| {
            make(&Vec::from_iter(args.iter().map(|&arg| self.pick(arg, start..start + step))))
        };
        self.concatenate(&Vec::from_iter((0..length(args[0])).step_by(step).map(piece)))
    }

    /// A vector of these elements, whose number is a power of two.
    pub fn arrange(&self, elements: &[Element<'c>]) -> Val<'c> {
        let native = self.native_length(bits_of(elements[0].0));
        self.concatenate(&Vec::from_iter(
            elements.chunks(native).map(|chunk| self.arrange_one(chunk, native)),
        ))
    }

    /// The same, and notes where they came from, so that storing them again can skip this step.
    pub fn arrange_loaded(&self, elements: &[Element<'c>]) -> Val<'c> {
        let (vector, origins) =
            (self.arrange(elements), elements.iter().map(|&it| self.origin(it)).collect());
        self.origins.borrow_mut().insert(vector, origins);
        vector
    }

    pub fn origin(&self, (vector, index): Element<'c>) -> Element<'c> {
        self.origins.borrow().get(&vector).map_or((vector, index), |origins| origins[index])
    }

    fn arrange_one(&self, elements: &[Element<'c>], native: usize) -> Val<'c> {
        // The pieces that are drawn on, each no wider than a register, and each element's place in them.
        let mut pieces: Vec<(Val, usize)> = Vec::new();
        let mut places = Vec::new();
        for &(vector, index) in elements {
            let piece = (vector, index / native * native);
            let number = pieces.iter().position(|&known| known == piece).unwrap_or(pieces.len());
            pieces.extend((number == pieces.len()).then_some(piece));
            places.push((number, index % native));
        }
        let width = pieces.iter().map(|piece| length(piece.0).min(native)).max().unwrap_or(1);
        let widened = |&(vector, start): &(Val<'c>, usize)| match length(vector) {
            whole if whole == width => vector,
            whole => self.pick(vector, (start..start + width).map(|index| index.min(whole))),
        };
        // Short pieces are joined first, which loads can do as they go.
        let in_register = (native / width).min(pieces.len().next_power_of_two());
        let register = |pieces: &[(Val<'c>, usize)]| {
            let mut parts = Vec::from_iter(pieces.iter().map(widened));
            parts.resize(in_register, parts[0].get_type().into_vector_type().get_poison().into());
            self.concatenate(&parts)
        };
        let registers = Vec::from_iter(pieces.chunks(in_register).map(register));
        let places = places
            .iter()
            .map(|(piece, index)| (piece / in_register, piece % in_register * width + index));
        self.merge(&registers, 0, &Vec::from_iter(places))
    }

    /// Fills the places that come from `registers`, which are counted from `first`.
    fn merge(&self, registers: &[Val<'c>], first: usize, places: &[(usize, usize)]) -> Val<'c> {
        if let [low, ..] = *registers
            && registers.len() <= 2
        {
            let index = |&(register, index): &(usize, usize)| match register.wrapping_sub(first) {
                own if own < registers.len() => own * length(low) + index,
                _ => 0,
            };
            return self.shuffle(low, registers[registers.len() - 1], places.iter().map(index));
        }
        let (low, high) = registers.split_at(registers.len().next_power_of_two() / 2);
        let middle = first + low.len();
        let sides = places
            .iter()
            .enumerate()
            .map(|(at, place)| at + if place.0 < middle { 0 } else { places.len() });
        self.shuffle(self.merge(low, first, places), self.merge(high, middle, places), sides)
    }
}
