// A cast promises the alignment of its own type, whatever the variable that it is taken from.
// RUN: cleavecc -ptx -arch=sm_80 %s -o - | FileCheck %s --implicit-check-not=shared.b8 \
// RUN:   --implicit-check-not=shared.b16 --implicit-check-not=global.b16
#define COPY(name, Element, target)                                                                \
    extern "C" __global__ void name(const int4 *in, int4 *out, int i) {                            \
        extern __shared__ Element name##_tile[][64];                                               \
        target = in[threadIdx.x];                                                                  \
        __syncthreads();                                                                           \
        *out = target;                                                                             \
    }

// CHECK-COUNT-6: st.shared.v{{4.b32|2.b64}}
COPY(address, short, *(int4 *)&address_tile[1][i])
COPY(sum, char, *(int4 *)(sum_tile[1] + i))
COPY(reference, char, (int4 &)reference_tile[i][i])
COPY(named, short, reinterpret_cast<int4 *>(&named_tile[0][i])[1])
COPY(named_reference, short, reinterpret_cast<int4 &>(named_reference_tile[0][i]))
COPY(nested, char, ((int4 *)((char *)&nested_tile[0][i] + 16))[2])
