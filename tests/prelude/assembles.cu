// ptxas accepts every form of the texture, surface, cluster and sub-byte matrix functions, also
// without the optimiser, which would remove the branches not taken.
//
// RUN: cleavecc -arch=sm_90 -G -cubin %s
#include <mma.h>

template <class T> __global__ void sample(T *out, cudaTextureObject_t t, float x, int layer) {
    const float2 plane = {x, x};
    const float4 space = {x, x, x, x};
    bool resident;
    *out++ = tex1Dfetch<T>(t, layer);
    *out++ = tex1D<T>(t, x);
    *out++ = tex1DLod<T>(t, x, x);
    *out++ = tex1DGrad<T>(t, x, x, x);
    *out++ = tex2D<T>(t, x, x, &resident);
    *out++ = tex2DLod<T>(t, x, x, x);
    *out++ = tex2DGrad<T>(t, x, x, plane, plane, &resident);
    *out++ = tex3D<T>(t, x, x, x);
    *out++ = tex3DLod<T>(t, x, x, x, x, &resident);
    *out++ = tex3DGrad<T>(t, x, x, x, space, space);
    tex1DLayered(out++, t, x, layer);
    tex1DLayeredLod(out++, t, x, layer, x);
    tex1DLayeredGrad(out++, t, x, layer, x, x);
    tex2DLayered(out++, t, x, x, layer, &resident);
    tex2DLayeredLod(out++, t, x, x, layer, x);
    tex2DLayeredGrad(out++, t, x, x, layer, plane, plane);
    texCubemap(out++, t, x, x, x);
    texCubemapLod(out++, t, x, x, x, x);
    texCubemapGrad(out++, t, x, x, x, space, space);
    texCubemapLayered(out++, t, x, x, x, layer);
    texCubemapLayeredLod(out++, t, x, x, x, layer, x);
    texCubemapLayeredGrad(out++, t, x, x, x, layer, space, space);
    tex2Dgather(out++, t, x, x, layer);
    tex2Dgather(out++, t, x, x, &resident);
}

template __global__ void sample(float4 *, cudaTextureObject_t, float, int);
template __global__ void sample(short2 *, cudaTextureObject_t, float, int);
template __global__ void sample(unsigned char *, cudaTextureObject_t, float, int);

template <class T>
__global__ void copy(cudaSurfaceObject_t s, int x, cudaSurfaceBoundaryMode mode) {
    T value;
    surf1Dread(&value, s, x);
    surf1Dwrite(value, s, x);
    surf2Dwrite(surf2Dread<T>(s, x, x, mode), s, x, x, mode);
    surf3Dwrite(surf3Dread<T>(s, x, x, x, mode), s, x, x, x, mode);
    surf1DLayeredwrite(surf1DLayeredread<T>(s, x, x), s, x, x);
    surf2DLayeredwrite(surf2DLayeredread<T>(s, x, x, x), s, x, x, x);
    surfCubemapLayeredwrite(surfCubemapread<T>(s, x, x, x), s, x, x, x);
}

template __global__ void copy<char>(cudaSurfaceObject_t, int, cudaSurfaceBoundaryMode);
template __global__ void copy<uchar2>(cudaSurfaceObject_t, int, cudaSurfaceBoundaryMode);
template __global__ void copy<float>(cudaSurfaceObject_t, int, cudaSurfaceBoundaryMode);
template __global__ void copy<short4>(cudaSurfaceObject_t, int, cudaSurfaceBoundaryMode);
template __global__ void copy<float4>(cudaSurfaceObject_t, int, cudaSurfaceBoundaryMode);

__global__ void cluster(volatile unsigned *out, const __grid_constant__ int parameter) {
    __shared__ int shared;
    void *remote = __cluster_map_shared_rank(&shared, __clusterRelativeBlockRank() ^ 1);
    *out = __cluster_query_shared_rank(remote) + __isClusterShared(remote);
    *out = __clusterDimIsSpecified() + __clusterSizeInBlocks() + __clusterDim().x;
    *out = __clusterIdx().y + __clusterGridDimInClusters().z + __clusterRelativeBlockIdx().x;
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    __cluster_barrier_arrive_relaxed();
    __threadfence_cluster();
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
    __prof_trigger(3);
    *out = __pm0() + __isGridConstant(__cvta_grid_constant_to_generic(
                         __cvta_generic_to_grid_constant(&parameter)));
    __brkpt();
}

using namespace nvcuda::wmma;

template <class Precision, int k, class... Options>
__device__ void multiply(int *memory, Options... options) {
    fragment<matrix_a, 8, 8, k, Precision, row_major> a;
    fragment<matrix_b, 8, 8, k, Precision, col_major> b;
    fragment<accumulator, 8, 8, k, int> c;
    load_matrix_sync(a, memory, k);
    load_matrix_sync(b, memory, k);
    load_matrix_sync(c, memory, 8, mem_row_major);
    if constexpr (k == 128)
        bmma_sync(c, a, b, c, options...);
    else
        mma_sync(c, a, b, c, options...);
    store_matrix_sync(memory, c, 8, mem_row_major);
}

__global__ void narrow_matrices(int *memory) {
    multiply<experimental::precision::s4, 32>(memory, true);
    multiply<experimental::precision::u4, 32>(memory);
    multiply<experimental::precision::b1, 128>(memory, experimental::bmmaBitOpAND);
}
