// Tensor copies against a plain model of where each element goes.
// FLAGS: -gencode arch=compute_90a,code=sm_90a -lcuda
// PROBES: what the runtime refuses
#include "../Inputs/expect.h"
#include "../Inputs/hopper.h"
#include <cuda.h>
#include <vector>

constexpr int capacity = 4096, tensor_size = 1 << 16;

struct Box {
    cuuint32_t rank;
    cuuint64_t sizes[5];
    cuuint32_t extents[5];
    int corner[5];
    int swizzle = 16;
    cuuint32_t steps[5] = {1, 1, 1, 1, 1};

    __host__ __device__ int along(int axis) const {
        return (extents[axis] + steps[axis] - 1) / steps[axis];
    }
    __host__ __device__ int count() const {
        int count = 1;
        for (int axis = 0; axis < rank; axis++) count *= along(axis);
        return count;
    }
    // The index in the tensor of the box's nth element, or -1 outside it.
    int source(int nth) const {
        int index = 0, stride = 1;
        for (int axis = 0; axis < rank; nth /= along(axis), stride *= sizes[axis++]) {
            int at = corner[axis] + nth % along(axis) * steps[axis];
            if (at < 0 || at >= sizes[axis]) return -1;
            index += at * stride;
        }
        return index;
    }
    int place(int nth) const { return swizzled(4 * nth, swizzle) / 4; }

    CUresult encode(CUtensorMap *map, void *tensor, bool fills_with_nan = false) const {
        cuuint64_t strides[5] = {4 * sizes[0]};
        for (int axis = 1; axis < 5; axis++) strides[axis] = strides[axis - 1] * sizes[axis];
        return cuTensorMapEncodeTiled(
            map, fills_with_nan ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_INT32,
            rank, tensor, sizes, strides, extents, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
            CUtensorMapSwizzle(__builtin_ctz(swizzle / 16)), CU_TENSOR_MAP_L2_PROMOTION_NONE,
            CUtensorMapFloatOOBfill(fills_with_nan));
    }
};

// `before` and `after` surround the map and the coordinates.
#define AT_RANK(rank, name, before, coordinates, after)                                            \
    case rank:                                                                                     \
        PTX(name #rank "d" before "[%1, {" coordinates "}]" after ";", SHARED(tile), "l"(map),     \
            SHARED(&filled), "r"(box.corner[0]), "r"(box.corner[1]), "r"(box.corner[2]),           \
            "r"(box.corner[3]), "r"(box.corner[4]));                                               \
        break
#define COPY(name, before, after)                                                                  \
    switch (box.rank) {                                                                            \
        AT_RANK(1, name, before, "%3", after);                                                     \
        AT_RANK(2, name, before, "%3, %4", after);                                                 \
        AT_RANK(3, name, before, "%3, %4, %5", after);                                             \
        AT_RANK(4, name, before, "%3, %4, %5, %6", after);                                         \
        AT_RANK(5, name, before, "%3, %4, %5, %6, %7", after);                                     \
    }

__shared__ alignas(1024) int tile[capacity];
__shared__ uint64_t filled;

__device__ void await_tile(int count, int *out) {
    EXPECT_BYTES(filled, 4 * count);
    AWAIT_PHASE(filled, 0);
    for (int i = 0; i < count; i++) out[i] = tile[i];
}

__global__ void load(const CUtensorMap *map, Box box, int *out) {
    PTX("fence.proxy.tensormap::generic.acquire.sys [%0], 128;", "l"(map));
    PTX("prefetch.tensormap [%0];", "l"(map));
    INIT_BARRIER(filled, 1);
    COPY("cp.async.bulk.prefetch.tensor.", ".L2.global ", "");
    COPY("cp.async.bulk.tensor.", ".shared::cluster.global" WITH_BARRIER " [%0], ", ", [%2]");
    await_tile(box.count(), out);
}

__global__ void store(const __grid_constant__ CUtensorMap constant, Box box, bool adds) {
    const CUtensorMap *map = &constant;
    for (int i = 0; i < box.count(); i++) tile[i] = -1 - i;
    FENCE_PROXIES();
    if (adds) {
        COPY("cp.reduce.async.bulk.tensor.", ".global.shared::cta.add.bulk_group ", ", [%0]");
    } else {
        COPY("cp.async.bulk.tensor.", ".global.shared::cta.bulk_group ", ", [%0]");
    }
    AWAIT_STORES();
}

// Moves a map to another tensor, with fewer rows.
__global__ void retarget(CUtensorMap *map, int *tensor, int rows) {
    __shared__ alignas(128) CUtensorMap draft;
    if (threadIdx.x == 0) {
        draft = *map;
        PTX("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;", SHARED(&draft),
            "l"(tensor));
        PTX("tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, %1;", SHARED(&draft),
            "r"(rows));
    }
    __syncwarp();
    PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [%0], [%1], 128;",
        "l"(map), SHARED(&draft));
}

// 24 pixels of 8 channels, from a place in the first image, for the filter's tap `tap`.
__global__ void load_pixels(const __grid_constant__ CUtensorMap map, int2 first, ushort2 tap,
                            int *out) {
    INIT_BARRIER(filled, 1);
    PTX("cp.async.bulk.tensor.4d.shared::cluster.global.im2col" WITH_BARRIER
        " [%0], [%1, {0, %2, %3, 0}], [%4], {%5, %6};",
        SHARED(tile), "l"(&map), "r"(first.x), "r"(first.y), SHARED(&filled), "h"(tap.x),
        "h"(tap.y));
    await_tile(24 * 8, out);
}

int *tensor, *out;
CUtensorMap *map;

void number_tensor() {
    for (int i = 0; i < tensor_size; i++) tensor[i] = i + 1;
}

void check_load(const Box &box, int first = 1) {
    load<<<1, 1>>>(map, box, out);
    wait_for_kernels();
    for (int nth = 0; nth < box.count(); nth++) {
        EXPECT(out[box.place(nth)], box.source(nth) < 0 ? 0 : box.source(nth) + first);
    }
}

void check_store(const Box &box, bool adds) {
    std::vector<int> expected(tensor, tensor + tensor_size);
    for (int nth = 0; nth < box.count(); nth++) {
        int at = box.source(nth);
        if (at >= 0) expected[at] = (adds ? expected[at] : 0) - 1 - box.place(nth);
    }
    store<<<1, 1>>>(*map, box, adds);
    wait_for_kernels();
    for (int i = 0; i < tensor_size; i++) EXPECT(tensor[i], expected[i]);
    number_tensor();
}

// A 3 x 3 filter with a padding of 1, over images of 5 x 4 pixels.
void check_im2col() {
    const cuuint64_t sizes[] = {8, 5, 4, 2}, strides[] = {32, 160, 640};
    const cuuint32_t steps[] = {1, 1, 1, 1};
    const int corner[] = {-1, -1};
    EXPECT(cuTensorMapEncodeIm2col(map, CU_TENSOR_MAP_DATA_TYPE_INT32, 4, tensor, sizes, strides,
                                   corner, corner, 8, 24, steps, {}, {}, {}, {}),
           CUDA_SUCCESS);
    for (ushort2 tap : {ushort2{0, 0}, ushort2{2, 1}}) {
        load_pixels<<<1, 1>>>(*map, {1, 0}, tap, out);
        wait_for_kernels();
        for (int i = 0; i < 24 * 8; i++) {
            int pixel = 7 + i / 8, x = pixel % 5 - 1 + tap.x, y = pixel / 5 % 4 - 1 + tap.y;
            bool is_inside = x >= 0 && x < 5 && y >= 0 && y < 4;
            EXPECT(out[i], is_inside ? ((pixel / 20 * 4 + y) * 5 + x) * 8 + i % 8 + 1 : 0);
        }
    }
}

int main() {
    tensor = managed<int>(tensor_size), out = managed<int>(capacity);
    map = managed<CUtensorMap>(1);
    number_tensor();
    const Box boxes[] = {
        {1, {100}, {32}, {80}},
        {2, {40, 30}, {12, 7}, {32, 26}},
        {2, {40, 30}, {8, 16}, {-4, -3}, 32},
        {2, {40, 30}, {16, 16}, {28, 20}, 64},
        {2, {40, 30}, {32, 24}, {4, 2}, 128},
        {3, {16, 9, 5}, {8, 7, 4}, {4, 1, 2}, 16, {1, 2, 3, 1, 1}},
        {4, {32, 5, 4, 3}, {32, 4, 2, 2}, {0, 2, 1, 2}, 128},
        {5, {8, 3, 4, 5, 6}, {4, 2, 3, 2, 3}, {4, 2, -1, 3, 4}},
    };
    for (const Box &box : boxes) {
        EXPECT(box.encode(map, tensor), CUDA_SUCCESS);
        check_load(box);
        // A store may not start before the tensor.
        if (box.corner[0] < 0 || box.corner[2] < 0) continue;
        for (bool adds : {false, true}) check_store(box, adds);
    }

    Box moved = boxes[4];
    moved.encode(map, tensor);
    moved.sizes[1] = 11;
    retarget<<<1, 32>>>(map, tensor + 256, 11);
    check_load(moved, 257);

    boxes[0].encode(map, tensor, true);
    load<<<1, 1>>>(map, boxes[0], out);
    wait_for_kernels();
    EXPECT(out[19], 100);
    EXPECT(std::isnan(reinterpret_cast<float *>(out)[20]), true);
    check_im2col();

    const Box refused[] = {
        {2, {41, 30}, {8, 8}},   {2, {40, 30}, {6, 8}},
        {2, {40, 30}, {8, 257}}, {2, {40, 30}, {16, 8}, {}, 32},
        {2, {40, 0}, {8, 8}},    {2, {40, 30}, {8, 8}, {}, 16, {1, 9}},
    };
    for (const Box &box : refused) EXPECT(box.encode(map, tensor), CUDA_ERROR_INVALID_VALUE);
    EXPECT(boxes[1].encode(map, tensor + 1), CUDA_ERROR_INVALID_VALUE);
    return finish();
}
