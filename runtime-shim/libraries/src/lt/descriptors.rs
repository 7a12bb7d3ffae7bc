//! Descriptors and their attributes. A program may keep one on its stack and copy it, so each lies
//! whole in the bytes that NVIDIA's header gives its type.

use std::ops::Range;
use std::slice;

use crate::blas::INVALID_VALUE;
use crate::call::{Failure, Pointer, Result, require};

const ALLOC_FAILED: u32 = 3;

/// Plain bytes, the first four of which tell its type.
pub trait Descriptor: Copy {
    const MARK: u32;

    fn mark(&self) -> u32;
    /// An attribute's bytes.
    fn place(attribute: u32) -> Option<Range<usize>>;
}

/// Each field is an attribute's number, its name, its type and its default.
macro_rules! descriptors {
    ($($name:ident $mark:literal in $room:literal { $($number:literal $field:ident: $type:ty = $default:expr,)* })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C, packed)]
        pub struct $name {
            mark: u32,
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                const { assert!(size_of::<Self>() <= $room) };
                Self { mark: Self::MARK, $($field: $default,)* }
            }
        }

        impl Descriptor for $name {
            const MARK: u32 = u32::from_le_bytes(*$mark);

            fn mark(&self) -> u32 {
                self.mark
            }

            fn place(attribute: u32) -> Option<Range<usize>> {
                let (start, size) = match attribute {
                    $($number => (std::mem::offset_of!(Self, $field), size_of::<$type>()),)*
                    _ => return None,
                };
                Some(start..start + size)
            }
        }
    )*};
}

descriptors! {
    Layout b"layo" in 64 {
        0 kind: u32 = 0,
        1 order: u32 = 0,
        2 rows: u64 = 0,
        3 columns: u64 = 0,
        4 leading: i64 = 0,
        5 count: i32 = 1,
        6 stride: i64 = 0,
        7 plane_offset: i64 = 0,
        8 batch_mode: u32 = 0,
    }
    Operation b"oper" in 256 {
        0 computation: u32 = 0,
        1 scale_type: u32 = 0,
        2 pointer_mode: u32 = 0,
        3 how_a: u32 = 0,
        4 how_b: u32 = 0,
        5 how_c: u32 = 0,
        6 fill_mode: u32 = 2,
        7 epilogue: u32 = 1,
        8 bias: u64 = 0,
        10 bias_stride: i64 = 0,
        11 auxiliary: u64 = 0,
        12 auxiliary_leading: i64 = 0,
        13 auxiliary_stride: i64 = 0,
        14 alpha_stride: i64 = 0,
        15 multiprocessors: i32 = 0,
        17 a_scale: u64 = 0,
        18 b_scale: u64 = 0,
        19 c_scale: u64 = 0,
        20 d_scale: u64 = 0,
        21 largest: u64 = 0,
        22 auxiliary_type: i32 = -1,
        23 auxiliary_scale: u64 = 0,
        24 auxiliary_largest: u64 = 0,
        25 sums_fast: i8 = 0,
        26 bias_type: i32 = -1,
        31 a_scale_mode: u32 = 0,
        32 b_scale_mode: u32 = 0,
        33 c_scale_mode: u32 = 0,
        34 d_scale_mode: u32 = 0,
        35 auxiliary_scale_mode: u32 = 0,
        36 result_scale: u64 = 0,
        37 result_scale_mode: u32 = 0,
        38 emulation: u64 = 0,
    }
    Transform b"tran" in 64 {
        0 scale_type: u32 = 0,
        1 pointer_mode: u32 = 0,
        2 how_a: u32 = 0,
        3 how_b: u32 = 0,
    }
    Preference b"pref" in 64 {
        0 search_mode: u32 = 0,
        1 workspace: u64 = 0,
        3 reductions: u32 = 7,
        5 a_alignment: u32 = 256,
        6 b_alignment: u32 = 256,
        7 c_alignment: u32 = 256,
        8 d_alignment: u32 = 256,
        9 waves: f32 = 0.0,
        12 implementations: u64 = u64::MAX,
    }
    Algorithm b"algo" in 64 {
        0 id: i32 = 0,
        1 tile: u32 = 0,
        2 splits: i32 = 1,
        3 reduction: u32 = 0,
        4 swizzle: u32 = 0,
        5 option: u32 = 0,
        6 stages: u32 = 0,
        7 inner_shape: u16 = 0,
        8 cluster_shape: u16 = 0,
    }
}

impl Layout {
    pub fn new(kind: u32, rows: u64, columns: u64, leading: i64) -> Self {
        Self { kind, rows, columns, leading, ..Self::default() }
    }
}

impl Operation {
    pub fn new(computation: u32, scale_type: u32) -> Self {
        Self { computation, scale_type, ..Self::default() }
    }
}

impl Transform {
    pub fn new(scale_type: u32) -> Self {
        Self { scale_type, ..Self::default() }
    }
}

pub fn load<D: Descriptor>(pointer: Pointer<D>) -> Result<D> {
    Some(pointer.get()?).filter(|it| it.mark() == D::MARK).ok_or(Failure::Status(INVALID_VALUE))
}

/// A program may copy it as the header's type, so it gets the room of the largest of those.
type Room = [u64; 32];

pub fn create<D: Descriptor>(result: Pointer<*mut Room>, descriptor: D) -> Result {
    result.require()?;
    let room = Box::into_raw(Box::new([0; 32]));
    // SAFETY: every descriptor fits.
    unsafe { room.cast::<D>().write(descriptor) };
    result.set(room)
}

pub fn init<D: Descriptor>(place: Pointer<D>, size: usize, descriptor: D) -> Result {
    require(size >= size_of::<D>(), ALLOC_FAILED).and_then(|()| place.set(descriptor))
}

pub fn destroy<D: Descriptor>(descriptor: Pointer<D>) -> Result {
    if !descriptor.is_null() {
        load(descriptor)?;
        // SAFETY: by the API's contract `create` made it, and its mark is still there.
        let mut room = unsafe { Box::from_raw(descriptor.address() as *mut Room) };
        room[0] = 0;
        drop(std::hint::black_box(room));
    }
    Ok(())
}

fn bytes_of<D: Descriptor>(descriptor: &mut D, attribute: u32) -> Result<&mut [u8]> {
    // SAFETY: it is packed numbers, so it has no padding, and any bytes make one.
    let all =
        unsafe { slice::from_raw_parts_mut(std::ptr::from_mut(descriptor).cast(), size_of::<D>()) };
    Ok(&mut all[D::place(attribute).ok_or(Failure::Status(INVALID_VALUE))?])
}

pub fn set<D: Descriptor>(
    pointer: Pointer<D>,
    attribute: u32,
    value: Pointer<u8>,
    size: usize,
) -> Result {
    let mut descriptor = load(pointer)?;
    let bytes = bytes_of(&mut descriptor, attribute)?;
    require(size == bytes.len(), INVALID_VALUE)?;
    // SAFETY: `size` is its length.
    bytes.copy_from_slice(unsafe { value.slice(size) }?);
    pointer.set(descriptor)
}

pub fn get<D: Descriptor>(
    pointer: Pointer<D>,
    attribute: u32,
    value: Pointer<u8>,
    size: usize,
    written: Pointer<usize>,
) -> Result {
    give(bytes_of(&mut load(pointer)?, attribute)?, value, size, written)
}

/// With a `size` of zero, the program asks only how much room it needs.
pub fn give(bytes: &[u8], value: Pointer<u8>, size: usize, written: Pointer<usize>) -> Result {
    if size == 0 {
        return written.set(bytes.len());
    }
    require(size == bytes.len() || bytes.is_empty(), INVALID_VALUE)?;
    written.set_optional(bytes.len());
    // SAFETY: it has room for `size` bytes.
    unsafe { value.set_all(bytes) }
}
