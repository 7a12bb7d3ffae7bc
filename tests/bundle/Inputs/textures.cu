// Textures of every shape, format and mode, sampled at seeded places. With an argument it prints
// each sample in place of each texture's digest.
#include "../../run/Inputs/host_checks.h"
#include <cstring>
#include <string>
#include <vector>

enum Shape { LINE, PLANE, VOLUME, LAYERS, CUBE, GATHER, LEVELS, GRADIENTS };
const char *const SHAPES[] = {"line", "plane",  "volume", "layers",
                              "cube", "gather", "levels", "gradients"};
const char *const MODES[] = {"wrap", "clamp", "mirror", "border"};
const int SAMPLES = 256;

struct Format {
    const char *name;
    int bits;
    cudaChannelFormatKind kind;
    int channels = 4;
    bool srgb = false;
};

__global__ void sample(cudaTextureObject_t texture, Shape shape, const float4 *places,
                       float4 *texels) {
    auto [x, y, z, w] = places[threadIdx.x];
    float4 &texel = texels[threadIdx.x];
    if (shape == LINE) texel = tex1D<float4>(texture, x);
    if (shape == PLANE) texel = tex2D<float4>(texture, x, y);
    if (shape == VOLUME) texel = tex3D<float4>(texture, x, y, z);
    if (shape == LAYERS) texel = tex2DLayered<float4>(texture, x, y, int(w));
    if (shape == CUBE) texel = texCubemap<float4>(texture, x, y, z);
    if (shape == GATHER) texel = tex2Dgather<float4>(texture, x, y, 1);
    if (shape == LEVELS) texel = tex2DLod<float4>(texture, x, y, w);
    if (shape == GRADIENTS) texel = tex2DGrad<float4>(texture, x, y, {w / 8, 0}, {0, z / 8});
}

static unsigned state;
static unsigned draw() { return (state = state * 1664525 + 1013904223) >> 8; }

// The first channel of a float texel is 0 or 1, which lays the filter's weights bare.
static void fill(cudaArray_t array, Format format) {
    cudaExtent extent;
    OK(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
    extent = {extent.width, extent.height + !extent.height, extent.depth + !extent.depth};
    std::vector<char> bytes;
    for (size_t i = 0; i < extent.width * extent.height * extent.depth * format.channels; i++) {
        unsigned bits = draw();
        if (format.kind == cudaChannelFormatKindFloat && format.bits == 16)
            bits = i % 4 ? (bits & 0x8fff) | 0x3000 : (bits >> 20 & 1) * 0x3c00;
        else if (format.kind == cudaChannelFormatKindFloat)
            bits = i % 4 ? ((bits << 8 ^ draw()) & 0x81ffffff) | 0x3e000000
                         : (bits >> 20 & 1) * 0x3f800000;
        else
            bits >>= 8;
        bytes.insert(bytes.end(), (char *)&bits, (char *)&bits + format.bits / 8);
    }
    size_t pitch = extent.width * format.channels * format.bits / 8;
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {bytes.data(), pitch, extent.width, extent.height};
    copy.dstArray = array;
    copy.extent = extent;
    copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
}

static cudaResourceDesc resource_of(Shape shape, Format format) {
    const cudaExtent extents[] = {{5, 0, 0}, {5, 4, 0}, {5, 4, 3}, {5, 4, 3}, {4, 4, 6}, {5, 4, 0}};
    const unsigned flags[] = {0, 0, 0, cudaArrayLayered, cudaArrayCubemap, cudaArrayTextureGather};
    int bits = format.bits, rest = format.channels == 4 ? bits : 0;
    cudaChannelFormatDesc channels = {bits, rest, rest, rest, format.kind};
    cudaResourceDesc resource = {};
    if (shape < LEVELS) {
        OK(cudaMalloc3DArray(&resource.res.array.array, &channels, extents[shape], flags[shape]));
        fill(resource.res.array.array, format);
        return resource;
    }
    resource.resType = cudaResourceTypeMipmappedArray;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {8, 8, 0}, 4));
    for (int level = 0; level < 4; level++) {
        cudaArray_t array;
        OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        fill(array, format);
    }
    return resource;
}

// In and around the image: at half a weight's steps, at texels' edges, anywhere, or not finite.
static float coordinate(int index, bool normalized) {
    const float odd[] = {NAN, INFINITY, -INFINITY, 1e9f, -1e9f, -0.0f, -1e-30f, 70000.25f};
    if (index < 8) return draw() % 2 ? odd[index] : 0.5f;
    int steps = index % 4 == 0 ? 512 : index % 4 == 1 ? 4 : 1 << 20;
    float texels = float(draw() % (8 * steps)) / float(steps) - 2;
    return normalized ? texels / 4 : texels;
}

static bool prints_samples;

static void measure(Shape shape, Format format, int mode, bool filters, bool normalized) {
    static float4 *places = mapped<float4>(SAMPLES), *texels = mapped<float4>(SAMPLES);
    state = 1;
    cudaResourceDesc resource = resource_of(shape, format);
    cudaTextureDesc sampling = {};
    for (auto &axis : sampling.addressMode) axis = cudaTextureAddressMode(mode);
    sampling.filterMode = sampling.mipmapFilterMode = cudaTextureFilterMode(filters);
    sampling.readMode = cudaTextureReadMode(format.kind != cudaChannelFormatKindFloat);
    sampling.normalizedCoords = normalized;
    sampling.sRGB = format.srgb;
    sampling.maxMipmapLevelClamp = 3;
    for (int i = 0; i < 4; i++) sampling.borderColor[i] = 0.7f * float(i * (2 - i));
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    for (int i = 0; i < SAMPLES; i++)
        places[i] = {coordinate(i, normalized), coordinate(i, normalized),
                     coordinate(i, normalized), coordinate(i + 8, false)};
    sample<<<1, SAMPLES>>>(texture, shape, places, texels);
    wait_for_device();

    printf("%s %s %s %s %s", SHAPES[shape], format.name, MODES[mode], filters ? "linear" : "point",
           normalized ? "normalized" : "texels");
    unsigned digest = 0;
    for (int i = 0; i < SAMPLES; i++) {
        auto [x, y, z, w] = places[i];
        auto [r, g, b, a] = reinterpret_cast<uint4 &>(texels[i]);
        if (prints_samples) printf("\n%a %a %a %a: %x %x %x %x", x, y, z, w, r, g, b, a);
        for (unsigned bits : {r, g, b, a}) digest = (digest ^ bits ^ digest >> 15) * 0x9e3779b1;
    }
    printf(prints_samples ? "\n" : ": %08x\n", digest);
}

int main(int count, char **) {
    prints_samples = count > 1;
    const Format formats[] = {{"f32", 32, cudaChannelFormatKindFloat},
                              {"f16", 16, cudaChannelFormatKindFloat},
                              {"u8", 8, cudaChannelFormatKindUnsigned},
                              {"s8", 8, cudaChannelFormatKindSigned},
                              {"u16", 16, cudaChannelFormatKindUnsigned},
                              {"s16", 16, cudaChannelFormatKindSigned},
                              {"srgb", 8, cudaChannelFormatKindUnsigned, 4, true},
                              {"f32x1", 32, cudaChannelFormatKindFloat, 1}};
    for (bool filters : {false, true}) {
        for (Shape shape : {LINE, PLANE, VOLUME, LAYERS, CUBE, GATHER, LEVELS, GRADIENTS})
            for (int mode = 0; mode < 4; mode++)
                for (bool normalized : {false, true})
                    if (normalized || (shape != CUBE && shape < LEVELS))
                        measure(shape, formats[0], mode, filters, normalized);
        for (Shape shape : {LINE, PLANE, VOLUME})
            for (int format = 1; format < 8; format++)
                for (int mode : {cudaAddressModeClamp, cudaAddressModeBorder})
                    measure(shape, formats[format], mode, filters, false);
    }
}
