// Each texture and surface function passes its coordinates in the right order, and returns the
// right channels of the right type.
#include "Inputs/expect.h"

constexpr int width = 4, height = 4, depth = 6;

__host__ __device__ short2 texel(int x, int y, int z) {
    return make_short2(100 * z + 10 * y + x, -1 - x);
}

__global__ void fill(cudaSurfaceObject_t volume, cudaSurfaceObject_t layers,
                     cudaSurfaceObject_t cube, cudaSurfaceObject_t plane) {
    const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, offset = x * sizeof(short2);
    surf3Dwrite(texel(x, y, z), volume, offset, y, z);
    surf2DLayeredwrite(texel(x, y, z), layers, offset, y, z);
    surfCubemapwrite(texel(x, y, z), cube, offset, y, z);
    if (z == 0) surf2Dwrite(texel(x, y, z), plane, offset, y);
}

__global__ void read_surfaces(cudaSurfaceObject_t layers, cudaSurfaceObject_t plane) {
    short2 value;
    surf2DLayeredread(&value, layers, 1 * sizeof value, 2, 3);
    EXPECT(value.x, 321);
    EXPECT(surf2Dread<short2>(plane, 4, 9, cudaBoundaryModeClamp).x, 31);
    EXPECT(surf2Dread<short2>(plane, 4, 9, cudaBoundaryModeZero).y, 0);
}

__global__ void sample(cudaTextureObject_t volume, cudaTextureObject_t layers,
                       cudaTextureObject_t cube, cudaTextureObject_t plane) {
    EXPECT(tex3D<short2>(volume, 1, 2, 3).x, 321);
    EXPECT(tex3DLod<short2>(volume, 3, 2, 1, 0).y, -4);
    EXPECT(tex2DLayered<short2>(layers, 1, 2, 3).x, 321);
    EXPECT(tex2DLayeredGrad<short2>(layers, 3, 2, 5, {1, 0}, {0, 1}).x, 523);
    EXPECT(texCubemap<short2>(cube, 0.1f, -1, 0.1f).x / 100, 3);

    bool is_resident = false;
    short2 value;
    tex2D(&value, plane, 3.f, 1.f, &is_resident);
    EXPECT(value.x, 13);
    EXPECT(is_resident, true);

    // The four texels around a point, anticlockwise from the one at its left in the later row.
    const short4 first = tex2Dgather<short4>(plane, 2, 1),
                 second = tex2Dgather<short4>(plane, 2, 1, 1);
    EXPECT(first.x == 11 && first.y == 12 && first.z == 2 && first.w == 1, true);
    EXPECT(second.x, -2);
}

struct Image {
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;

    Image(size_t depth, unsigned flags) {
        const cudaChannelFormatDesc format = cudaCreateChannelDesc<short2>();
        cudaResourceDesc resource = {};
        cudaTextureDesc sampling = {};
        sampling.normalizedCoords = flags == cudaArrayCubemap;
        resource.resType = cudaResourceTypeArray;
        CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, {width, height, depth},
                                flags | cudaArraySurfaceLoadStore));
        CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        CHECK(cudaCreateSurfaceObject(&surface, &resource));
    }
};

int main() {
    const Image volume(depth, 0), layers(depth, cudaArrayLayered), cube(depth, cudaArrayCubemap),
        plane(0, cudaArrayTextureGather);
    fill<<<1, dim3(width, height, depth)>>>(volume.surface, layers.surface, cube.surface,
                                            plane.surface);
    read_surfaces<<<1, 1>>>(layers.surface, plane.surface);
    sample<<<1, 1>>>(volume.texture, layers.texture, cube.texture, plane.texture);
    return finish();
}
