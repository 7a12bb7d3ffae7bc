// The benchmark's kernels, in the subset that CUDA and OpenCL C share. Each reads `a` and `b`,
// writes `out`, and is told the problem's size.

#ifdef __OPENCL_VERSION__
#define KERNEL(name)                                                                               \
    __kernel void name(__global const float *a, __global const float *b, __global float *out, int n)
#define GLOBAL __global
#define SHARED __local
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD(axis) ((int)get_local_id(axis))
#define BLOCK(axis) ((int)get_group_id(axis))
#define INDEX(axis) ((int)get_global_id(axis))
#define THREADS ((int)get_global_size(0))
#define ATOMIC_ADD atomic_add
#define FUNCTION static inline
#define DOT(a, b, sum) dot_bytes(as_char4(a), as_char4(b), sum)
FUNCTION int dot_bytes(char4 a, char4 b, int sum) {
#ifdef __opencl_c_integer_dot_product_input_4x8bit
    return sum + dot(a, b);
#else
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
#endif
}
#else
#define KERNEL(name) __global__ void name(const float *a, const float *b, float *out, int n)
#define GLOBAL
#define SHARED __shared__
#define SYNC() __syncthreads()
#define THREAD(axis) ((int)((axis) == 0 ? threadIdx.x : threadIdx.y))
#define BLOCK(axis) ((int)((axis) == 0 ? blockIdx.x : blockIdx.y))
#define INDEX(axis) (BLOCK(axis) * (int)((axis) == 0 ? blockDim.x : blockDim.y) + THREAD(axis))
#define THREADS ((int)(gridDim.x * blockDim.x))
#define ATOMIC_ADD atomicAdd
#define FUNCTION __device__ inline
#define DOT __dp4a
#define as_float __uint_as_float
#define as_uint __float_as_uint
#endif

// The threads in a one-dimensional block, and the side of a square one.
#define GROUP 256
#define TILE 16
// The length of a row that is normalised, and of an attention head.
#define ROW 2048
#define HEAD 32

#define SUM(a, b) ((a) + (b))
#ifdef __OPENCL_VERSION__
#define REDUCE(value, combine, built_in) value = work_group_reduce_##built_in(value)
#else
#define REDUCE(value, combine, built_in)                                                           \
    do {                                                                                           \
        __shared__ float parts[GROUP / 32];                                                        \
        for (int lanes = 16; lanes > 0; lanes /= 2)                                                \
            value = combine(value, __shfl_xor_sync(~0u, value, lanes));                            \
        if (THREAD(0) % 32 == 0) parts[THREAD(0) / 32] = value;                                    \
        SYNC();                                                                                    \
        value = parts[0];                                                                          \
        for (int part = 1; part < GROUP / 32; part++) value = combine(value, parts[part]);         \
    } while (0)
#endif

FUNCTION float from_bfloat(unsigned short bits) { return as_float((unsigned)bits << 16); }

FUNCTION unsigned short to_bfloat(float value) {
    return (as_uint(value) + 0x7fff + (as_uint(value) >> 16 & 1)) >> 16;
}

KERNEL(triad) {
    int i = INDEX(0);
    if (i < n) out[i] = a[i] + 3.0f * b[i];
}

KERNEL(stencil) {
    int x = INDEX(0), y = INDEX(1), i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        out[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

KERNEL(transpose) {
    SHARED float tile[TILE][TILE + 1];
    int x = THREAD(0), y = THREAD(1);
    tile[y][x] = a[INDEX(1) * n + INDEX(0)];
    SYNC();
    out[(BLOCK(0) * TILE + y) * n + BLOCK(1) * TILE + x] = tile[x][y];
}

KERNEL(plain_product) {
    int column = INDEX(0), row = INDEX(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
}

KERNEL(tiled_product) {
    SHARED float left[TILE][TILE];
    SHARED float right[TILE][TILE];
    int x = THREAD(0), y = THREAD(1), column = INDEX(0), row = INDEX(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        SYNC();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        SYNC();
    }
    out[row * n + column] = sum;
}

KERNEL(tree_reduction) {
    SHARED float partial[GROUP];
    int t = THREAD(0), i = INDEX(0);
    partial[t] = i < n ? a[i] : 0.0f;
    SYNC();
    for (int half_width = GROUP / 2; half_width > 0; half_width /= 2) {
        if (t < half_width) partial[t] += partial[t + half_width];
        SYNC();
    }
    if (t == 0) out[BLOCK(0)] = partial[0];
}

// OpenCL chooses its own sub-group size, and has the whole reduction built in.
KERNEL(shuffle_reduction) {
    SHARED float partial[GROUP];
    int t = THREAD(0), i = INDEX(0);
    float sum = i < n ? a[i] * b[i] : 0.0f;
#ifdef __OPENCL_VERSION__
    int groups = get_num_sub_groups();
    sum = sub_group_reduce_add(sum);
    if (get_sub_group_local_id() == 0) partial[get_sub_group_id()] = sum;
#else
    int groups = GROUP / 32;
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
    if (t % 32 == 0) partial[t / 32] = sum;
#endif
    SYNC();
    if (t == 0) {
        for (int group = 1; group < groups; group++) sum += partial[group];
        out[BLOCK(0)] = sum;
    }
}

KERNEL(scan) {
    SHARED float sums[GROUP];
    int t = THREAD(0), i = INDEX(0);
    sums[t] = a[i];
    SYNC();
    for (int offset = 1; offset < GROUP; offset *= 2) {
        float earlier = t >= offset ? sums[t - offset] : 0.0f;
        SYNC();
        sums[t] += earlier;
        SYNC();
    }
    out[i] = sums[t];
}

KERNEL(n_body) {
    int i = INDEX(0);
    float x = a[i], y = a[n + i], z = a[2 * n + i], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float dx = a[j] - x, dy = a[n + j] - y, dz = a[2 * n + j] - z;
        float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = b[j] * inverse * inverse * inverse;
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
}

KERNEL(mandelbrot) {
    int column = INDEX(0), row = INDEX(1), steps = 0;
    float cx = 3.0f * column / n - 2.0f, cy = 3.0f * row / n - 1.5f, x = 0, y = 0;
    while (steps < 256 && x * x + y * y < 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        steps++;
    }
    out[row * n + column] = steps;
}

KERNEL(transcendental) {
    int i = INDEX(0);
    float x = 4.0f * a[i], y = b[i] + 0.5f;
    out[i] = exp(-x) * sin(x + y) + log(y) * cos(x) + sqrt(y);
}

// The bins are integers. A launch adds to what the one before it counted.
KERNEL(histogram) {
    SHARED int bins[GROUP];
    int t = THREAD(0);
    bins[t] = 0;
    SYNC();
    for (int i = INDEX(0); i < n; i += THREADS) ATOMIC_ADD(&bins[(int)(a[i] * GROUP)], 1);
    SYNC();
    ATOMIC_ADD((GLOBAL int *)out + t, bins[t]);
}

// A sparse matrix, with 16 entries in each row at random columns, times a vector.
KERNEL(sparse_gather) {
    int row = INDEX(0);
    GLOBAL const int *columns = (GLOBAL const int *)b;
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += a[k * n + row] * a[columns[k * n + row] & (n - 1)];
    out[row] = sum;
}

// A block makes 128 by 128 sums, and each of its threads keeps 8 by 8 of them.
KERNEL(register_product) {
    SHARED float left[8][128];
    SHARED float right[8][128];
    int t = THREAD(0), x = t % 16 * 8, y = t / 16 * 8;
    float sums[8][8] = {{0}};
    a += BLOCK(1) * 128 * n;
    b += BLOCK(0) * 128;
    for (int start = 0; start < n; start += 8) {
        for (int i = 0; i < 4; i++) {
            left[t % 8][t / 8 + 32 * i] = a[(t / 8 + 32 * i) * n + start + t % 8];
            right[t / 128 + 2 * i][t % 128] = b[(start + t / 128 + 2 * i) * n + t % 128];
        }
        SYNC();
        for (int k = 0; k < 8; k++)
#pragma unroll
            for (int i = 0; i < 64; i++)
                sums[i / 8][i % 8] += left[k][y + i / 8] * right[k][x + i % 8];
        SYNC();
    }
    out += (BLOCK(1) * 128 + y) * n + BLOCK(0) * 128 + x;
#pragma unroll
    for (int i = 0; i < 64; i++) out[i / 8 * n + i % 8] = sums[i / 8][i % 8];
}

// A block has a row.
KERNEL(softmax) {
    int start = BLOCK(0) * n;
    float greatest = -INFINITY, total = 0;
    for (int i = THREAD(0); i < n; i += GROUP) greatest = fmax(greatest, a[start + i]);
    REDUCE(greatest, fmax, max);
    for (int i = THREAD(0); i < n; i += GROUP) total += exp(a[start + i] - greatest);
    REDUCE(total, SUM, add);
    for (int i = THREAD(0); i < n; i += GROUP)
        out[start + i] = exp(a[start + i] - greatest) / total;
}

// Layer normalisation in bfloat16, a row for each block. The input is the second half of `b`.
KERNEL(normalisation) {
    GLOBAL const unsigned short *weights = (GLOBAL const unsigned short *)b + (1 << 24);
    GLOBAL const unsigned short *row = weights + BLOCK(0) * n;
    float total = 0, squares = 0;
    for (int i = THREAD(0); i < n; i += GROUP) total += from_bfloat(row[i]);
    REDUCE(total, SUM, add);
    float mean = total / n;
    for (int i = THREAD(0); i < n; i += GROUP)
        squares += (from_bfloat(row[i]) - mean) * (from_bfloat(row[i]) - mean);
    REDUCE(squares, SUM, add);
    float scale = rsqrt(squares / n + 1e-5f);
    for (int i = THREAD(0); i < n; i += GROUP)
        ((GLOBAL unsigned short *)out)[BLOCK(0) * n + i] =
            to_bfloat((from_bfloat(row[i]) - mean) * scale * from_bfloat(weights[i]));
}

// A thread has a query, and keeps a running softmax over tiles of 16 keys. The rows of the grid are
// the heads, and `b` holds the keys and then the values of each.
KERNEL(attention) {
    SHARED float keys[TILE][HEAD];
    SHARED float values[TILE][HEAD];
    int t = THREAD(0), own = (BLOCK(1) * n + INDEX(0)) * HEAD;
    float query[HEAD], result[HEAD] = {0}, greatest = -INFINITY, total = 0;
    b += 2 * BLOCK(1) * n * HEAD;
#pragma unroll
    for (int d = 0; d < HEAD; d++) query[d] = a[own + d];
    for (int start = 0; start < n; start += TILE) {
        for (int i = t; i < TILE * HEAD; i += GROUP) {
            keys[i / HEAD][i % HEAD] = b[start * HEAD + i];
            values[i / HEAD][i % HEAD] = b[(n + start) * HEAD + i];
        }
        SYNC();
        for (int j = 0; j < TILE; j++) {
            float score = 0;
#pragma unroll
            for (int d = 0; d < HEAD; d++) score += query[d] * keys[j][d];
            float latest = fmax(greatest, score), decay = exp(greatest - latest);
            float weight = exp(score - latest);
            greatest = latest;
            total = total * decay + weight;
#pragma unroll
            for (int d = 0; d < HEAD; d++) result[d] = result[d] * decay + weight * values[j][d];
        }
        SYNC();
    }
#pragma unroll
    for (int d = 0; d < HEAD; d++) out[own + d] = result[d] / total;
}

// Rows of `n` numbers of 4 bits, with a scale in `b` for each 32, times a vector of bytes. A block
// has a row.
KERNEL(quantised_product) {
    GLOBAL const int *row = (GLOBAL const int *)a + BLOCK(0) * (n / 8);
    GLOBAL const int *vector = (GLOBAL const int *)b;
    float sum = 0;
    for (int i = THREAD(0); i < n / 8; i += GROUP) {
        int low = DOT(row[i] & 0x0f0f0f0f, vector[i / 4 * 8 + i % 4], 0);
        int both = DOT(row[i] >> 4 & 0x0f0f0f0f, vector[i / 4 * 8 + i % 4 + 4], low);
        sum += b[BLOCK(0) * (n / 32) + i / 4] * both;
    }
    REDUCE(sum, SUM, add);
    if (THREAD(0) == 0) out[BLOCK(0)] = sum;
}
