//! The device runtime: the calls that kernels make. Most are the host's own, with their results
//! copied into the calling thread's memory.

use std::mem::MaybeUninit;

use cleave_base::device_runtime::PREFIX;
use cleave_core::{Family, FamilyId, KernelId, KernelLaunch, NestedStream, Operation, Region};
use cleave_vm::FaultKind;
use cleave_vm::memory::Kind;
use cleave_vm::request::Request;

use super::{device, function, transfer};
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::last_error::{name_once, tell_lack};
use crate::cpu::process;

const TAIL_STREAM: Handle = 3;
const FIRE_AND_FORGET_STREAM: Handle = 4;

struct Nested<'r> {
    call: ApiCall,
    family: FamilyId,
    request: Request<'r>,
    /// Whether stream 0 is the thread's own.
    per_thread: bool,
    /// What an access through one of the thread's pointers has met.
    fault: Option<FaultKind>,
}

/// A launch whose kernel may call the device runtime.
pub fn prepare_launch(
    call: &mut ApiCall,
    kernel: KernelId,
    grid: [u32; 3],
    block: [u32; 3],
    shared: u64,
) -> Result<KernelLaunch> {
    let mut launch = call.prepare_launch(kernel, grid, block, shared)?;
    launch.serve = Some(serve);
    Ok(launch)
}

fn serve(family: FamilyId, request: Request) -> std::result::Result<u64, FaultKind> {
    let call = ApiCall::new(process::runtime().or(Err(FaultKind::InvalidTarget))?, false, false);
    let (name, args) = (request.name.trim_start_matches(PREFIX), request.args);
    let mut nested =
        Nested { call, family, request, per_thread: name.ends_with("_ptsz"), fault: None };
    let result = nested.answer(name.trim_end_matches("_ptsz"), args);
    nested.fault.map_or(Ok(result), Err)
}

impl Nested<'_> {
    /// A failed call that gives a pointer gives null.
    fn answer(&mut self, name: &str, args: &[u64]) -> u64 {
        let (family, caller) = (self.family, (self.request.block, self.request.thread));
        let (result, gives_status) = match (name, args) {
            ("GetLastError", []) => {
                (self.family().map(|it| it.last_errors.remove(&caller).unwrap_or(0).into()), true)
            }
            ("PeekAtLastError", []) => (
                self.family()
                    .map(|it| it.last_errors.get(&caller).map_or(0, |&error| error.into())),
                true,
            ),
            ("GetErrorName", &[error]) => {
                (self.call.text_on_device(Status(error as u32).name().to_bytes_with_nul()), false)
            }
            ("GetErrorString", &[error]) => (
                self.call.text_on_device(Status(error as u32).description().to_bytes_with_nul()),
                false,
            ),
            ("GetParameterBuffer", &[_, size]) => {
                (self.call.parameter_buffer(family, size, None), false)
            }
            ("GetParameterBufferV2", &[kernel, ref shape @ ..]) => (
                self.prepare(kernel, shape)
                    .and_then(|launch| self.call.parameter_buffer(family, 0, Some(launch))),
                false,
            ),
            _ => (self.perform(name, args).map(|()| 0), true),
        };
        result.unwrap_or_else(|error| {
            let Status(status) = tell_lack(Err(error));
            self.family().into_iter().for_each(|it| _ = it.last_errors.insert(caller, status));
            if gives_status { status.into() } else { 0 }
        })
    }

    fn perform(&mut self, name: &str, args: &[u64]) -> Result {
        let family = self.family;
        match (name, args) {
            ("LaunchDeviceV2", &[buffer, stream]) => {
                let stream = self.stream(stream);
                self.call.launch_nested(family, buffer, None, stream)
            }
            ("LaunchDevice", &[kernel, buffer, ref shape @ .., stream]) => {
                let (launch, stream) = (self.prepare(kernel, shape)?, self.stream(stream));
                self.call.launch_nested(family, buffer, Some(launch), stream)
            }

            ("StreamCreateWithFlags", &[result, flags]) => {
                ensure(flags == u64::from(cudaStreamNonBlocking))?;
                let stream = self.family()?.create_stream();
                self.give(result, stream)
            }
            ("EventCreateWithFlags", &[result, flags]) => {
                ensure(flags == u64::from(cudaEventDisableTiming))?;
                let event = self.family()?.create_event();
                self.give(result, event)
            }
            ("StreamDestroy", &[stream]) => self.family()?.destroy_stream(stream),
            ("EventDestroy", &[event]) => self.family()?.destroy_event(event),
            ("EventRecord" | "EventRecordWithFlags", &[event, stream, ref flags @ ..]) => {
                let stream = self.stream(stream);
                ensure(flags.iter().all(|&flags| flags == 0))
                    .and_then(|()| self.family()?.record(event, stream))
            }
            ("StreamWaitEvent", &[stream, event, flags]) => {
                let stream = self.stream(stream);
                ensure(flags == 0).and_then(|()| self.family()?.wait(stream, event))
            }

            ("Malloc", &[result, size]) => {
                let address =
                    self.call.memory().allocate(size, Kind::Heap).ok_or(Error::MemoryAllocation)?;
                self.give(result, address)
            }
            ("Free", &[address]) => {
                ensure(address == 0 || self.call.memory().free(address, &[Kind::Heap]).is_some())
            }
            ("MemcpyAsync", &[to, from, length, kind, stream]) => {
                self.copy([(to, length), (from, length)], [length, 1], kind, stream)
            }
            ("Memcpy2DAsync", &[to, to_pitch, from, from_pitch, width, height, kind, stream]) => {
                self.copy([(to, to_pitch), (from, from_pitch)], [width, height], kind, stream)
            }
            ("Memcpy3DAsync", &[parameters, stream]) => {
                // SAFETY: its members are integers.
                let parameters = unsafe { self.take(parameters) }?;
                self.copy_described(parameters, stream)
            }
            ("MemsetAsync", &[to, value, length, stream]) => {
                self.fill([to, length, 1], value, [length, 1, 1], stream)
            }
            ("Memset2DAsync", &[to, pitch, value, width, height, stream]) => {
                self.fill([to, pitch, height], value, [width, height, 1], stream)
            }
            ("Memset3DAsync", &[to, pitch, _, rows, value, width, height, depth, stream]) => {
                self.fill([to, pitch, rows], value, [width, height, depth], stream)
            }

            ("GetDevice", &[result]) => self.ask(result, device::get),
            ("GetDeviceCount", &[result]) => self.ask(result, device::count),
            ("RuntimeGetVersion", &[result]) => self.give(result, CUDART_VERSION),
            ("DeviceGetCacheConfig", &[result]) => self.ask(result, device::get_cache_preference),
            ("DeviceGetSharedMemConfig", &[result]) => self.ask(result, device::get_bank_size),
            ("DeviceGetLimit", &[result, limit]) => {
                self.ask(result, |call, out| device::get_limit(call, out, limit as u32))
            }
            ("DeviceGetAttribute", &[result, attribute, ordinal]) => self
                .ask(result, |call, out| {
                    device::attribute(call, out, attribute as u32, ordinal as i32)
                }),
            ("FuncGetAttributes", &[result, kernel]) => {
                let kernel = self.call.nested_kernel(family, kernel)?;
                self.ask(result, |call, out| out.set(function::describe(call.function(kernel)?)))
            }
            (
                "OccupancyMaxActiveBlocksPerMultiprocessor"
                | "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
                &[result, kernel, threads, shared, ..],
            ) => {
                let kernel = self.call.nested_kernel(family, kernel)?;
                self.ask(result, |call, out| {
                    out.set(call.function(kernel)?.occupancy(threads as u32, shared))
                })
            }
            _ => {
                name_once(self.request.name);
                Err(Error::NotSupported)
            }
        }
    }

    fn family(&mut self) -> Result<&mut Family> {
        self.call.families.find(self.family)
    }

    fn stream(&self, handle: Handle) -> NestedStream {
        let Request { block, thread, .. } = self.request;
        match handle {
            0 if !self.per_thread => NestedStream::Implicit(block, None),
            cudaStreamLegacy => NestedStream::Implicit(block, None),
            0 | cudaStreamPerThread => NestedStream::Implicit(block, Some(thread)),
            TAIL_STREAM => NestedStream::Tail,
            FIRE_AND_FORGET_STREAM => NestedStream::FireAndForget,
            _ => NestedStream::Named(handle),
        }
    }

    /// The shape is the grid, the block and the bytes of shared memory.
    fn prepare(&mut self, kernel: u64, shape: &[u64]) -> Result<KernelLaunch> {
        let [x, y, z, width, height, depth, shared] =
            <[u64; 7]>::try_from(shape).or(Err(Error::InvalidValue))?.map(|it| it as u32);
        let kernel = self.call.nested_kernel(self.family, kernel)?;
        prepare_launch(&mut self.call, kernel, [x, y, z], [width, height, depth], shared.into())
    }

    fn enqueue(&mut self, stream: Handle, operation: Operation) -> Result {
        let stream = self.stream(stream);
        self.call.enqueue_nested(self.family, stream, operation)
    }

    /// Each end is an address and a pitch.
    fn copy(
        &mut self,
        ends: [(Address, u64); 2],
        [width, height]: [u64; 2],
        kind: u64,
        stream: Handle,
    ) -> Result {
        let [dstPtr, srcPtr] =
            ends.map(|(ptr, pitch)| cudaPitchedPtr { ptr, pitch, xsize: width, ysize: height });
        let extent = cudaExtent { width, height, depth: 1 };
        self.copy_described(
            cudaMemcpy3DParms { dstPtr, srcPtr, extent, kind: kind as u32, ..Default::default() },
            stream,
        )
    }

    fn copy_described(&mut self, parameters: cudaMemcpy3DParms, stream: Handle) -> Result {
        require(
            matches!(parameters.kind, cudaMemcpyDeviceToDevice | cudaMemcpyDefault),
            Error::InvalidMemcpyDirection,
        )?;
        // No other address is safe to take for the host's.
        let copy = transfer::described(
            &self.call,
            cudaMemcpy3DParms { kind: cudaMemcpyDeviceToDevice, ..parameters },
        )?;
        self.enqueue(stream, Operation::Copy(copy.into()))
    }

    fn fill(
        &mut self,
        [address, pitch, height]: [u64; 3],
        value: u64,
        extent: [u64; 3],
        stream: Handle,
    ) -> Result {
        let fill = self.call.prepare_fill(
            Region { address, pitch, height },
            extent,
            (value as u8).into(),
            1,
        )?;
        self.enqueue(stream, Operation::Fill(fill))
    }

    fn ask<T: Copy + Default>(
        &mut self,
        result: Address,
        query: impl FnOnce(&mut ApiCall, Out<T>) -> Result,
    ) -> Result {
        let mut value = T::default();
        // SAFETY: the value outlives the query.
        query(&mut self.call, unsafe { Out::new(&raw mut value) })?;
        self.give(result, value)
    }

    /// For types without padding.
    fn give<T: Copy>(&mut self, result: Address, value: T) -> Result {
        ensure(result != 0)?;
        // SAFETY: all its bytes are initialised.
        let bytes =
            unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) };
        self.fault = self.request.memory.write(result, bytes).err();
        Ok(())
    }

    /// # Safety
    /// Any bytes are a `T`.
    unsafe fn take<T>(&mut self, address: Address) -> Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the bytes are the value's, and initialised.
        self.fault = self
            .request
            .memory
            .read(address, unsafe {
                std::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>())
            })
            .err();
        // SAFETY: the caller's promise.
        ensure(self.fault.is_none()).map(|()| unsafe { value.assume_init() })
    }
}
