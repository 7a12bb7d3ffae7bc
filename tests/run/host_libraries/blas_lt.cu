// cuBLASLt's layouts, batches, pointer modes and epilogues.
// FLAGS: -lcublasLt -lcublas -O2
// ENV: CLEAVE_THREADS=1
// ENV: CLEAVE_THREADS=5
// ENV: CLEAVE_CHECK=all
#include <cublasLt.h>

#include "Inputs/arrays.h"

cublasLtHandle_t light;

template <class T> constexpr cudaDataType type_of = sizeof(T) == 2 ? CUDA_R_16BF : CUDA_R_32F;

// With `by_rows` it describes the array's transpose.
template <class T> struct Layout {
    cublasLtMatrixLayoutOpaque_t bytes;

    explicit Layout(const Array<T> &a, bool by_rows = false) {
        SUCCEEDS(cublasLtMatrixLayoutInit(&bytes, type_of<T>, by_rows ? a.columns : a.rows,
                                          by_rows ? a.rows : a.columns, a.step));
        set(CUBLASLT_MATRIX_LAYOUT_ORDER, int(by_rows));
        set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, a.count);
        set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, a.stride);
    }

    template <class V> void set(cublasLtMatrixLayoutAttribute_t name, V value) {
        SUCCEEDS(cublasLtMatrixLayoutSetAttribute(&bytes, name, &value, sizeof value));
    }
};

template <class T> struct Product {
    int m = 8 * between(1, 20), n = 8 * between(1, 12), k = 8 * between(1, 3), count;
    cublasOperation_t how_a, how_b;
    Array<T> a, b, c, d;
    float alpha = 0.5, beta = 0;
    cublasLtMatmulDesc_t operation;

    explicit Product(int count = 1, int how_a = 0, int how_b = 0)
        : count(count), how_a(cublasOperation_t(how_a)), how_b(cublasOperation_t(how_b)),
          a(full(m, k, how_a, 8), count), b(full(k, n, how_b, 8), count),
          c(full(m, n, 0, 8), count), d(full(m, n, 0, 8), count) {
        SUCCEEDS(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
        set(CUBLASLT_MATMUL_DESC_TRANSA, how_a), set(CUBLASLT_MATMUL_DESC_TRANSB, how_b);
    }
    ~Product() { SUCCEEDS(cublasLtMatmulDescDestroy(operation)); }

    template <class V> void set(cublasLtMatmulDescAttributes_t name, V value) {
        SUCCEEDS(cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value));
    }

    void run(cublasLtEpilogue_t epilogue, const float *alphas = nullptr) {
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
        Layout<T> la(a), lb(b), lc(c), ld(d);
        cublasLtMatmulPreferenceOpaque_t preference;
        cublasLtMatmulHeuristicResult_t found;
        int number = 0;
        SUCCEEDS(cublasLtMatmulPreferenceInit(&preference));
        SUCCEEDS(cublasLtMatmulAlgoGetHeuristic(light, operation, &la.bytes, &lb.bytes, &lc.bytes,
                                                &ld.bytes, &preference, 1, &found, &number));
        REQUIRE(number == 1 && found.state == CUBLAS_STATUS_SUCCESS && found.workspaceSize == 0);
        SUCCEEDS(cublasLtMatmul(light, operation, alphas ? alphas : &alpha, a.data, &la.bytes,
                                b.data, &lb.bytes, &beta, c.data, &lc.bytes, d.data, &ld.bytes,
                                &found.algo, nullptr, 0, nullptr));
    }

    Dense plain(int i = 0) {
        return alpha * a.dense(i).op(how_a) * b.dense(i).op(how_b) + beta * c.dense(i);
    }
};

double gelu(double x) { return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

Dense row_sums(const Dense &a) {
    return a * Dense(a.columns, 1, [](int, int) { return 1; });
}

template <class T> void batches() {
    Product<T> p(3, between(0, 1), between(0, 1));
    Array<T> bias(spaced(p.m, 1), 3);
    p.beta = 0.25;
    p.run(CUBLASLT_EPILOGUE_DEFAULT);
    REQUIRE(p.d.becomes([&](int i) { return p.plain(i); }));
    p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data),
        p.set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, bias.stride);
    p.run(CUBLASLT_EPILOGUE_BIAS);
    REQUIRE(p.d.becomes([&](int i) {
        return p.plain(i) + bias.dense(i) * Dense(1, p.n, [](int, int) { return 1; });
    }));
}

template <class T> void activations() {
    Product<T> p;
    Array<T> bias(spaced(p.m, 1)), inputs(full(p.m, p.n, 0, 8)), gradient(spaced(p.m, 1));
    Array<uint8_t> mask(full(p.m / 8, p.n, 0, 16));
    Dense plain = p.plain(),
          sums = plain + bias.dense() * Dense(1, p.n, [](int, int) { return 1; });
    auto use = [&](void *vector, void *auxiliary, int64_t step) {
        p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, vector);
        p.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, auxiliary),
            p.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, step);
    };
    auto each = [&](std::function<double(double, double)> rule) {
        return Dense(p.m, p.n,
                     [&](int i, int j) { return rule(sums(i, j).real(), plain(i, j).real()); });
    };

    use(bias.data, mask.data, 8 * mask.step);
    p.run(CUBLASLT_EPILOGUE_RELU_AUX_BIAS);
    REQUIRE(p.d.becomes(each([](double x, double) { return fmax(x, 0); })));
    use(gradient.data, mask.data, 8 * mask.step);
    p.run(CUBLASLT_EPILOGUE_DRELU_BGRAD);
    Dense back = each([](double x, double above) { return x > 0 ? above : 0; });
    REQUIRE(p.d.becomes(back) && gradient.becomes(row_sums(back)));

    use(bias.data, inputs.data, inputs.step);
    p.run(CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
    REQUIRE(p.d.becomes(each([](double x, double) { return gelu(x); })) && inputs.becomes(sums));
    sums = inputs.dense();
    use(gradient.data, inputs.data, inputs.step);
    p.run(CUBLASLT_EPILOGUE_DGELU_BGRAD);
    back = each(
        [](double x, double above) { return above * (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6; });
    REQUIRE(p.d.becomes(back) && gradient.becomes(row_sums(back)));
}

template <class T> void gradients_of_the_factors() {
    Product<T> p(1, 0, 1);
    Array<T> of_a(spaced(p.m, 1)), of_b(spaced(p.n, 1));
    p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, of_a.data), p.run(CUBLASLT_EPILOGUE_BGRADA);
    REQUIRE(p.d.becomes(p.plain()) && of_a.becomes(row_sums(p.a.dense())));
    p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, of_b.data), p.run(CUBLASLT_EPILOGUE_BGRADB);
    REQUIRE(of_b.becomes(row_sums(p.b.dense())));
}

void vectors_and_rows() {
    Product<float> p;
    Array<float> alphas(spaced(p.m, 1)), flipped(full(p.n, p.m));
    Dense plain = p.a.dense() * p.b.dense(), factors = alphas.dense();
    p.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO);
    p.run(CUBLASLT_EPILOGUE_DEFAULT, alphas.data);
    REQUIRE(p.d.becomes({p.m, p.n, [&](int i, int j) { return factors(i, 0) * plain(i, j); }}));

    // By rows, the same bytes are the transposes.
    float one = 1, zero = 0;
    Layout<float> a(p.a, true), b(p.b, true), d(p.d, true), by_columns(flipped);
    p.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_HOST);
    SUCCEEDS(cublasLtMatmul(light, p.operation, &one, p.b.data, &b.bytes, p.a.data, &a.bytes, &zero,
                            p.d.data, &d.bytes, p.d.data, &d.bytes, nullptr, nullptr, 0, nullptr));
    REQUIRE(p.d.becomes(plain));
    cublasLtMatrixTransformDescOpaque_t transform;
    SUCCEEDS(cublasLtMatrixTransformDescInit(&transform, CUDA_R_32F));
    SUCCEEDS(cublasLtMatrixTransform(light, &transform, &one, p.d.data, &d.bytes, &zero, nullptr,
                                     nullptr, flipped.data, &by_columns.bytes, nullptr));
    REQUIRE(flipped.becomes(plain.op(CUBLAS_OP_T)));

    size_t size = 0;
    int64_t step = 0;
    SUCCEEDS(cublasLtMatrixLayoutGetAttribute(&d.bytes, CUBLASLT_MATRIX_LAYOUT_LD, &step,
                                              sizeof step, &size));
    REQUIRE(step == p.d.step && size == sizeof step);
    REQUIRE(cublasLtMatrixLayoutSetAttribute(&d.bytes, CUBLASLT_MATRIX_LAYOUT_LD, &step, 4) ==
            CUBLAS_STATUS_INVALID_VALUE);
}

int main() {
    SUCCEEDS(cublasLtCreate(&light));
    for (int round = 0; round < 5; round++) {
        batches<float>(), activations<float>(), gradients_of_the_factors<float>();
        batches<__nv_bfloat16>(), activations<__nv_bfloat16>();
        vectors_and_rows();
    }
    SUCCEEDS(cublasLtDestroy(light));
    puts("ok");
}
