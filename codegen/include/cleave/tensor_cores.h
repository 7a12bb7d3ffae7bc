// The __hmma_, __imma_, __bmma_, __dmma_ and __mma_ built-ins, as PTX's wmma instructions.
//
// A fragment is written as its C type and its number of registers. Each has eight operand numbers
// to itself in an instruction, whatever its size, so that one template serves every shape.
#pragma once

#define CLEAVE_CONSTRAINT_int "r"
#define CLEAVE_CONSTRAINT_float "f"
#define CLEAVE_CONSTRAINT_double "d"

// clang-format off
#define CLEAVE_FIRST_1(a, ...) "{%" #a "}"
#define CLEAVE_FIRST_2(a, b, ...) "{%" #a ", %" #b "}"
#define CLEAVE_FIRST_4(a, b, c, d, ...) "{%" #a ", %" #b ", %" #c ", %" #d "}"
#define CLEAVE_FIRST_8(a, b, c, d, e, f, g, h) "{%" #a ", %" #b ", %" #c ", %" #d ", %" #e ", %" #f ", %" #g ", %" #h "}"

#define CLEAVE_FRAGMENT_0(count) CLEAVE_FIRST_##count(0, 1, 2, 3, 4, 5, 6, 7)
#define CLEAVE_FRAGMENT_1(count) CLEAVE_FIRST_##count(8, 9, 10, 11, 12, 13, 14, 15)
#define CLEAVE_FRAGMENT_2(count) CLEAVE_FIRST_##count(16, 17, 18, 19, 20, 21, 22, 23)
#define CLEAVE_FRAGMENT_3(count) CLEAVE_FIRST_##count(24, 25, 26, 27, 28, 29, 30, 31)

#define CLEAVE_UNUSED_4 "n"(0), "n"(0), "n"(0), "n"(0)
#define CLEAVE_OPERANDS_1(reg, v) reg(v[0]), "n"(0), "n"(0), "n"(0), CLEAVE_UNUSED_4
#define CLEAVE_OPERANDS_2(reg, v) reg(v[0]), reg(v[1]), "n"(0), "n"(0), CLEAVE_UNUSED_4
#define CLEAVE_OPERANDS_4(reg, v) reg(v[0]), reg(v[1]), reg(v[2]), reg(v[3]), CLEAVE_UNUSED_4
#define CLEAVE_OPERANDS_8(reg, v) reg(v[0]), reg(v[1]), reg(v[2]), reg(v[3]), reg(v[4]), reg(v[5]), reg(v[6]), reg(v[7])
// clang-format on

#define CLEAVE_INPUTS(Type, count, fragment)                                                       \
    CLEAVE_OPERANDS_##count(CLEAVE_CONSTRAINT_##Type, fragment)
#define CLEAVE_OUTPUTS(Type) CLEAVE_OPERANDS_8("=" CLEAVE_CONSTRAINT_##Type, result)

#define CLEAVE_LOAD_AS(layout, matrix, shape, element, Type, count)                                \
    asm volatile("wmma.load." #matrix ".sync.aligned." layout "." #shape "." element               \
                 " " CLEAVE_FRAGMENT_0(count) ", [%8], %9;"                                        \
                 : CLEAVE_OUTPUTS(Type)                                                            \
                 : "l"(memory), "r"(stride)                                                        \
                 : "memory")

#define CLEAVE_EITHER_LAYOUT(instruction, ...)                                                     \
    if (column_major)                                                                              \
        instruction("col", __VA_ARGS__);                                                           \
    else                                                                                           \
        instruction("row", __VA_ARGS__)

// Operands narrower than a byte have one layout only.
#define CLEAVE_ROW_LAYOUT(instruction, ...) instruction("row", __VA_ARGS__)
#define CLEAVE_COLUMN_LAYOUT(instruction, ...) instruction("col", __VA_ARGS__)

#define CLEAVE_LOAD_IN(layouts, family, shape, matrix, suffix, element, Type, count)               \
    CLEAVE_DEVICE void __##family##_##shape##_ld_##matrix##suffix(                                 \
        Type *fragment, const Type *memory, unsigned stride, int column_major) {                   \
        Type result[8];                                                                            \
        layouts(CLEAVE_LOAD_AS, matrix, shape, element, Type, count);                              \
        __builtin_memcpy(fragment, result, count * sizeof(Type));                                  \
    }

#define CLEAVE_LOAD(...) CLEAVE_LOAD_IN(CLEAVE_EITHER_LAYOUT, __VA_ARGS__)

#define CLEAVE_STORE_AS(layout, shape, element, Type, count)                                       \
    asm volatile(                                                                                  \
        "wmma.store.d.sync.aligned." layout "." #shape "." element                                 \
        " [%8], " CLEAVE_FRAGMENT_0(count) ", %9;" ::CLEAVE_INPUTS(Type, count, fragment),         \
        "l"(memory), "r"(stride)                                                                   \
        : "memory")

#define CLEAVE_STORE(family, shape, suffix, element, Type, count)                                  \
    CLEAVE_DEVICE void __##family##_##shape##_st_c##suffix(Type *memory, const Type *fragment,     \
                                                           unsigned stride, int column_major) {    \
        CLEAVE_EITHER_LAYOUT(CLEAVE_STORE_AS, shape, element, Type, count);                        \
    }

#define CLEAVE_MULTIPLY_AS(layouts, saturation, operation, shape, elements, D, d_count, Factor,    \
                           a_count, b_count, C, c_count)                                           \
    asm volatile("wmma.mma" operation ".sync.aligned." layouts "." #shape "." elements saturation  \
                 " " CLEAVE_FRAGMENT_0(d_count) ", " CLEAVE_FRAGMENT_1(                            \
                     a_count) ", " CLEAVE_FRAGMENT_2(b_count) ", " CLEAVE_FRAGMENT_3(c_count) ";"  \
                 : CLEAVE_OUTPUTS(D)                                                               \
                 : CLEAVE_INPUTS(Factor, a_count, a), CLEAVE_INPUTS(Factor, b_count, b),           \
                   CLEAVE_INPUTS(C, c_count, c))

// Bit 1 of `layouts` is set if A is column-major, and bit 0 if B is.
#define CLEAVE_ANY_LAYOUTS(...)                                                                    \
    switch (layouts) {                                                                             \
    case 0:                                                                                        \
        CLEAVE_MULTIPLY_AS("row.row", __VA_ARGS__);                                                \
        break;                                                                                     \
    case 1:                                                                                        \
        CLEAVE_MULTIPLY_AS("row.col", __VA_ARGS__);                                                \
        break;                                                                                     \
    case 2:                                                                                        \
        CLEAVE_MULTIPLY_AS("col.row", __VA_ARGS__);                                                \
        break;                                                                                     \
    default:                                                                                       \
        CLEAVE_MULTIPLY_AS("col.col", __VA_ARGS__);                                                \
    }
#define CLEAVE_ROW_BY_COLUMN(...) CLEAVE_MULTIPLY_AS("row.col", __VA_ARGS__);

#define CLEAVE_UNSATURATED(layouts, ...) layouts("", __VA_ARGS__)
#define CLEAVE_SATURATING(layouts, ...)                                                            \
    if (saturate) {                                                                                \
        layouts(".satfinite", __VA_ARGS__)                                                         \
    } else {                                                                                       \
        layouts("", __VA_ARGS__)                                                                   \
    }

#define CLEAVE_MULTIPLY(saturation, forms, family, shape, suffix, operation, elements, D, d_count, \
                        Factor, a_count, b_count, C, c_count)                                      \
    CLEAVE_DEVICE void __##family##_##shape##_mma_##suffix(                                        \
        D *d, const Factor *a, const Factor *b, const C *c, int layouts, int saturate = 0) {       \
        D result[8];                                                                               \
        saturation(forms, operation, shape, elements, D, d_count, Factor, a_count, b_count, C,     \
                   c_count) __builtin_memcpy(d, result, d_count * sizeof(D));                      \
    }

#define CLEAVE_FLOAT_MULTIPLY(family, shape, suffix, ...)                                          \
    CLEAVE_MULTIPLY(CLEAVE_UNSATURATED, CLEAVE_ANY_LAYOUTS, family, shape, suffix, "", __VA_ARGS__)

// clang-format off
#define CLEAVE_HALF_SHAPE(shape)                                                                   \
    CLEAVE_LOAD(hmma, shape, a, , "f16", int, 8)                                                   \
    CLEAVE_LOAD(hmma, shape, b, , "f16", int, 8)                                                   \
    CLEAVE_LOAD(hmma, shape, c, _f16, "f16", int, 4)                                               \
    CLEAVE_LOAD(hmma, shape, c, _f32, "f32", float, 8)                                             \
    CLEAVE_STORE(hmma, shape, _f16, "f16", int, 4)                                                 \
    CLEAVE_STORE(hmma, shape, _f32, "f32", float, 8)                                               \
    CLEAVE_FLOAT_MULTIPLY(hmma, shape, f16f16, "f16.f16", int, 4, int, 8, 8, int, 4)               \
    CLEAVE_FLOAT_MULTIPLY(hmma, shape, f16f32, "f16.f32", int, 4, int, 8, 8, float, 8)             \
    CLEAVE_FLOAT_MULTIPLY(hmma, shape, f32f16, "f32.f16", float, 8, int, 8, 8, int, 4)             \
    CLEAVE_FLOAT_MULTIPLY(hmma, shape, f32f32, "f32.f32", float, 8, int, 8, 8, float, 8)

#define CLEAVE_BFLOAT_SHAPE(shape, a_count, b_count)                                               \
    CLEAVE_LOAD(mma_bf16, shape, a, , "bf16", int, a_count)                                        \
    CLEAVE_LOAD(mma_bf16, shape, b, , "bf16", int, b_count)                                        \
    CLEAVE_FLOAT_MULTIPLY(mma_bf16, shape, f32, "f32.bf16.bf16.f32",                               \
                          float, 8, int, a_count, b_count, float, 8)

#define CLEAVE_INTEGER_SUMS(family, shape, count)                                                  \
    CLEAVE_LOAD(family, shape, c, , "s32", int, count)                                             \
    CLEAVE_STORE(family, shape, _i32, "s32", int, count)

#define CLEAVE_BYTE_FACTORS(shape, element, a_count, b_count)                                      \
    CLEAVE_LOAD(imma, shape, a, _##element, #element, int, a_count)                                \
    CLEAVE_LOAD(imma, shape, b, _##element, #element, int, b_count)                                \
    CLEAVE_MULTIPLY(CLEAVE_SATURATING, CLEAVE_ANY_LAYOUTS, imma, shape, element, "",               \
                    "s32." #element "." #element ".s32", int, 8, int, a_count, b_count, int, 8)

#define CLEAVE_BYTE_SHAPE(shape, a_count, b_count)                                                 \
    CLEAVE_INTEGER_SUMS(imma, shape, 8)                                                            \
    CLEAVE_BYTE_FACTORS(shape, s8, a_count, b_count)                                               \
    CLEAVE_BYTE_FACTORS(shape, u8, a_count, b_count)

#define CLEAVE_NARROW_FACTORS(family, shape, element)                                              \
    CLEAVE_LOAD_IN(CLEAVE_ROW_LAYOUT, family, shape, a, _##element, #element, int, 1)              \
    CLEAVE_LOAD_IN(CLEAVE_COLUMN_LAYOUT, family, shape, b, _##element, #element, int, 1)

#define CLEAVE_NARROW_MULTIPLY(saturation, family, shape, suffix, operation, element)              \
    CLEAVE_MULTIPLY(saturation, CLEAVE_ROW_BY_COLUMN, family, shape, suffix, operation,            \
                    "s32." element "." element ".s32", int, 2, int, 1, 1, int, 2)
// clang-format on

CLEAVE_HALF_SHAPE(m16n16k16);
CLEAVE_HALF_SHAPE(m32n8k16);
CLEAVE_HALF_SHAPE(m8n32k16);

CLEAVE_BFLOAT_SHAPE(m16n16k16, 4, 4);
CLEAVE_BFLOAT_SHAPE(m32n8k16, 8, 2);
CLEAVE_BFLOAT_SHAPE(m8n32k16, 2, 8);

CLEAVE_BYTE_SHAPE(m16n16k16, 2, 2);
CLEAVE_BYTE_SHAPE(m32n8k16, 4, 1);
CLEAVE_BYTE_SHAPE(m8n32k16, 1, 4);

CLEAVE_INTEGER_SUMS(imma, m8n8k32, 2);
CLEAVE_NARROW_FACTORS(imma, m8n8k32, s4);
CLEAVE_NARROW_FACTORS(imma, m8n8k32, u4);
CLEAVE_NARROW_MULTIPLY(CLEAVE_SATURATING, imma, m8n8k32, s4, "", "s4");
CLEAVE_NARROW_MULTIPLY(CLEAVE_SATURATING, imma, m8n8k32, u4, "", "u4");

CLEAVE_INTEGER_SUMS(bmma, m8n8k128, 2);
CLEAVE_NARROW_FACTORS(bmma, m8n8k128, b1);
CLEAVE_NARROW_MULTIPLY(CLEAVE_UNSATURATED, bmma, m8n8k128, xor_popc_b1, ".xor.popc", "b1");
CLEAVE_NARROW_MULTIPLY(CLEAVE_UNSATURATED, bmma, m8n8k128, and_popc_b1, ".and.popc", "b1");

CLEAVE_LOAD(mma_tf32, m16n16k8, a, , "tf32", int, 4);
CLEAVE_LOAD(mma_tf32, m16n16k8, b, , "tf32", int, 4);
CLEAVE_LOAD(mma_tf32, m16n16k8, c, , "f32", float, 8);
CLEAVE_STORE(mma, m16n16k8, _f32, "f32", float, 8);
CLEAVE_FLOAT_MULTIPLY(mma_tf32, m16n16k8, f32, "f32.tf32.tf32.f32", float, 8, int, 4, 4, float, 8);

CLEAVE_LOAD(dmma, m8n8k4, a, , "f64", double, 1);
CLEAVE_LOAD(dmma, m8n8k4, b, , "f64", double, 1);
CLEAVE_LOAD(dmma, m8n8k4, c, , "f64", double, 2);
CLEAVE_STORE(dmma, m8n8k4, _f64, "f64", double, 2);
CLEAVE_FLOAT_MULTIPLY(dmma, m8n8k4, f64, "f64.f64.f64.f64", double, 2, double, 1, 1, double, 2);
