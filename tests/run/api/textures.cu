// Arrays, textures and surfaces, with their addressing and filtering modes.
// FLAGS: -Wno-deprecated-declarations
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"
#include <initializer_list>

template <class Read> __global__ void evaluate_kernel(float *result, Read read) {
    *result = read();
}

template <class Read> static float evaluate(Read read) {
    static float *result = on_device<float>();
    evaluate_kernel<<<1, 1>>>(result, read);
    return read_back(result);
}

#define SAMPLES(expression, expected)                                                              \
    do {                                                                                           \
        float sample = evaluate([=] __device__ { return float(expression); });                     \
        REQUIRE(sample == (expected));                                                             \
    } while (0)

template <class T> static void upload(cudaArray_t array, const T *texels, cudaExtent extent) {
    cudaMemcpy3DParms copy = {};
    copy.dstArray = array;
    copy.extent =
        make_cudaExtent(extent.width, extent.height + !extent.height, extent.depth + !extent.depth);
    copy.srcPtr = make_cudaPitchedPtr((void *)texels, extent.width * sizeof(T), extent.width,
                                      copy.extent.height);
    copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
}

template <class T>
static cudaResourceDesc array_of(std::initializer_list<T> texels, cudaExtent extent,
                                 unsigned flags = 0) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    OK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
    upload(resource.res.array.array, texels.begin(), extent);
    return resource;
}

static cudaTextureDesc sampling(cudaTextureAddressMode mode,
                                cudaTextureFilterMode filter = cudaFilterModePoint,
                                bool normalized = false) {
    cudaTextureDesc description = {{mode, mode, mode}, filter};
    description.normalizedCoords = normalized;
    return description;
}

static cudaTextureObject_t texture_of(const cudaResourceDesc &resource,
                                      const cudaTextureDesc &description) {
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    return texture;
}

void addressing() {
    cudaResourceDesc row = array_of<float>({1, 2, 4, 8}, {4, 0, 0});
    auto clamp = texture_of(row, sampling(cudaAddressModeClamp));
    SAMPLES(tex1D<float>(clamp, 1.99f), 2);
    SAMPLES(tex1D<float>(clamp, -3), 1);
    SAMPLES(tex1D<float>(clamp, 9), 8);
    auto wrap = texture_of(row, sampling(cudaAddressModeWrap, cudaFilterModePoint, true));
    SAMPLES(tex1D<float>(wrap, 1.3f), 2);
    SAMPLES(tex1D<float>(wrap, -0.1f), 8);
    auto mirror = texture_of(row, sampling(cudaAddressModeMirror, cudaFilterModePoint, true));
    SAMPLES(tex1D<float>(mirror, 1.3f), 4);
    SAMPLES(tex1D<float>(mirror, -0.1f), 1);
    cudaTextureDesc bordered = sampling(cudaAddressModeBorder, cudaFilterModeLinear);
    bordered.borderColor[0] = 100;
    auto border = texture_of(row, bordered);
    SAMPLES(tex1D<float>(border, 7), 100);
    SAMPLES(tex1D<float>(border, 4), 54);
}

void filtering() {
    cudaTextureDesc linear = sampling(cudaAddressModeClamp, cudaFilterModeLinear);
    auto ramp = texture_of(array_of<float>({0, 256}, {2, 0, 0}), linear);
    // A weight has eight fractional bits.
    SAMPLES(tex1D<float>(ramp, 0.8f), 77);
    auto square =
        texture_of(array_of<float>({1, 2, 4, 8}, {2, 2, 0}, cudaArrayTextureGather), linear);
    SAMPLES(tex2D<float>(square, 0.75f, 1.0f), 3.125f);
    SAMPLES(tex2Dgather<float4>(square, 1, 1).x, 4);
    SAMPLES(tex2Dgather<float4>(square, 1, 1).z, 2);
    auto cube = texture_of(array_of<float>({1, 2, 3, 4, 5, 6, 7, 12}, {2, 2, 2}), linear);
    SAMPLES(tex3D<float>(cube, 1, 1, 1), 5);
    cudaArray_t line;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    RETURNS(cudaMallocArray(&line, &format, 4, 0, cudaArrayTextureGather), cudaErrorInvalidValue);

    cudaResourceDesc bytes = array_of<char2>({{127, -128}}, {1, 0, 0});
    cudaTextureObject_t refused;
    RETURNS(cudaCreateTextureObject(&refused, &bytes, &linear, nullptr),
            cudaErrorInvalidFilterSetting);
    auto integers = texture_of(bytes, sampling(cudaAddressModeClamp));
    SAMPLES(tex1D<char2>(integers, 0).y, -128);
    linear.readMode = cudaReadModeNormalizedFloat;
    auto normalized = texture_of(bytes, linear);
    SAMPLES(tex1D<float2>(normalized, 0).x, 1);
    SAMPLES(tex1D<float2>(normalized, 0).y, -1);
}

void shapes() {
    cudaTextureDesc point = sampling(cudaAddressModeClamp),
                    normalized = sampling(cudaAddressModeClamp, cudaFilterModePoint, true);
    auto layers = texture_of(array_of<int>({1, 2, 3, 4, 5, 6}, {2, 1, 3}, cudaArrayLayered), point);
    SAMPLES(tex2DLayered<int>(layers, 1, 0, 2), 6);
    auto faces =
        texture_of(array_of<int>({1, 2, 3, 4, 5, 6}, {1, 1, 6}, cudaArrayCubemap), normalized);
    SAMPLES(texCubemap<int>(faces, 0.1f, -1, 0.5f), 4);

    cudaResourceDesc mipmap = {cudaResourceTypeMipmappedArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    OK(cudaMallocMipmappedArray(&mipmap.res.mipmap.mipmap, &format, {2, 2, 0}, 2));
    const float texels[] = {8, 8, 8, 8, 16};
    for (size_t level = 0; level < 2; level++) {
        cudaArray_t array;
        OK(cudaGetMipmappedArrayLevel(&array, mipmap.res.mipmap.mipmap, level));
        upload(array, texels + 4 * level, {2 - level, 2 - level, 0});
    }
    normalized.mipmapFilterMode = cudaFilterModeLinear;
    normalized.maxMipmapLevelClamp = 1;
    auto levels = texture_of(mipmap, normalized);
    SAMPLES(tex2DLod<float>(levels, 0.5f, 0.5f, 1), 16);
    SAMPLES(tex2DLod<float>(levels, 0.5f, 0.5f, 0.5f), 12);

    cudaResourceDesc memory = {cudaResourceTypeLinear}, rows = {cudaResourceTypePitch2D};
    float *device = on_device<float>(256);
    OK(cudaMemcpy(device + 128, texels, sizeof texels, cudaMemcpyHostToDevice));
    memory.res.linear = {device, format, 1024};
    rows.res.pitch2D = {device, format, 8, 2, 512};
    auto fetched = texture_of(memory, point), pitched = texture_of(rows, point);
    SAMPLES(tex1Dfetch<float>(fetched, 132), 16);
    SAMPLES(tex1Dfetch<float>(fetched, 1 << 20), 0);
    SAMPLES(tex2D<float>(pitched, 4, 1), 16);
    OK(cudaDestroyTextureObject(fetched));
}

void surfaces() {
    cudaResourceDesc image = array_of<int>({1, 2, 3, 4}, {2, 2, 0}, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &image));
    SAMPLES((surf2Dwrite(9, surface, 4, 0), surf2Dread<int>(surface, 0, 1)), 3);
    SAMPLES(surf2Dread<int>(surface, 8, 1, cudaBoundaryModeZero), 0);
    SAMPLES(surf2Dread<int>(surface, 8, 5, cudaBoundaryModeClamp), 4);
    int column[2];
    OK(cudaMemcpy2DFromArray(column, 4, image.res.array.array, 4, 0, 4, 2, cudaMemcpyDeviceToHost));
    REQUIRE(column[0] == 9 && column[1] == 4);
    RETURNS(
        cudaMemcpy2DFromArray(column, 4, image.res.array.array, 4, 1, 4, 2, cudaMemcpyDeviceToHost),
        cudaErrorInvalidValue);
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFreeArray(image.res.array.array));
}

// Each copy reads what the one before it wrote.
void array_copies() {
    cudaArray_t a = array_of<int>({0, 0, 0, 0}, {2, 2, 0}).res.array.array,
                b = array_of<int>({0, 0, 0, 0}, {2, 2, 0}).res.array.array;
    int column[] = {5, 6}, run[3] = {};
    OK(cudaMemcpy2DToArrayAsync(a, 4, 0, column, 4, 4, 2, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2DArrayToArray(b, 0, 0, a, 4, 0, 4, 2));
    OK(cudaMemcpyToArray(b, 4, 0, column + 1, 4, cudaMemcpyHostToDevice));
    OK(cudaMemcpyArrayToArray(a, 4, 0, b, 0, 0, 12));
    OK(cudaMemcpyFromArray(run, a, 4, 0, 12, cudaMemcpyDeviceToHost));
    REQUIRE(run[0] == 5 && run[1] == 6 && run[2] == 6);
}

int main() {
    addressing();
    filtering();
    shapes();
    surfaces();
    array_copies();
    puts("ok");
}
