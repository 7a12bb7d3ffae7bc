// Reading through texture objects.
#pragma once

namespace __cleave {

// A texel is a scalar, or a vector of up to four channels.
template <class Type> auto channel_of(const Type &vector) -> decltype(vector.x);
template <class Type> auto channel_of(const Type &scalar) -> If<__is_arithmetic(Type), Type>;
template <class Type> using Channel = decltype(channel_of(*static_cast<Type *>(nullptr)));

// The hardware always returns four channels of 32 bits.
template <class Type> CLEAVE_DEVICE Type to_texel(const Words &fetched) {
    static_assert(sizeof(Channel<Type>) <= 4, "a texture's channels have at most 32 bits");
    typedef Bits<Channel<Type>> Narrow;
    Narrow channels[] = {Narrow(fetched.x), Narrow(fetched.y), Narrow(fetched.z),
                         Narrow(fetched.w)};
    Type texel;
    __builtin_memcpy(&texel, channels, sizeof texel);
    return texel;
}

} // namespace __cleave

// Operands 0 to 3 are the channels, 4 tells whether the texel is resident, and 5 is the texture.
#define CLEAVE_FETCH_AS(channel, before, after, ...)                                               \
    asm volatile(before ".v4." channel after                                                       \
                 : "=r"(fetched.x), "=r"(fetched.y), "=r"(fetched.z), "=r"(fetched.w),             \
                   "=r"(resident)                                                                  \
                 : "l"(texture), __VA_ARGS__)

#define CLEAVE_FETCH(...)                                                                          \
    __cleave::Words fetched;                                                                       \
    unsigned resident;                                                                             \
    if (__is_floating_point(__cleave::Channel<Type>))                                              \
        CLEAVE_FETCH_AS("f32", __VA_ARGS__);                                                       \
    else if (__is_signed(__cleave::Channel<Type>))                                                 \
        CLEAVE_FETCH_AS("s32", __VA_ARGS__);                                                       \
    else                                                                                           \
        CLEAVE_FETCH_AS("u32", __VA_ARGS__)

// `ptx` is the text after the instruction's destination, and the last arguments are its inputs.
#define CLEAVE_TEXTURE(name, parameters, opcode, coordinate, ptx, ...)                             \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type name(cudaTextureObject_t texture, CLEAVE_LIST parameters) {                 \
        CLEAVE_FETCH(opcode, coordinate " {%0, %1, %2, %3}, " ptx ";", __VA_ARGS__);               \
        return __cleave::to_texel<Type>(fetched);                                                  \
    }                                                                                              \
    CLEAVE_THROUGH_POINTER(name, cudaTextureObject_t)

// Some geometries can be sparse, and have a form that says whether the texel is there.
#define CLEAVE_SPARSE_TEXTURE(name, parameters, opcode, coordinate, ptx, ...)                      \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type name(cudaTextureObject_t texture, CLEAVE_LIST parameters,                   \
                            bool *isResident) {                                                    \
        CLEAVE_FETCH("{ .reg .pred p; " opcode,                                                    \
                     coordinate " {%0, %1, %2, %3}|p, " ptx "; selp.u32 %4, 1, 0, p; }",           \
                     __VA_ARGS__);                                                                 \
        *isResident = resident;                                                                    \
        return __cleave::to_texel<Type>(fetched);                                                  \
    }                                                                                              \
    CLEAVE_TEXTURE(name, parameters, opcode, coordinate, ptx, __VA_ARGS__)

// A geometry can be sampled at its base level, at a given level, or at the level that the gradients
// of its coordinates select. `level` is the operand after the coordinates.
#define CLEAVE_GEOMETRY(form, name, parameters, geometry, address, level, Gradient, gradients,     \
                        ...)                                                                       \
    form(name, parameters, "tex." geometry, ".f32", address, __VA_ARGS__)                          \
        form(name##Lod, (CLEAVE_LIST parameters, float lod), "tex.level." geometry, ".f32",        \
             address ", " level, __VA_ARGS__, "f"(lod))                                            \
            form(name##Grad, (CLEAVE_LIST parameters, Gradient dPdx, Gradient dPdy),               \
                 "tex.grad." geometry, ".f32", address ", " gradients, __VA_ARGS__,                \
                 CLEAVE_GRADIENT_##Gradient(dPdx), CLEAVE_GRADIENT_##Gradient(dPdy))

#define CLEAVE_GRADIENT_float(gradient) "f"(gradient)
#define CLEAVE_GRADIENT_float2(gradient) "f"(gradient.x), "f"(gradient.y)
#define CLEAVE_GRADIENT_float4(gradient) "f"(gradient.x), "f"(gradient.y), "f"(gradient.z)

// clang-format off
CLEAVE_TEXTURE(tex1Dfetch, (int x), "tex.1d", ".s32", "[%5, {%6}]", "r"(x));

CLEAVE_GEOMETRY(CLEAVE_TEXTURE, tex1D, (float x),
                "1d", "[%5, {%6}]", "%7", float, "{%7}, {%8}",
                "f"(x));
CLEAVE_GEOMETRY(CLEAVE_SPARSE_TEXTURE, tex2D, (float x, float y),
                "2d", "[%5, {%6, %7}]", "%8", float2, "{%8, %9}, {%10, %11}",
                "f"(x), "f"(y));
CLEAVE_GEOMETRY(CLEAVE_SPARSE_TEXTURE, tex3D, (float x, float y, float z),
                "3d", "[%5, {%6, %7, %8, %8}]", "%9", float4, "{%9, %10, %11, %11}, {%12, %13, %14, %14}",
                "f"(x), "f"(y), "f"(z));
CLEAVE_GEOMETRY(CLEAVE_TEXTURE, tex1DLayered, (float x, int layer),
                "a1d", "[%5, {%6, %7}]", "%8", float, "{%8}, {%9}",
                "r"(layer), "f"(x));
CLEAVE_GEOMETRY(CLEAVE_SPARSE_TEXTURE, tex2DLayered, (float x, float y, int layer),
                "a2d", "[%5, {%6, %7, %8, %8}]", "%9", float2, "{%9, %10}, {%11, %12}",
                "r"(layer), "f"(x), "f"(y));
CLEAVE_GEOMETRY(CLEAVE_TEXTURE, texCubemap, (float x, float y, float z),
                "cube", "[%5, {%6, %7, %8, %8}]", "%9", float4, "{%9, %10, %11, %11}, {%12, %13, %14, %14}",
                "f"(x), "f"(y), "f"(z));
CLEAVE_GEOMETRY(CLEAVE_TEXTURE, texCubemapLayered, (float x, float y, float z, int layer),
                "acube", "[%5, {%6, %7, %8, %9}]", "%10", float4, "{%10, %11, %12, %12}, {%13, %14, %15, %15}",
                "r"(layer), "f"(x), "f"(y), "f"(z));
// clang-format on

namespace __cleave {

#define CLEAVE_GATHER(channel)                                                                     \
    CLEAVE_SPARSE_TEXTURE(gather_##channel, (float x, float y), "tld4." #channel ".2d", ".f32",    \
                          "[%5, {%6, %7}]", "f"(x), "f"(y))
CLEAVE_GATHER(r);
CLEAVE_GATHER(g);
CLEAVE_GATHER(b);
CLEAVE_GATHER(a);

template <class Type, class... Arguments>
CLEAVE_DEVICE Type gather(int channel, Arguments... arguments) {
    switch (channel) {
    case 1:
        return gather_g<Type>(arguments...);
    case 2:
        return gather_b<Type>(arguments...);
    case 3:
        return gather_a<Type>(arguments...);
    default:
        return gather_r<Type>(arguments...);
    }
}

} // namespace __cleave

template <class Type>
CLEAVE_DEVICE Type tex2Dgather(cudaTextureObject_t texture, float x, float y, int comp = 0) {
    return __cleave::gather<Type>(comp, texture, x, y);
}

template <class Type>
CLEAVE_DEVICE Type tex2Dgather(cudaTextureObject_t texture, float x, float y, bool *isResident,
                               int comp = 0) {
    return __cleave::gather<Type>(comp, texture, x, y, isResident);
}

CLEAVE_THROUGH_POINTER(tex2Dgather, cudaTextureObject_t);
