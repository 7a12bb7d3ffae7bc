//! The C library's functions that compiled code calls, mostly where a processor lacks an instruction.

use std::ffi::CString;

use half::f16;

/// Defines C functions for both widths of a method, and matches their names.
macro_rules! arithmetic {
    ($name:expr; $($double:ident $single:ident = $method:ident($($argument:ident),*);)*) => {{
        $(
            extern "C" fn $double($($argument: f64),*) -> f64 { f64::$method($($argument),*) }
            extern "C" fn $single($($argument: f32),*) -> f32 { f32::$method($($argument),*) }
        )*
        match $name {
            $(
                stringify!($double) => Some($double as *const ()),
                stringify!($single) => Some($single as *const ()),
            )*
            _ => None,
        }
    }};
}

pub fn function(name: &str) -> Option<usize> {
    let address = linked(name).or_else(|| {
        let symbol = CString::new(name).ok()?;
        // SAFETY: the name ends in a zero byte.
        Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.cast_const().cast())
    });
    Some(address? as usize).filter(|&address| address != 0)
}

/// A search takes the loader's lock, which a constructor that waits for a kernel holds. So those that
/// LLVM is known to call need none.
fn linked(name: &str) -> Option<*const ()> {
    match name {
        "memcpy" | "memmove" => Some(libc::memmove as *const ()),
        "memset" => Some(libc::memset as *const ()),
        "__extendhfsf2" => Some(widen as *const ()),
        "__truncsfhf2" => Some(narrow as *const ()),
        _ => arithmetic! {
            name;
            fma fmaf = mul_add(a, b, c);
            floor floorf = floor(a);
            ceil ceilf = ceil(a);
            trunc truncf = trunc(a);
            roundeven roundevenf = round_ties_even(a);
        },
    }
}

// A half travels in the low bits of a float's register.
extern "C" fn widen(half: f32) -> f32 {
    f16::from_bits(half.to_bits() as u16).to_f32()
}

extern "C" fn narrow(single: f32) -> f32 {
    f32::from_bits(f16::from_f32(single).to_bits().into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fused_product_rounds_once_and_needs_no_search() {
        // SAFETY: that is its type.
        let fused: extern "C" fn(f32, f32, f32) -> f32 =
            unsafe { std::mem::transmute(super::linked("fmaf").unwrap()) };
        let (above, below) = (1.0 + f32::EPSILON, 1.0 - f32::EPSILON);
        assert_eq!(fused(above, below, -1.0), -f32::EPSILON * f32::EPSILON);
        assert_eq!(super::function("no_such_function"), None);
    }
}
