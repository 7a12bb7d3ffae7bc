//! Texture and surface objects: the table that their handles index, and the images they view.

mod format;
mod sample;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock, RwLock};

pub use format::{Format, Scalar};
pub use sample::{AddressMode, Detail, Filter, Sampler, Texel, Texture};

/// A grid of texels in device memory: one level of an array, or a view of linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub address: u64,
    pub format: Format,
    /// Width, height and planes, each at least 1. A plane is a slice of a 3-D image, a layer, or
    /// a cubemap's face (six for each layer).
    pub extent: [u32; 3],
    /// Bytes from one row to the next.
    pub pitch: u64,
}

impl Image {
    pub fn row_bytes(&self) -> u64 {
        u64::from(self.extent[0]) * self.format.texel_bytes()
    }

    /// The bytes from the first texel to the end of the last; `None` if the image is malformed.
    pub fn span(&self) -> Option<u64> {
        let rows = (u64::from(self.extent[1]) * u64::from(self.extent[2])).checked_sub(1)?;
        let span = rows.checked_mul(self.pitch)?.checked_add(self.row_bytes())?;
        (self.extent[0] > 0 && self.row_bytes() <= self.pitch).then_some(span)
    }

    #[inline(always)]
    fn row_address(&self, y: u32, plane: u32) -> u64 {
        self.address + (u64::from(plane) * u64::from(self.extent[1]) + u64::from(y)) * self.pitch
    }

    /// Where a surface access of `length` bytes at (byte in the row, row, plane) lands, or `None`
    /// if it is out of range: `.trap` then faults, and `.zero` reads zero or drops the store.
    pub fn locate(&self, [x, y, plane]: [i32; 3], length: u64) -> Option<u64> {
        let (x, y, plane) =
            (u64::try_from(x).ok()?, u32::try_from(y).ok()?, u32::try_from(plane).ok()?);
        let inside = x + length <= self.row_bytes() && y < self.extent[1] && plane < self.extent[2];
        inside.then(|| self.row_address(y, plane) + x)
    }

    /// [`Image::locate`] under `.clamp`; `None` only if a whole row is shorter than the access.
    pub fn locate_clamped(&self, [x, y, plane]: [i32; 3], length: u64) -> Option<u64> {
        let last_x = (self.row_bytes() / length).checked_sub(1)? * length;
        let clamp = |value: i32, last: u64| (value.max(0) as u64).min(last) as i32;
        let [_, last_y, last_plane] = self.extent.map(|size| u64::from(size) - 1);
        self.locate([clamp(x, last_x), clamp(y, last_y), clamp(plane, last_plane)], length)
    }
}

/// The texture and surface objects that exist, by the handle that device code holds.
#[derive(Default)]
pub struct Textures {
    objects: RwLock<HashMap<u64, Object>>,
}

#[derive(Clone)]
pub enum Object {
    Texture(Arc<Texture>),
    Surface(Image),
}

impl Object {
    pub fn levels(&self) -> &[Image] {
        match self {
            Self::Texture(texture) => texture.levels(),
            Self::Surface(image) => std::slice::from_ref(image),
        }
    }
}

/// The first objects that a launch has used, which its blocks find again without a lock.
#[derive(Default)]
pub struct UsedObjects(OnceLock<Box<[UsedObject; 16]>>);
type UsedObject = OnceLock<(u64, Object)>;

impl Textures {
    pub fn find<'a>(&self, handle: u64, used: &'a UsedObjects) -> Option<Cow<'a, Object>> {
        let look_up = || self.objects.read().expect(NOT_POISONED).get(&handle).cloned();
        for slot in used.0.get_or_init(Box::default).iter() {
            if slot.get().is_none() {
                _ = slot.set((handle, look_up()?));
            }
            if let Some((_, object)) = slot.get().filter(|known| known.0 == handle) {
                return Some(Cow::Borrowed(object));
            }
        }
        look_up().map(Cow::Owned)
    }

    pub fn insert(&self, handle: u64, object: Object) {
        self.objects.write().expect(NOT_POISONED).insert(handle, object);
    }

    pub fn remove(&self, handle: u64) {
        self.objects.write().expect(NOT_POISONED).remove(&handle);
    }
}

const NOT_POISONED: &str = "no thread panics while it holds the table";
