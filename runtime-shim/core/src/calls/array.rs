//! Arrays, and the texture and surface objects that view them.

use std::sync::Arc;

use cleave_vm::memory::Kind;
use cleave_vm::texture::{Format, Image, Object, Sampler, Texture};

use crate::error::{Error, Result, ensure};
use crate::id::{ArrayId, Id, MipmapId, ViewId};
use crate::objects::array::{Array, ArrayKind};
use crate::runtime::Call;
use crate::{Address, limits};

impl Call<'_> {
    /// The extent's unused dimensions are zero.
    pub fn create_array(
        &mut self,
        format: Format,
        extent: [u64; 3],
        kind: ArrayKind,
    ) -> Result<ArrayId> {
        self.add_array(format, extent, kind, false)
    }

    pub fn create_mipmap(
        &mut self,
        format: Format,
        extent: [u64; 3],
        kind: ArrayKind,
        levels: u32,
    ) -> Result<MipmapId> {
        let mut made = Vec::new();
        for extent in kind.levels(extent, levels) {
            match self.add_array(format, extent, kind, true) {
                Ok(array) => made.push(array),
                Err(error) => return self.release_arrays(&made).and(Err(error)),
            }
        }
        Ok(self.mipmaps.add(made))
    }

    fn add_array(
        &mut self,
        format: Format,
        extent: [u64; 3],
        kind: ArrayKind,
        is_level: bool,
    ) -> Result<ArrayId> {
        self.forbid_during_capture()?;
        kind.check(extent, is_level)?;
        let (size, memory) = (extent.map(|size| size.max(1)), self.memory());
        let pitch = size[0] * format.texel_bytes();
        let address = self.with_room(|| memory.allocate(pitch * size[1] * size[2], Kind::Array))?;
        let image = Image { address, format, extent: size.map(|size| size as u32), pitch };
        Ok(self.arrays.add(Array { image, kind, extent, is_level }))
    }

    pub fn array(&self, array: ArrayId) -> Result<&Array> {
        self.arrays.find(array)
    }

    pub fn mipmap_levels(&self, mipmap: MipmapId) -> Result<&[ArrayId]> {
        Ok(self.mipmaps.find(mipmap)?)
    }

    pub fn destroy_array(&mut self, array: ArrayId) -> Result {
        ensure(!self.array(array)?.is_level)?;
        self.release_arrays(&[array])
    }

    pub fn destroy_mipmap(&mut self, mipmap: MipmapId) -> Result {
        let levels = self.mipmaps.take(mipmap)?;
        self.release_arrays(&levels)
    }

    fn release_arrays(&mut self, arrays: &[ArrayId]) -> Result {
        arrays.iter().try_for_each(|&array| {
            let address = self.arrays.take(array)?.image.address;
            self.free_when_idle(address, &[Kind::Array])
        })
    }

    /// One row of texels in ordinary memory.
    pub fn linear_image(&self, address: Address, format: Format, size: u64) -> Result<Image> {
        let width = size / format.texel_bytes();
        ensure(width <= limits::LINEAR_TEXTURE_WIDTH.into())?;
        self.over_memory(Image { address, format, extent: [width as u32, 1, 1], pitch: size })
    }

    pub fn pitched_image(
        &self,
        address: Address,
        format: Format,
        sizes @ [width, height, pitch]: [u64; 3],
    ) -> Result<Image> {
        ensure(
            sizes.iter().zip(limits::PITCHED_TEXTURE).all(|(&size, limit)| size <= limit.into()),
        )?;
        ensure(pitch.is_multiple_of(limits::TEXTURE_PITCH_ALIGNMENT))?;
        self.over_memory(Image { address, format, extent: [width as u32, height as u32, 1], pitch })
    }

    fn over_memory(&self, image: Image) -> Result<Image> {
        ensure(image.span().is_some() && image.address.is_multiple_of(limits::TEXTURE_ALIGNMENT))?;
        match self.memory().find(image.address).ok_or(Error::InvalidValue)?.kind {
            Kind::Registered => Err(Error::Lacks("a texture over registered host memory")),
            Kind::Mapped | Kind::Imported => {
                Err(Error::Lacks("a texture over mapped or imported memory"))
            }
            _ => Ok(image),
        }
    }

    pub fn create_texture(&mut self, levels: Vec<Image>, sampler: Sampler) -> Result<ViewId> {
        let texture = Texture::new(self.memory(), levels, sampler).ok_or(Error::InvalidValue)?;
        Ok(self.publish(Object::Texture(Arc::new(texture))))
    }

    pub fn create_surface(&mut self, array: ArrayId) -> Result<ViewId> {
        Ok(self.publish(Object::Surface(self.array(array)?.image)))
    }

    fn publish(&mut self, object: Object) -> ViewId {
        let view = ViewId::fresh();
        self.views.insert(view);
        self.runtime.resources.textures.insert(view.0, object);
        view
    }

    /// Kernels that were launched before the call keep the object until they finish.
    pub fn destroy_view(&mut self, view: ViewId) -> Result {
        ensure(self.views.remove(&view))?;
        let textures = self.runtime.resources.textures.clone();
        self.when_idle(move || textures.remove(view.0));
        Ok(())
    }
}
