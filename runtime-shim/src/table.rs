//! Every function that libcudart 13 exports. On a GPU each is forwarded to NVIDIA's library.
//!
//! A line is `name | name under per-thread streams => what serves it without a GPU`:
//!
//! - `cpu(f)`: `f` takes an `ApiCall`, and the call fails once a kernel has faulted.
//! - `query(f)`: the same, but it still works after a fault.
//! - `raw(f)`: `f` is a C function itself.
//! - `pure(f)`: the same, and it answers even if no device could be opened.
//! - `deferred(hold, f)`: a registration, which `hold` keeps until a device is chosen.
//! - `renamed(name)`: another entry serves it, on a GPU too.
//! - nothing: it returns `cudaErrorNotSupported`, and says so once.

use crate::cpu::api::*;
use crate::cpu::driver::table as driver;
use crate::dispatch::{exports, registration};

exports! {
    // Registration
    __cudaRegisterFatBinary => deferred(registration::fat_binary, register::fat_binary);
    __cudaRegisterFatBinaryEnd => deferred(registration::end, register::init_module);
    __cudaRegisterFunction => deferred(registration::function, register::function);
    __cudaRegisterVar => deferred(registration::variable, register::variable);
    __cudaRegisterManagedVar => deferred(registration::managed, register::managed);
    __cudaRegisterHostVar => deferred(registration::host_variable, register::ignore);
    __cudaRegisterUnifiedTable => deferred(registration::unified_table, register::ignore);
    __cudaInitModule => deferred(registration::init_module, register::init_module);
    __cudaUnregisterFatBinary => deferred(registration::unregister, register::unregister);

    // Launches
    __cudaPushCallConfiguration => pure(launch::push_configuration);
    __cudaPopCallConfiguration => pure(launch::pop_configuration);
    __cudaLaunchKernel | __cudaLaunchKernel_ptsz => cpu(launch::kernel);
    cudaLaunchKernel | cudaLaunchKernel_ptsz => cpu(launch::kernel);
    cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz => cpu(launch::extended);
    cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz => cpu(launch::cooperative);

    // Kernels and occupancy
    __cudaGetKernel => query(function::handle);
    cudaGetKernel => cpu(function::handle);
    cudaGetFuncBySymbol => cpu(function::handle);
    cudaFuncGetAttributes => cpu(function::attributes);
    cudaFuncGetName => cpu(function::name);
    cudaFuncGetParamInfo => cpu(function::parameter);
    cudaFuncSetAttribute => cpu(function::set_attribute);
    cudaFuncSetCacheConfig => cpu(function::set_cache_preference);
    cudaFuncSetSharedMemConfig => cpu(function::set_bank_size);
    cudaKernelSetAttributeForDevice => cpu(function::set_attribute_for_device);
    cudaOccupancyMaxActiveClusters => cpu(function::max_active_clusters);
    cudaOccupancyMaxPotentialClusterSize => cpu(function::max_cluster_size);
    cudaOccupancyAvailableDynamicSMemPerBlock => cpu(function::available_dynamic_shared);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor => cpu(function::max_active_blocks);
    cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        => cpu(function::max_active_blocks_with_flags);

    // Code that the program loads, and the driver's functions
    cudaLibraryLoadData => cpu(library::load_data);
    cudaLibraryLoadFromFile => cpu(library::load_file);
    cudaLibraryUnload => cpu(library::unload);
    cudaLibraryGetKernel => cpu(library::kernel);
    cudaLibraryGetKernelCount => cpu(library::kernel_count);
    cudaLibraryEnumerateKernels => cpu(library::kernels);
    cudaLibraryGetGlobal => cpu(library::variable);
    cudaLibraryGetManaged => cpu(library::managed_variable);
    cudaGetDriverEntryPoint => raw(driver::entry_point::<false>);
    cudaGetDriverEntryPoint_ptsz => raw(driver::entry_point::<true>);
    cudaGetDriverEntryPointByVersion => raw(driver::entry_point_by_version::<false>);
    cudaGetDriverEntryPointByVersion_ptsz => raw(driver::entry_point_by_version::<true>);

    // Errors and versions
    cudaGetLastError => raw(error::take_last);
    cudaPeekAtLastError => raw(error::peek_at_last);
    cudaGetErrorName => pure(error::name);
    cudaGetErrorString => pure(error::description);
    cudaDriverGetVersion => raw(error::version);
    cudaRuntimeGetVersion => pure(error::version);

    // The device
    cudaGetDeviceCount => query(device::count);
    cudaGetDevice => query(device::get);
    cudaSetDevice => query(device::set);
    cudaChooseDevice => query(device::choose);
    cudaSetValidDevices => query(device::set_valid);
    cudaInitDevice => query(device::init);
    cudaGetDeviceProperties => query(device::properties);
    cudaDeviceGetAttribute => query(device::attribute);
    cudaGetDeviceFlags => query(device::get_flags);
    cudaSetDeviceFlags => query(device::init_with_flags);
    cudaDeviceGetPCIBusId => query(device::pci_bus_id);
    cudaDeviceGetByPCIBusId => query(device::by_pci_bus_id);
    cudaDeviceCanAccessPeer => query(device::can_access_peer);
    cudaDeviceReset => query(reset::device);
    cudaDeviceSynchronize => cpu(device::synchronize);
    cudaDeviceGetLimit => cpu(device::get_limit);
    cudaDeviceSetLimit => cpu(device::set_limit);
    cudaDeviceGetCacheConfig => cpu(device::get_cache_preference);
    cudaDeviceSetCacheConfig => cpu(device::set_cache_preference);
    cudaDeviceGetSharedMemConfig => cpu(device::get_bank_size);
    cudaDeviceSetSharedMemConfig => cpu(device::set_bank_size);
    cudaDeviceGetStreamPriorityRange => cpu(device::priority_range);
    cudaDeviceEnablePeerAccess => cpu(device::no_peer);
    cudaDeviceDisablePeerAccess => cpu(device::no_peer);
    cudaDeviceGetP2PAttribute => cpu(device::no_peer);
    cudaCtxResetPersistingL2Cache => cpu(device::nothing_to_do);
    cudaProfilerStart => cpu(device::nothing_to_do);
    cudaProfilerStop => cpu(device::nothing_to_do);

    // Removed in CUDA 13
    cudaThreadSynchronize => renamed(cudaDeviceSynchronize);
    cudaThreadExit => renamed(cudaDeviceReset);
    cudaThreadGetLimit => renamed(cudaDeviceGetLimit);
    cudaThreadSetLimit => renamed(cudaDeviceSetLimit);
    cudaThreadGetCacheConfig => renamed(cudaDeviceGetCacheConfig);
    cudaThreadSetCacheConfig => renamed(cudaDeviceSetCacheConfig);

    // Streams
    cudaStreamCreate => cpu(stream::create);
    cudaStreamCreateWithFlags => cpu(stream::create_with_flags);
    cudaStreamCreateWithPriority => cpu(stream::create_with_priority);
    cudaStreamDestroy => cpu(stream::destroy);
    cudaStreamSynchronize | cudaStreamSynchronize_ptsz => cpu(stream::synchronize);
    cudaStreamQuery | cudaStreamQuery_ptsz => cpu(stream::query);
    cudaStreamGetFlags | cudaStreamGetFlags_ptsz => cpu(stream::flags);
    cudaStreamGetPriority | cudaStreamGetPriority_ptsz => cpu(stream::priority);
    cudaStreamGetId | cudaStreamGetId_ptsz => cpu(stream::id);
    cudaStreamGetDevice | cudaStreamGetDevice_ptsz => cpu(stream::device);
    cudaStreamGetAttribute | cudaStreamGetAttribute_ptsz => cpu(stream::get_attribute);
    cudaStreamSetAttribute | cudaStreamSetAttribute_ptsz => cpu(stream::set_attribute);
    cudaStreamCopyAttributes | cudaStreamCopyAttributes_ptsz => cpu(stream::copy_attributes);
    cudaStreamAddCallback | cudaStreamAddCallback_ptsz => cpu(stream::add_callback);
    cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz => cpu(stream::launch_host_function);

    // Events
    cudaEventCreate => cpu(event::create);
    cudaEventCreateWithFlags => cpu(event::create_with_flags);
    cudaEventDestroy => cpu(event::destroy);
    cudaEventRecord | cudaEventRecord_ptsz => cpu(event::record);
    cudaEventRecordWithFlags | cudaEventRecordWithFlags_ptsz => cpu(event::record_with_flags);
    cudaEventQuery => cpu(event::query);
    cudaEventSynchronize => cpu(event::synchronize);
    cudaEventElapsedTime => cpu(event::elapsed_time);
    cudaIpcGetEventHandle => cpu(event::share);
    cudaIpcOpenEventHandle => cpu(event::open_shared);
    cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz => cpu(event::wait);

    // Memory
    cudaMalloc => cpu(memory::malloc);
    cudaMallocPitch => cpu(memory::malloc_pitch);
    cudaMalloc3D => cpu(memory::malloc_3d);
    cudaMallocManaged => cpu(memory::malloc_managed);
    cudaFree => cpu(memory::free);
    cudaMallocHost => cpu(memory::malloc_host);
    cudaHostAlloc => cpu(memory::host_alloc);
    cudaFreeHost => cpu(memory::free_host);
    cudaHostRegister => cpu(memory::host_register);
    cudaHostUnregister => cpu(memory::host_unregister);
    cudaHostGetDevicePointer => cpu(memory::host_device_pointer);
    cudaHostGetFlags => cpu(memory::host_flags);
    cudaMemGetInfo => cpu(memory::info);
    cudaPointerGetAttributes => cpu(memory::pointer_attributes);
    cudaGetSymbolAddress => cpu(memory::symbol_address);
    cudaGetSymbolSize => cpu(memory::symbol_size);
    cudaIpcGetMemHandle => cpu(memory::share);
    cudaIpcOpenMemHandle => cpu(memory::open_shared);
    cudaIpcCloseMemHandle => cpu(memory::close_shared);
    cudaMemAdvise => cpu(managed::advise);
    cudaMemPrefetchAsync | cudaMemPrefetchAsync_ptsz => cpu(managed::prefetch);
    cudaMemRangeGetAttribute => cpu(managed::range_attribute);
    cudaMemRangeGetAttributes => cpu(managed::range_attributes);
    cudaStreamAttachMemAsync | cudaStreamAttachMemAsync_ptsz => cpu(managed::attach);

    // Copies and fills
    cudaMemcpy | cudaMemcpy_ptds => cpu(copy::memcpy);
    cudaMemcpy2D | cudaMemcpy2D_ptds => cpu(copy::memcpy_2d);
    cudaMemcpy2DArrayToArray | cudaMemcpy2DArrayToArray_ptds => cpu(copy::memcpy_2d_array_to_array);
    cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz => cpu(copy::memcpy_2d_async);
    cudaMemcpy2DFromArray | cudaMemcpy2DFromArray_ptds => cpu(copy::memcpy_2d_from_array);
    cudaMemcpy2DFromArrayAsync | cudaMemcpy2DFromArrayAsync_ptsz
        => cpu(copy::memcpy_2d_from_array_async);
    cudaMemcpy2DToArray | cudaMemcpy2DToArray_ptds => cpu(copy::memcpy_2d_to_array);
    cudaMemcpy2DToArrayAsync | cudaMemcpy2DToArrayAsync_ptsz => cpu(copy::memcpy_2d_to_array_async);
    cudaMemcpy3D | cudaMemcpy3D_ptds => cpu(copy::memcpy_3d);
    cudaMemcpy3DAsync | cudaMemcpy3DAsync_ptsz => cpu(copy::memcpy_3d_async);
    cudaMemcpy3DPeer | cudaMemcpy3DPeer_ptds => cpu(copy::memcpy_3d_peer);
    cudaMemcpy3DPeerAsync | cudaMemcpy3DPeerAsync_ptsz => cpu(copy::memcpy_3d_peer_async);
    cudaMemcpyArrayToArray | cudaMemcpyArrayToArray_ptds => cpu(copy::memcpy_array_to_array);
    cudaMemcpyAsync | cudaMemcpyAsync_ptsz => cpu(copy::memcpy_async);
    cudaMemcpyFromArray | cudaMemcpyFromArray_ptds => cpu(copy::memcpy_from_array);
    cudaMemcpyFromArrayAsync | cudaMemcpyFromArrayAsync_ptsz => cpu(copy::memcpy_from_array_async);
    cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds => cpu(copy::memcpy_from_symbol);
    cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz
        => cpu(copy::memcpy_from_symbol_async);
    cudaMemcpyPeer => cpu(copy::memcpy_peer);
    cudaMemcpyPeerAsync => cpu(copy::memcpy_peer_async);
    cudaMemcpyToArray | cudaMemcpyToArray_ptds => cpu(copy::memcpy_to_array);
    cudaMemcpyToArrayAsync | cudaMemcpyToArrayAsync_ptsz => cpu(copy::memcpy_to_array_async);
    cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds => cpu(copy::memcpy_to_symbol);
    cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz => cpu(copy::memcpy_to_symbol_async);
    cudaMemset | cudaMemset_ptds => cpu(copy::memset);
    cudaMemset2D | cudaMemset2D_ptds => cpu(copy::memset_2d);
    cudaMemset2DAsync | cudaMemset2DAsync_ptsz => cpu(copy::memset_2d_async);
    cudaMemset3D | cudaMemset3D_ptds => cpu(copy::memset_3d);
    cudaMemset3DAsync | cudaMemset3DAsync_ptsz => cpu(copy::memset_3d_async);
    cudaMemsetAsync | cudaMemsetAsync_ptsz => cpu(copy::memset_async);

    // Batches
    cudaMemcpyBatchAsync | cudaMemcpyBatchAsync_ptsz => cpu(batch::copy);
    cudaMemcpy3DBatchAsync | cudaMemcpy3DBatchAsync_ptsz => cpu(batch::copy_3d);
    cudaMemPrefetchBatchAsync | cudaMemPrefetchBatchAsync_ptsz => cpu(batch::prefetch);
    cudaMemDiscardBatchAsync | cudaMemDiscardBatchAsync_ptsz => cpu(batch::discard);
    cudaMemDiscardAndPrefetchBatchAsync | cudaMemDiscardAndPrefetchBatchAsync_ptsz
        => cpu(batch::prefetch);

    // Stream-ordered memory
    cudaMallocAsync | cudaMallocAsync_ptsz => cpu(pool::malloc);
    cudaMallocFromPoolAsync | cudaMallocFromPoolAsync_ptsz => cpu(pool::malloc_from);
    cudaFreeAsync | cudaFreeAsync_ptsz => cpu(pool::free);
    cudaMemPoolCreate => cpu(pool::create);
    cudaMemPoolDestroy => cpu(pool::destroy);
    cudaMemPoolTrimTo => cpu(pool::trim);
    cudaMemPoolGetAttribute => cpu(pool::get_attribute);
    cudaMemPoolSetAttribute => cpu(pool::set_attribute);
    cudaMemPoolGetAccess => cpu(pool::get_access);
    cudaMemPoolSetAccess => cpu(pool::set_access);
    cudaDeviceGetDefaultMemPool => cpu(pool::device_default);
    cudaDeviceGetMemPool => cpu(pool::device_current);
    cudaDeviceSetMemPool => cpu(pool::set_device_current);
    cudaMemGetDefaultMemPool => cpu(pool::default_at);
    cudaMemGetMemPool => cpu(pool::current_at);
    cudaMemSetMemPool => cpu(pool::set_current_at);
    cudaDeviceGetGraphMemAttribute => cpu(pool::get_graph_memory);
    cudaDeviceSetGraphMemAttribute => cpu(pool::set_graph_memory);
    cudaDeviceGraphMemTrim => cpu(pool::trim_graph_memory);

    // Arrays, textures and surfaces
    cudaCreateChannelDesc => pure(array::describe_channels);
    cudaMallocArray => cpu(array::malloc);
    cudaMalloc3DArray => cpu(array::malloc_3d);
    cudaMallocMipmappedArray => cpu(array::malloc_mipmapped);
    cudaFreeArray => cpu(array::free);
    cudaFreeMipmappedArray => cpu(array::free_mipmapped);
    cudaGetMipmappedArrayLevel => cpu(array::level);
    cudaArrayGetInfo => cpu(array::info);
    cudaGetChannelDesc => cpu(array::channels);
    cudaCreateTextureObject => cpu(texture::create_texture);
    cudaCreateSurfaceObject => cpu(texture::create_surface);
    cudaDestroyTextureObject => cpu(texture::destroy);
    cudaDestroySurfaceObject => cpu(texture::destroy);
    cudaGetTextureObjectResourceDesc => cpu(texture::resource);
    cudaGetSurfaceObjectResourceDesc => cpu(texture::resource);
    cudaGetTextureObjectTextureDesc => cpu(texture::sampling);
    cudaGetTextureObjectResourceViewDesc => cpu(texture::view);
    cudaDeviceGetTexture1DLinearMaxWidth => cpu(texture::max_linear_width);

    // Stream capture
    cudaStreamBeginCapture | cudaStreamBeginCapture_ptsz => cpu(capture::begin);
    cudaStreamBeginCaptureToGraph | cudaStreamBeginCaptureToGraph_ptsz
        => cpu(capture::begin_to_graph);
    cudaStreamEndCapture | cudaStreamEndCapture_ptsz => cpu(capture::end);
    cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz => cpu(capture::is_capturing);
    cudaStreamGetCaptureInfo | cudaStreamGetCaptureInfo_ptsz => cpu(capture::info);
    cudaStreamUpdateCaptureDependencies | cudaStreamUpdateCaptureDependencies_ptsz
        => cpu(capture::update_dependencies);
    cudaThreadExchangeStreamCaptureMode => cpu(capture::exchange_mode);

    // Graphs
    cudaGraphConditionalHandleCreate => cpu(graph::create_condition);
    cudaGraphCreate => cpu(graph::create);
    cudaGraphDestroy => cpu(graph::destroy);
    cudaGraphDestroyNode => cpu(graph::destroy_node);
    cudaGraphClone => cpu(graph::clone);
    cudaGraphNodeFindInClone => cpu(graph::find_in_clone);
    cudaGraphNodeGetType => cpu(graph::node_type);
    cudaGraphGetNodes => cpu(graph::nodes);
    cudaGraphGetRootNodes => cpu(graph::root_nodes);
    cudaGraphGetEdges => cpu(graph::edges);
    cudaGraphNodeGetDependencies => cpu(graph::dependencies);
    cudaGraphNodeGetDependentNodes => cpu(graph::dependents);
    cudaGraphAddDependencies => cpu(graph::add_dependencies);
    cudaGraphRemoveDependencies => cpu(graph::remove_dependencies);
    cudaGraphDebugDotPrint => cpu(graph::print_dot);
    cudaGraphAddNode => cpu(node::add_any);
    cudaGraphNodeSetParams => cpu(node::set_any);
    cudaGraphExecNodeSetParams => cpu(node::set_executable_any);
    cudaGraphAddKernelNode => cpu(node::add_kernel);
    cudaGraphKernelNodeGetParams => cpu(node::get_kernel);
    cudaGraphKernelNodeSetParams => cpu(node::set_kernel);
    cudaGraphExecKernelNodeSetParams => cpu(node::set_executable_kernel);
    cudaGraphAddMemcpyNode => cpu(node::add_memcpy);
    cudaGraphMemcpyNodeGetParams => cpu(node::get_memcpy);
    cudaGraphMemcpyNodeSetParams => cpu(node::set_memcpy);
    cudaGraphExecMemcpyNodeSetParams => cpu(node::set_executable_memcpy);
    cudaGraphAddMemcpyNode1D => cpu(node::add_memcpy_1d);
    cudaGraphMemcpyNodeSetParams1D => cpu(node::set_memcpy_1d);
    cudaGraphExecMemcpyNodeSetParams1D => cpu(node::set_executable_memcpy_1d);
    cudaGraphAddMemcpyNodeToSymbol => cpu(node::add_to_symbol);
    cudaGraphMemcpyNodeSetParamsToSymbol => cpu(node::set_to_symbol);
    cudaGraphExecMemcpyNodeSetParamsToSymbol => cpu(node::set_executable_to_symbol);
    cudaGraphAddMemcpyNodeFromSymbol => cpu(node::add_from_symbol);
    cudaGraphMemcpyNodeSetParamsFromSymbol => cpu(node::set_from_symbol);
    cudaGraphExecMemcpyNodeSetParamsFromSymbol => cpu(node::set_executable_from_symbol);
    cudaGraphAddMemsetNode => cpu(node::add_memset);
    cudaGraphMemsetNodeGetParams => cpu(node::get_memset);
    cudaGraphMemsetNodeSetParams => cpu(node::set_memset);
    cudaGraphExecMemsetNodeSetParams => cpu(node::set_executable_memset);
    cudaGraphAddHostNode => cpu(node::add_host);
    cudaGraphHostNodeGetParams => cpu(node::get_host);
    cudaGraphHostNodeSetParams => cpu(node::set_host);
    cudaGraphExecHostNodeSetParams => cpu(node::set_executable_host);
    cudaGraphAddEventRecordNode => cpu(node::add_record_event);
    cudaGraphEventRecordNodeGetEvent => cpu(node::get_record_event);
    cudaGraphEventRecordNodeSetEvent => cpu(node::set_record_event);
    cudaGraphExecEventRecordNodeSetEvent => cpu(node::set_executable_record_event);
    cudaGraphAddEventWaitNode => cpu(node::add_wait_event);
    cudaGraphEventWaitNodeGetEvent => cpu(node::get_wait_event);
    cudaGraphEventWaitNodeSetEvent => cpu(node::set_wait_event);
    cudaGraphExecEventWaitNodeSetEvent => cpu(node::set_executable_wait_event);
    cudaGraphAddEmptyNode => cpu(node::add_empty);
    cudaGraphAddChildGraphNode => cpu(node::add_child);
    cudaGraphChildGraphNodeGetGraph => cpu(node::get_child);
    cudaGraphExecChildGraphNodeSetParams => cpu(node::set_executable_child);
    cudaGraphAddMemAllocNode => cpu(node::add_allocation);
    cudaGraphMemAllocNodeGetParams => cpu(node::get_allocation);
    cudaGraphAddMemFreeNode => cpu(node::add_free);
    cudaGraphMemFreeNodeGetParams => cpu(node::get_free);
    cudaGraphKernelNodeGetAttribute => cpu(node::get_kernel_attribute);
    cudaGraphKernelNodeSetAttribute => cpu(node::set_kernel_attribute);
    cudaGraphKernelNodeCopyAttributes => cpu(node::copy_kernel_attributes);
    cudaGraphInstantiate => cpu(executable::instantiate);
    cudaGraphInstantiateWithFlags => cpu(executable::instantiate);
    cudaGraphInstantiateWithParams | cudaGraphInstantiateWithParams_ptsz
        => cpu(executable::instantiate_with_parameters);
    cudaGraphExecDestroy => cpu(executable::destroy);
    cudaGraphExecGetFlags => cpu(executable::flags);
    cudaGraphExecUpdate => cpu(executable::update);
    cudaGraphNodeGetEnabled => cpu(executable::get_enabled);
    cudaGraphNodeSetEnabled => cpu(executable::set_enabled);
    cudaGraphUpload | cudaGraphUpload_ptsz => cpu(executable::upload);
    cudaGraphLaunch | cudaGraphLaunch_ptsz => cpu(executable::launch);
    cudaUserObjectCreate => cpu(user_object::create);
    cudaUserObjectRetain => cpu(user_object::retain);
    cudaUserObjectRelease => cpu(user_object::release);
    cudaGraphRetainUserObject => cpu(user_object::retain_in_graph);
    cudaGraphReleaseUserObject => cpu(user_object::release_from_graph);

    // Only on a GPU
    __cudaGetProcAddress;
    cudaArrayGetMemoryRequirements;
    cudaArrayGetPlane;
    cudaArrayGetSparseProperties;
    cudaDestroyExternalMemory;
    cudaDestroyExternalSemaphore;
    cudaDeviceFlushGPUDirectRDMAWrites;
    cudaDeviceGetHostAtomicCapabilities;
    cudaDeviceGetNvSciSyncAttributes;
    cudaDeviceGetP2PAtomicCapabilities;
    cudaDeviceRegisterAsyncNotification;
    cudaDeviceUnregisterAsyncNotification;
    cudaEGLStreamConsumerAcquireFrame;
    cudaEGLStreamConsumerConnect;
    cudaEGLStreamConsumerConnectWithFlags;
    cudaEGLStreamConsumerDisconnect;
    cudaEGLStreamConsumerReleaseFrame;
    cudaEGLStreamProducerConnect;
    cudaEGLStreamProducerDisconnect;
    cudaEGLStreamProducerPresentFrame;
    cudaEGLStreamProducerReturnFrame;
    cudaEventCreateFromEGLSync;
    cudaExternalMemoryGetMappedBuffer;
    cudaExternalMemoryGetMappedMipmappedArray;
    cudaGLGetDevices;
    cudaGLMapBufferObject;
    cudaGLMapBufferObjectAsync;
    cudaGLRegisterBufferObject;
    cudaGLSetBufferObjectMapFlags;
    cudaGLSetGLDevice;
    cudaGLUnmapBufferObject;
    cudaGLUnmapBufferObjectAsync;
    cudaGLUnregisterBufferObject;
    cudaGetExportTable;
    cudaGraphAddExternalSemaphoresSignalNode;
    cudaGraphAddExternalSemaphoresWaitNode;
    cudaGraphExecExternalSemaphoresSignalNodeSetParams;
    cudaGraphExecExternalSemaphoresWaitNodeSetParams;
    cudaGraphExternalSemaphoresSignalNodeGetParams;
    cudaGraphExternalSemaphoresSignalNodeSetParams;
    cudaGraphExternalSemaphoresWaitNodeGetParams;
    cudaGraphExternalSemaphoresWaitNodeSetParams;
    cudaGraphicsEGLRegisterImage;
    cudaGraphicsGLRegisterBuffer;
    cudaGraphicsGLRegisterImage;
    cudaGraphicsMapResources;
    cudaGraphicsResourceGetMappedEglFrame;
    cudaGraphicsResourceGetMappedMipmappedArray;
    cudaGraphicsResourceGetMappedPointer;
    cudaGraphicsResourceSetMapFlags;
    cudaGraphicsSubResourceGetMappedArray;
    cudaGraphicsUnmapResources;
    cudaGraphicsUnregisterResource;
    cudaGraphicsVDPAURegisterOutputSurface;
    cudaGraphicsVDPAURegisterVideoSurface;
    cudaImportExternalMemory;
    cudaImportExternalSemaphore;
    cudaLibraryGetUnifiedFunction;
    cudaLogsCurrent;
    cudaLogsDumpToFile;
    cudaLogsDumpToMemory;
    cudaLogsRegisterCallback;
    cudaLogsUnregisterCallback;
    cudaMemPoolExportPointer;
    cudaMemPoolExportToShareableHandle;
    cudaMemPoolImportFromShareableHandle;
    cudaMemPoolImportPointer;
    cudaMipmappedArrayGetMemoryRequirements;
    cudaMipmappedArrayGetSparseProperties;
    cudaSignalExternalSemaphoresAsync | cudaSignalExternalSemaphoresAsync_ptsz;
    cudaVDPAUGetDevice;
    cudaVDPAUSetVDPAUDevice;
    cudaWaitExternalSemaphoresAsync | cudaWaitExternalSemaphoresAsync_ptsz;
}
