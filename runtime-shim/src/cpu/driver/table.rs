//! The driver's functions that the CPU device has, and the calls that look them up by name.
//!
//! A line is a name, the version of CUDA from which it stands for the name without its `_vN`, and:
//!
//! - `cpu(f)`: `f` takes an `ApiCall`, and the call fails once a kernel has faulted.
//! - `current(f)`: the same, and it needs a current context.
//! - `streamed(f)`: the same as `cpu`, with a twin for per-thread streams.
//! - `query(f)`: it still works after a fault.
//! - `raw(f)`: `f` is a C function itself, and needs no `cuInit`.

use super::{
    contexts, copies, devices, functions, mappings, modules, nodes, pointers, tensor_maps, textures,
};
use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::*;
use crate::cpu::handler::rules::{CONTEXT, DRIVER, PER_THREAD, STICKY};
use crate::cpu::handler::{Handler, named};
use crate::cpu::last_error::{name_once, record};

macro_rules! functions {
    ($($name:ident $($since:literal)? => $kind:ident($path:path);)*) => {
        /// One text, which needs no relocations.
        const NAMES: &str = concat!($(stringify!($name $($since)?), ";"),*);

        fn code(index: usize, per_thread: bool) -> Code {
            #[allow(non_camel_case_types)]
            enum Place { $($name),* }
            match index {
                $(_ if index == Place::$name as usize => named(stringify!($name), functions!(@$kind $path, per_thread)),)*
                _ => unreachable!("each name has a line"),
            }
        }
    };
    (@raw $path:path, $twin:ident) => { $path as Code };
    (@query $path:path, $twin:ident) => { $path.export::<DRIVER>() };
    (@cpu $path:path, $twin:ident) => { $path.export::<{ DRIVER | STICKY }>() };
    (@current $path:path, $twin:ident) => { $path.export::<{ DRIVER | STICKY | CONTEXT }>() };
    (@streamed $path:path, $twin:ident) => {
        match $twin {
            true => $path.export::<{ DRIVER | STICKY | PER_THREAD }>(),
            false => $path.export::<{ DRIVER | STICKY }>(),
        }
    };
}

/// Each function's name, version and index.
fn lines() -> impl Iterator<Item = (&'static str, u32, usize)> {
    NAMES.split_terminator(';').enumerate().map(|(index, line)| {
        let (name, since) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        (name, since.parse().unwrap_or(0), index)
    })
}

/// The code for a name that the driver's library exports.
pub fn exported(name: &str) -> Option<Code> {
    let twin_of = name.strip_suffix("_ptsz").or(name.strip_suffix("_ptds"));
    let (.., index) = lines().find(|line| line.0 == twin_of.unwrap_or(name))?;
    Some(code(index, twin_of.is_some()))
}

extern "C" fn address_of(name: Text, address: Out<Code>, version: u32, flags: u64) -> Status {
    let status = address_and_result_of(name, address, version, flags, Out::NULL);
    match address.get() {
        Ok(code) if status == Status::SUCCESS && code.is_null() => Error::SymbolNotFound.into(),
        _ => status,
    }
}

extern "C" fn address_and_result_of(
    name: Text,
    address: Out<Code>,
    version: u32,
    flags: u64,
    result: Out<u32>,
) -> Status {
    look_up(name, address, version, flags, result).into()
}

fn look_up(name: Text, address: Out<Code>, version: u32, flags: u64, result: Out<u32>) -> Result {
    ensure(
        version <= CUDART_VERSION as u32 && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
    )?;
    let name = name.get()?.to_string_lossy();
    let versions = || lines().filter(|line| line.0.split('_').next() == Some(&name));
    let latest = versions().filter(|line| line.1 <= version).max_by_key(|line| line.1);
    result.set_optional(match (latest, versions().next()) {
        (Some(_), _) => CU_GET_PROC_ADDRESS_SUCCESS,
        (None, Some(_)) => CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT,
        (None, None) => CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
    });
    let per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    address.set(latest.map_or(std::ptr::null(), |(.., index)| code(index, per_thread)))
}

/// `cudaGetDriverEntryPointByVersion`. For its `TWIN`, flags of 0 ask for per-thread streams.
pub extern "C" fn entry_point_by_version<const TWIN: bool>(
    name: Text,
    address: Out<Code>,
    version: u32,
    flags: u64,
    result: Out<u32>,
) -> Status {
    let default = if TWIN { CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM } else { 0 };
    let outcome = look_up(name, address, version, if flags == 0 { default } else { flags }, result);
    if let (Ok(()), Ok(name), Ok(true)) = (outcome, name.get(), address.get().map(Code::is_null)) {
        name_once(&name.to_string_lossy());
    }
    devices::init(0);
    record(outcome)
}

pub extern "C" fn entry_point<const TWIN: bool>(
    name: Text,
    address: Out<Code>,
    flags: u64,
    result: Out<u32>,
) -> Status {
    entry_point_by_version::<TWIN>(name, address, CUDART_VERSION as u32, flags, result)
}

functions! {
    // The driver
    cuInit => raw(devices::init);
    cuDriverGetVersion => raw(devices::version);
    cuGetErrorName => raw(devices::error_name);
    cuGetErrorString => raw(devices::error_description);
    cuGetProcAddress => raw(address_of);
    cuGetProcAddress_v2 12000 => raw(address_and_result_of);
    cuProfilerStart => current(device::nothing_to_do);
    cuProfilerStop => current(device::nothing_to_do);

    // The device
    cuDeviceGet => query(devices::get);
    cuDeviceGetCount => query(device::count);
    cuDeviceGetName => query(devices::name);
    cuDeviceGetUuid => query(devices::uuid);
    cuDeviceGetUuid_v2 11040 => query(devices::uuid);
    cuDeviceTotalMem_v2 3020 => query(devices::total_memory);
    cuDeviceGetAttribute => query(devices::attribute);
    cuDeviceComputeCapability => query(devices::capability);
    cuDeviceGetPCIBusId => query(device::pci_bus_id);
    cuDeviceGetByPCIBusId => query(device::by_pci_bus_id);
    cuDeviceCanAccessPeer => query(device::can_access_peer);
    cuDeviceGetP2PAttribute => query(device::no_peer);

    // Contexts
    cuDevicePrimaryCtxRetain => query(contexts::retain_primary);
    cuDevicePrimaryCtxRelease => query(contexts::release_primary);
    cuDevicePrimaryCtxRelease_v2 11000 => query(contexts::release_primary);
    cuDevicePrimaryCtxReset_v2 11000 => query(contexts::reset_primary);
    cuDevicePrimaryCtxSetFlags_v2 11000 => query(contexts::set_primary_flags);
    cuDevicePrimaryCtxGetState => query(contexts::primary_state);
    cuCtxCreate_v2 3020 => query(contexts::create);
    cuCtxCreate_v3 11040 => query(contexts::create_with_affinity);
    cuCtxCreate_v4 12050 => query(contexts::create_described);
    cuCtxDestroy_v2 4000 => query(contexts::destroy);
    cuCtxPushCurrent_v2 4000 => query(contexts::push);
    cuCtxPopCurrent_v2 4000 => query(contexts::pop);
    cuCtxSetCurrent => query(contexts::set_current);
    cuCtxGetCurrent => query(contexts::get_current);
    cuCtxGetDevice => current(device::get);
    cuCtxGetDevice_v2 13000 => query(contexts::get_device);
    cuCtxGetId => query(contexts::id);
    cuCtxGetApiVersion => query(contexts::api_version);
    cuCtxGetFlags => current(device::get_flags);
    cuCtxSetFlags => current(contexts::set_flags);
    cuCtxSynchronize => current(device::synchronize);
    cuCtxSynchronize_v2 13000 => cpu(contexts::synchronize);
    cuCtxGetLimit => current(device::get_limit);
    cuCtxSetLimit => current(device::set_limit);
    cuCtxGetCacheConfig => current(device::get_cache_preference);
    cuCtxSetCacheConfig => current(device::set_cache_preference);
    cuCtxGetSharedMemConfig => current(device::get_bank_size);
    cuCtxSetSharedMemConfig => current(device::set_bank_size);
    cuCtxGetStreamPriorityRange => current(device::priority_range);
    cuCtxResetPersistingL2Cache => current(device::nothing_to_do);
    cuCtxEnablePeerAccess => current(device::no_peer);
    cuCtxDisablePeerAccess => current(device::no_peer);

    // Modules and libraries
    cuModuleLoad => current(modules::load_file);
    cuModuleLoadData => current(modules::load_data);
    cuModuleLoadFatBinary => current(modules::load_data);
    cuModuleLoadDataEx => current(modules::load_with_options);
    cuModuleUnload => cpu(library::unload);
    cuModuleGetLoadingMode => query(modules::loading_mode);
    cuModuleGetFunction => cpu(library::kernel);
    cuModuleGetFunctionCount => cpu(library::kernel_count);
    cuModuleEnumerateFunctions => cpu(library::kernels);
    cuModuleGetGlobal_v2 3020 => cpu(library::variable);
    cuLibraryLoadData => cpu(library::load_data);
    cuLibraryLoadFromFile => cpu(library::load_file);
    cuLibraryUnload => cpu(library::unload);
    cuLibraryGetKernel => cpu(library::kernel);
    cuLibraryGetKernelCount => cpu(library::kernel_count);
    cuLibraryEnumerateKernels => cpu(library::kernels);
    cuLibraryGetModule => current(modules::of_library);
    cuLibraryGetGlobal => cpu(library::variable);
    cuLibraryGetManaged => cpu(library::managed_variable);
    cuLinkCreate_v2 6050 => current(modules::create_link);
    cuLinkAddData_v2 6050 => cpu(modules::link_data);
    cuLinkAddFile_v2 6050 => cpu(modules::link_file);
    cuLinkComplete => cpu(modules::complete_link);
    cuLinkDestroy => cpu(modules::destroy_link);

    // Kernels, launches and occupancy
    cuKernelGetFunction => current(function::handle);
    cuKernelGetLibrary => cpu(modules::of_function);
    cuKernelGetAttribute => cpu(functions::attribute);
    cuKernelSetAttribute => cpu(functions::set_kernel_attribute);
    cuKernelSetCacheConfig => cpu(function::set_cache_preference);
    cuKernelGetName => cpu(function::name);
    cuKernelGetParamInfo => cpu(function::parameter);
    cuFuncGetModule => cpu(modules::of_function);
    cuFuncGetAttribute => cpu(functions::attribute);
    cuFuncSetAttribute => cpu(function::set_attribute);
    cuFuncSetCacheConfig => cpu(function::set_cache_preference);
    cuFuncSetSharedMemConfig => cpu(function::set_bank_size);
    cuFuncGetName => cpu(function::name);
    cuFuncGetParamInfo => cpu(function::parameter);
    cuFuncIsLoaded => cpu(functions::is_loaded);
    cuFuncLoad => cpu(functions::load);
    cuLaunchKernel => streamed(functions::launch);
    cuLaunchKernelEx => streamed(functions::launch_extended);
    cuLaunchCooperativeKernel => streamed(functions::launch_cooperative);
    cuLaunchHostFunc => streamed(stream::launch_host_function);
    cuOccupancyMaxActiveBlocksPerMultiprocessor => cpu(function::max_active_blocks);
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        => cpu(function::max_active_blocks_with_flags);
    cuOccupancyMaxPotentialBlockSize => cpu(functions::best_block_size);
    cuOccupancyMaxPotentialBlockSizeWithFlags => cpu(functions::best_block_size);
    cuOccupancyMaxActiveClusters => cpu(function::max_active_clusters);
    cuOccupancyMaxPotentialClusterSize => cpu(function::max_cluster_size);
    cuOccupancyAvailableDynamicSMemPerBlock => cpu(function::available_dynamic_shared);

    // Streams and events
    cuStreamCreate => current(stream::create_with_flags);
    cuStreamCreateWithPriority => current(stream::create_with_priority);
    cuStreamDestroy_v2 4000 => cpu(stream::destroy);
    cuStreamSynchronize => streamed(stream::synchronize);
    cuStreamQuery => streamed(stream::query);
    cuStreamGetFlags => streamed(stream::flags);
    cuStreamGetPriority => streamed(stream::priority);
    cuStreamGetId => streamed(stream::id);
    cuStreamGetDevice => streamed(stream::device);
    cuStreamGetCtx => streamed(contexts::of_stream);
    cuStreamGetCtx_v2 12050 => streamed(contexts::of_stream_or_green);
    cuStreamGetAttribute => streamed(stream::get_attribute);
    cuStreamSetAttribute => streamed(stream::set_attribute);
    cuStreamCopyAttributes => streamed(stream::copy_attributes);
    cuStreamAddCallback => streamed(stream::add_callback);
    cuStreamWaitEvent => streamed(event::wait);
    cuStreamWriteValue32_v2 11070 => streamed(copies::write_32);
    cuEventCreate => current(event::create_with_flags);
    cuEventDestroy_v2 4000 => cpu(event::destroy);
    cuEventRecord => streamed(event::record);
    cuEventRecordWithFlags => streamed(event::record_with_flags);
    cuEventQuery => cpu(event::query);
    cuEventSynchronize => cpu(event::synchronize);
    cuEventElapsedTime => cpu(event::elapsed_time);
    cuEventElapsedTime_v2 12080 => cpu(event::elapsed_time);

    // Memory
    cuMemGetInfo_v2 3020 => current(memory::info);
    cuMemAlloc_v2 3020 => current(pointers::allocate);
    cuMemAllocPitch_v2 3020 => current(pointers::allocate_pitched);
    cuMemAllocManaged => current(pointers::allocate_managed);
    cuMemFree_v2 3020 => cpu(memory::free);
    cuMemGetAddressRange_v2 3020 => cpu(pointers::range);
    cuMemAllocHost_v2 3020 => current(memory::malloc_host);
    cuMemHostAlloc => current(memory::host_alloc);
    cuMemFreeHost => cpu(memory::free_host);
    cuMemHostRegister_v2 6050 => current(memory::host_register);
    cuMemHostUnregister => cpu(memory::host_unregister);
    cuMemHostGetDevicePointer_v2 3020 => cpu(memory::host_device_pointer);
    cuMemHostGetFlags => cpu(memory::host_flags);
    cuPointerGetAttribute => cpu(pointers::attribute);
    cuPointerGetAttributes => cpu(pointers::attributes);
    cuMemAdvise_v2 12020 => cpu(managed::advise);
    cuMemPrefetchAsync_v2 12020 => streamed(managed::prefetch);
    cuMemRangeGetAttribute => cpu(managed::range_attribute);
    cuMemRangeGetAttributes => cpu(managed::range_attributes);
    cuStreamAttachMemAsync => streamed(managed::attach);
    cuIpcGetMemHandle => cpu(memory::share);
    cuIpcOpenMemHandle_v2 11000 => current(memory::open_shared);
    cuIpcCloseMemHandle => cpu(memory::close_shared);
    cuIpcGetEventHandle => cpu(event::share);
    cuIpcOpenEventHandle => current(event::open_shared);

    // Virtual memory
    cuMemGetAllocationGranularity => cpu(mappings::granularity);
    cuMemAddressReserve => cpu(mappings::reserve);
    cuMemAddressFree => cpu(mappings::free);
    cuMemCreate => cpu(mappings::create);
    cuMemRelease => cpu(mappings::release);
    cuMemRetainAllocationHandle => cpu(mappings::retain);
    cuMemGetAllocationPropertiesFromHandle => cpu(mappings::properties);
    cuMemMap => cpu(mappings::map);
    cuMemUnmap => cpu(mappings::unmap);
    cuMemSetAccess => cpu(mappings::set_access);
    cuMemGetAccess => cpu(mappings::get_access);
    cuMemExportToShareableHandle => cpu(mappings::export);
    cuMemImportFromShareableHandle => cpu(mappings::import);

    // Copies and fills
    cuMemcpy => streamed(copies::any);
    cuMemcpyAsync => streamed(copies::any_async);
    cuMemcpyPeer => streamed(copies::peer);
    cuMemcpyPeerAsync => streamed(copies::peer_async);
    cuMemcpyHtoD_v2 3020 => streamed(copies::to_device);
    cuMemcpyHtoDAsync_v2 3020 => streamed(copies::to_device_async);
    cuMemcpyDtoH_v2 3020 => streamed(copies::to_host);
    cuMemcpyDtoHAsync_v2 3020 => streamed(copies::to_host_async);
    cuMemcpyDtoD_v2 3020 => streamed(copies::within);
    cuMemcpyDtoDAsync_v2 3020 => streamed(copies::within_async);
    cuMemcpyHtoA_v2 3020 => streamed(copies::to_array);
    cuMemcpyDtoA_v2 3020 => streamed(copies::to_array);
    cuMemcpyHtoAAsync_v2 3020 => streamed(copies::to_array_async);
    cuMemcpyAtoH_v2 3020 => streamed(copies::from_array);
    cuMemcpyAtoD_v2 3020 => streamed(copies::from_array);
    cuMemcpyAtoHAsync_v2 3020 => streamed(copies::from_array_async);
    cuMemcpyAtoA_v2 3020 => streamed(copies::between_arrays);
    cuMemcpy2D_v2 3020 => streamed(copies::copy_2d);
    cuMemcpy2DUnaligned_v2 3020 => streamed(copies::copy_2d);
    cuMemcpy2DAsync_v2 3020 => streamed(copies::copy_2d_async);
    cuMemcpy3D_v2 3020 => streamed(copies::copy_3d);
    cuMemcpy3DAsync_v2 3020 => streamed(copies::copy_3d_async);
    cuMemcpy3DPeer => streamed(copies::copy_3d);
    cuMemcpy3DPeerAsync => streamed(copies::copy_3d_async);
    cuMemcpyBatchAsync_v2 13000 => streamed(batch::copy);
    cuMemcpy3DBatchAsync_v2 13000 => streamed(batch::copy_3d);
    cuMemPrefetchBatchAsync 13000 => streamed(batch::prefetch);
    cuMemDiscardBatchAsync 13000 => streamed(batch::discard);
    cuMemDiscardAndPrefetchBatchAsync 13000 => streamed(batch::prefetch);
    cuMemsetD8_v2 3020 => streamed(copies::fill_8);
    cuMemsetD16_v2 3020 => streamed(copies::fill_16);
    cuMemsetD32_v2 3020 => streamed(copies::fill_32);
    cuMemsetD2D8_v2 3020 => streamed(copies::fill_2d_8);
    cuMemsetD2D16_v2 3020 => streamed(copies::fill_2d_16);
    cuMemsetD2D32_v2 3020 => streamed(copies::fill_2d_32);
    cuMemsetD8Async => streamed(copies::fill_8_async);
    cuMemsetD16Async => streamed(copies::fill_16_async);
    cuMemsetD32Async => streamed(copies::fill_32_async);
    cuMemsetD2D8Async => streamed(copies::fill_2d_8_async);
    cuMemsetD2D16Async => streamed(copies::fill_2d_16_async);
    cuMemsetD2D32Async => streamed(copies::fill_2d_32_async);

    // Stream-ordered memory
    cuMemAllocAsync => streamed(pool::malloc);
    cuMemAllocFromPoolAsync => streamed(pool::malloc_from);
    cuMemFreeAsync => streamed(pool::free);
    cuMemPoolCreate => cpu(pool::create);
    cuMemPoolDestroy => cpu(pool::destroy);
    cuMemPoolTrimTo => cpu(pool::trim);
    cuMemPoolGetAttribute => cpu(pool::get_attribute);
    cuMemPoolSetAttribute => cpu(pool::set_attribute);
    cuMemPoolGetAccess => cpu(pool::get_access);
    cuMemPoolSetAccess => cpu(pool::set_access);
    cuDeviceGetDefaultMemPool => cpu(pool::device_default);
    cuDeviceGetMemPool => cpu(pool::device_current);
    cuDeviceSetMemPool => cpu(pool::set_device_current);
    cuMemGetDefaultMemPool => cpu(pool::default_at);
    cuMemGetMemPool => cpu(pool::current_at);
    cuMemSetMemPool => cpu(pool::set_current_at);
    cuDeviceGetGraphMemAttribute => cpu(pool::get_graph_memory);
    cuDeviceSetGraphMemAttribute => cpu(pool::set_graph_memory);
    cuDeviceGraphMemTrim => cpu(pool::trim_graph_memory);

    // Arrays, textures and surfaces
    cuArrayCreate_v2 3020 => current(textures::create_array);
    cuArray3DCreate_v2 3020 => current(textures::create_array_3d);
    cuArrayGetDescriptor_v2 3020 => cpu(textures::array_2d);
    cuArray3DGetDescriptor_v2 3020 => cpu(textures::array_3d);
    cuArrayDestroy => cpu(array::free);
    cuMipmappedArrayCreate => current(textures::create_mipmap);
    cuMipmappedArrayGetLevel => cpu(array::level);
    cuMipmappedArrayDestroy => cpu(array::free_mipmapped);
    cuTexObjectCreate => current(textures::create_texture);
    cuTexObjectDestroy => cpu(texture::destroy);
    cuTexObjectGetResourceDesc => cpu(textures::resource);
    cuTexObjectGetTextureDesc => cpu(textures::sampling);
    cuTexObjectGetResourceViewDesc => cpu(texture::view);
    cuSurfObjectCreate => current(textures::create_surface);
    cuSurfObjectDestroy => cpu(texture::destroy);
    cuSurfObjectGetResourceDesc => cpu(textures::resource);

    // Tensor maps
    cuTensorMapEncodeTiled => cpu(tensor_maps::encode_tiled);
    cuTensorMapEncodeIm2col => cpu(tensor_maps::encode_im2col);
    cuTensorMapReplaceAddress => cpu(tensor_maps::replace_address);

    // Stream capture
    cuStreamBeginCapture_v2 10010 => streamed(capture::begin);
    cuStreamBeginCaptureToGraph => streamed(capture::begin_to_graph);
    cuStreamEndCapture => streamed(capture::end);
    cuStreamIsCapturing => streamed(capture::is_capturing);
    cuStreamGetCaptureInfo_v3 12030 => streamed(capture::info);
    cuStreamUpdateCaptureDependencies_v2 12030 => streamed(capture::update_dependencies);
    cuThreadExchangeStreamCaptureMode => cpu(capture::exchange_mode);

    // Graphs
    cuGraphCreate => cpu(graph::create);
    cuGraphConditionalHandleCreate => cpu(nodes::create_condition);
    cuGraphDestroy => cpu(graph::destroy);
    cuGraphDestroyNode => cpu(graph::destroy_node);
    cuGraphClone => cpu(graph::clone);
    cuGraphNodeFindInClone => cpu(graph::find_in_clone);
    cuGraphNodeGetType => cpu(graph::node_type);
    cuGraphGetNodes => cpu(graph::nodes);
    cuGraphGetRootNodes => cpu(graph::root_nodes);
    cuGraphGetEdges_v2 12030 => cpu(graph::edges);
    cuGraphNodeGetDependencies_v2 12030 => cpu(graph::dependencies);
    cuGraphNodeGetDependentNodes_v2 12030 => cpu(graph::dependents);
    cuGraphAddDependencies_v2 12030 => cpu(graph::add_dependencies);
    cuGraphRemoveDependencies_v2 12030 => cpu(graph::remove_dependencies);
    cuGraphDebugDotPrint => cpu(graph::print_dot);
    cuGraphAddNode_v2 12030 => cpu(nodes::add_any);
    cuGraphNodeSetParams => cpu(nodes::set_any);
    cuGraphExecNodeSetParams => cpu(nodes::set_executable_any);
    cuGraphAddKernelNode_v2 12000 => cpu(nodes::add_kernel);
    cuGraphKernelNodeGetParams_v2 12000 => cpu(nodes::get_kernel);
    cuGraphKernelNodeSetParams_v2 12000 => cpu(nodes::set_kernel);
    cuGraphExecKernelNodeSetParams_v2 12000 => cpu(nodes::set_executable_kernel);
    cuGraphAddMemcpyNode => cpu(nodes::add_memcpy);
    cuGraphMemcpyNodeGetParams => cpu(nodes::get_memcpy);
    cuGraphMemcpyNodeSetParams => cpu(nodes::set_memcpy);
    cuGraphExecMemcpyNodeSetParams => cpu(nodes::set_executable_memcpy);
    cuGraphAddMemsetNode => cpu(node::add_memset);
    cuGraphMemsetNodeGetParams => cpu(node::get_memset);
    cuGraphMemsetNodeSetParams => cpu(node::set_memset);
    cuGraphExecMemsetNodeSetParams => cpu(node::set_executable_memset);
    cuGraphAddHostNode => cpu(node::add_host);
    cuGraphHostNodeGetParams => cpu(node::get_host);
    cuGraphHostNodeSetParams => cpu(node::set_host);
    cuGraphExecHostNodeSetParams => cpu(node::set_executable_host);
    cuGraphAddEventRecordNode => cpu(node::add_record_event);
    cuGraphEventRecordNodeGetEvent => cpu(node::get_record_event);
    cuGraphEventRecordNodeSetEvent => cpu(node::set_record_event);
    cuGraphExecEventRecordNodeSetEvent => cpu(node::set_executable_record_event);
    cuGraphAddEventWaitNode => cpu(node::add_wait_event);
    cuGraphEventWaitNodeGetEvent => cpu(node::get_wait_event);
    cuGraphEventWaitNodeSetEvent => cpu(node::set_wait_event);
    cuGraphExecEventWaitNodeSetEvent => cpu(node::set_executable_wait_event);
    cuGraphAddEmptyNode => cpu(node::add_empty);
    cuGraphAddChildGraphNode => cpu(node::add_child);
    cuGraphChildGraphNodeGetGraph => cpu(node::get_child);
    cuGraphExecChildGraphNodeSetParams => cpu(node::set_executable_child);
    cuGraphAddMemAllocNode => cpu(node::add_allocation);
    cuGraphMemAllocNodeGetParams => cpu(node::get_allocation);
    cuGraphAddMemFreeNode => cpu(node::add_free);
    cuGraphMemFreeNodeGetParams => cpu(node::get_free);
    cuGraphKernelNodeGetAttribute => cpu(node::get_kernel_attribute);
    cuGraphKernelNodeSetAttribute => cpu(node::set_kernel_attribute);
    cuGraphKernelNodeCopyAttributes => cpu(node::copy_kernel_attributes);
    cuGraphInstantiateWithFlags => cpu(executable::instantiate);
    cuGraphInstantiateWithParams => streamed(executable::instantiate_with_parameters);
    cuGraphExecDestroy => cpu(executable::destroy);
    cuGraphExecGetFlags => cpu(executable::flags);
    cuGraphExecUpdate_v2 12000 => cpu(executable::update);
    cuGraphNodeGetEnabled => cpu(executable::get_enabled);
    cuGraphNodeSetEnabled => cpu(executable::set_enabled);
    cuGraphUpload => streamed(executable::upload);
    cuGraphLaunch => streamed(executable::launch);
    cuUserObjectCreate => cpu(user_object::create);
    cuUserObjectRetain => cpu(user_object::retain);
    cuUserObjectRelease => cpu(user_object::release);
    cuGraphRetainUserObject => cpu(user_object::retain_in_graph);
    cuGraphReleaseUserObject => cpu(user_object::release_from_graph);
}
