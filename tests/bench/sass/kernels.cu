// Everyday kernels, for comparing our device code with nvcc's.
//
// `LOOP: OPCODE` names the instruction that a kernel's hot loop runs a fixed number of times for
// each element, so that loops which are unrolled differently can be compared. Without it, the whole
// kernel is counted.

struct Transform {
    float rows[3][4];
};

struct alignas(16) Record {
    float fields[64];
};

extern "C" {

__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

// LOOP: STG
__global__ void grid_stride(const float *__restrict__ x, float *__restrict__ y, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        y[i] = 2 * x[i] + 1;
}

__global__ void add_vectors(const float4 *a, const float4 *b, float4 *sum, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 x = a[i], y = b[i];
    sum[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
}

__global__ void convolve_3x3(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    out[y * width + x] = 0.2f * in[(y - 1) * width + (x - 1)] + 0.5f * in[(y - 1) * width + x] -
                         0.8f * in[(y - 1) * width + (x + 1)] - 0.3f * in[y * width + (x - 1)] +
                         0.6f * in[y * width + x] - 0.9f * in[y * width + (x + 1)] +
                         0.4f * in[(y + 1) * width + (x - 1)] + 0.7f * in[(y + 1) * width + x] +
                         0.1f * in[(y + 1) * width + (x + 1)];
}

// LOOP: STG
__global__ void stencil_3d(const float *__restrict__ in, float *__restrict__ out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    for (int z = 1; z < side - 1; z++) {
        int i = (z * side + y) * side + x;
        out[i] = in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - side * side] +
                 in[i + side * side] - 6 * in[i];
    }
}

__constant__ float taps[9] = {1, 2, 3, 4, 5, 4, 3, 2, 1};
__global__ void filter_1d(const float *__restrict__ in, float *__restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n - 8) return;
    float sum = 0;
    for (int k = 0; k < 9; k++) sum += taps[k] * in[i + k];
    out[i] = sum;
}

// LOOP: FFMA
__global__ void matrix_vector(const float *matrix, const float *x, float *y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += matrix[row * n + k] * x[k];
    y[row] = sum;
}

// LOOP: FFMA
__global__ void product_plain(const float *a, const float *b, float *c, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

// LOOP: FFMA
__global__ void product_in_place(const float *a, const float *b, float *c, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n) return;
    for (int k = 0; k < n; k++) c[row * n + column] += a[row * n + k] * b[k * n + column];
}

// LOOP: FFMA
__global__ void product_tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// LOOP: FFMA
__global__ void product_blocked(const float *__restrict__ a, const float *__restrict__ b, float *c,
                                int n) {
    __shared__ float left[16][64], right[16][64];
    int x = threadIdx.x, y = threadIdx.y;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += 16) {
        for (int i = 0; i < 4; i++) {
            left[x][y * 4 + i] = a[(blockIdx.y * 64 + y * 4 + i) * n + start + x];
            right[y][x * 4 + i] = b[(start + y) * n + blockIdx.x * 64 + x * 4 + i];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += left[k][y * 4 + i] * right[k][x * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(blockIdx.y * 64 + y * 4 + i) * n + blockIdx.x * 64 + x * 4 + j] = sums[i][j];
}

__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int i = 0; i < 32; i += 8) tile[threadIdx.y + i][threadIdx.x] = in[(y + i) * n + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
    for (int i = 0; i < 32; i += 8) out[(y + i) * n + x] = tile[threadIdx.x][threadIdx.y + i];
}

// LOOP: BAR
__global__ void reduce_tree(const float *in, float *out) {
    extern __shared__ float partial[];
    unsigned t = threadIdx.x;
    partial[t] = in[blockIdx.x * blockDim.x + t];
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void reduce_shuffle(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = in[i];
    for (int offset = warpSize / 2; offset > 0; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x % warpSize == 0) out[i / warpSize] = sum;
}

__global__ void scan_block(const float *in, float *out) {
    __shared__ float sums[2][256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t, side = 0;
    sums[0][t] = in[i];
    for (int distance = 1; distance < 256; distance *= 2, side ^= 1) {
        __syncthreads();
        sums[side ^ 1][t] = sums[side][t] + (t >= distance ? sums[side][t - distance] : 0);
    }
    out[i] = sums[side][t];
}

// LOOP: ATOMS
__global__ void histogram(const int *keys, float *out, int n) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&bins[keys[i] & 255], 1);
    __syncthreads();
    atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

// LOOP: FFMA
__global__ void sparse_product(const int *__restrict__ starts, const int *__restrict__ columns,
                               const float *__restrict__ values, const float *__restrict__ x,
                               float *y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
    y[row] = sum;
}

// LOOP: MUFU
__global__ void n_body(const float4 *bodies, float4 *forces, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = bodies[i], force = {};
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
        float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
        float pull = other.w * inverse * inverse * inverse;
        force.x += pull * x, force.y += pull * y, force.z += pull * z;
    }
    forces[i] = force;
}

__global__ void option_price(const float *spot, const float *years, float *price, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float s = spot[i] + 1, t = years[i] + 0.1f, spread = 0.3f * sqrtf(t);
    float d = (logf(s / 1.5f) + 0.065f * t) / spread;
    price[i] = s * normcdff(d) - 1.5f * expf(-0.02f * t) * normcdff(d - spread);
}

// LOOP: FSETP
__global__ void escape_time(float *out, int side, int limit) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
        steps = 0;
    float real = 3.0f * x / side - 2, imaginary = 2.0f * y / side - 1, a = 0, b = 0;
    while (steps < limit && a * a + b * b < 4) {
        float next = a * a - b * b + real;
        b = 2 * a * b + imaginary, a = next, steps++;
    }
    out[y * side + x] = steps;
}

// LOOP: MUFU
__global__ void exponential_sum(const float *in, float *out, int columns) {
    const float *row = in + size_t(blockIdx.x) * columns;
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += 32) sum += expf(row[i]);
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void transform_points(Transform transform, const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int row = 0; row < 3; row++) {
        const float *m = transform.rows[row];
        out[row * n + i] = m[0] * in[i] + m[1] * in[n + i] + m[2] * in[2 * n + i] + m[3];
    }
}

__global__ void gather_records(const Record *in, const int *order, Record *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[order[i] & (n - 1)];
}

__global__ void median_of_nine(const float *__restrict__ in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n - 8) return;
    float window[9];
    for (int k = 0; k < 9; k++) window[k] = in[i + k];
    for (int done = 0; done < 5; done++)
        for (int k = done + 1; k < 9; k++) {
            float low = fminf(window[done], window[k]);
            window[k] = fmaxf(window[done], window[k]), window[done] = low;
        }
    out[i] = window[4];
}

// LOOP: I2F
__global__ void random_walk(float *out, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = i * 2654435761u + 1;
    float position = 0;
    for (int step = 0; step < steps; step++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        position += int(state) * 0x1p-31f;
    }
    out[i] = position;
}

// LOOP: DFMA
__global__ void polynomial(const float *x, const float *coefficients, float *out, int degree) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    double value = 0, point = x[i];
    for (int k = degree; k >= 0; k--) value = value * point + coefficients[k];
    out[i] = value;
}
}
