// Reading and writing through surface objects. The x coordinate counts bytes.
#pragma once

namespace __cleave {

// Every access has the same operands: 0 to 3 hold the value, or 4 if it is narrower than a word, 5
// is the surface, and 6 to 8 are the coordinates.
#define CLEAVE_SURFACE_LOAD(geometry, size, mode, value, address)                                  \
    asm volatile("suld.b." geometry size mode " " value ", " address ";"                           \
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w), "=h"(narrow)            \
                 : "l"(surface), "r"(a), "r"(b), "r"(c)                                            \
                 : "memory")

#define CLEAVE_SURFACE_STORE(geometry, size, mode, value, address)                                 \
    asm volatile("sust.b." geometry size mode " " address ", " value ";" ::"r"(bits.x),            \
                 "r"(bits.y), "r"(bits.z), "r"(bits.w), "h"(narrow), "l"(surface), "r"(a), "r"(b), \
                 "r"(c)                                                                            \
                 : "memory")

#define CLEAVE_IN_BOUNDARY_MODE(access, geometry, size, value, address)                            \
    if (mode == cudaBoundaryModeZero)                                                              \
        access(geometry, size, ".zero", value, address);                                           \
    else if (mode == cudaBoundaryModeClamp)                                                        \
        access(geometry, size, ".clamp", value, address);                                          \
    else                                                                                           \
        access(geometry, size, ".trap", value, address)

#define CLEAVE_OF_SIZE(access, geometry, address)                                                  \
    switch (sizeof(Bits<Type>)) {                                                                  \
    case 1:                                                                                        \
        CLEAVE_IN_BOUNDARY_MODE(access, geometry, ".b8", "{%4}", address);                         \
        break;                                                                                     \
    case 2:                                                                                        \
        CLEAVE_IN_BOUNDARY_MODE(access, geometry, ".b16", "{%4}", address);                        \
        break;                                                                                     \
    case 4:                                                                                        \
        CLEAVE_IN_BOUNDARY_MODE(access, geometry, ".b32", "{%0}", address);                        \
        break;                                                                                     \
    case 8:                                                                                        \
        CLEAVE_IN_BOUNDARY_MODE(access, geometry, ".v2.b32", "{%0, %1}", address);                 \
        break;                                                                                     \
    default:                                                                                       \
        CLEAVE_IN_BOUNDARY_MODE(access, geometry, ".v4.b32", "{%0, %1, %2, %3}", address);         \
    }

#define CLEAVE_SURFACE_GEOMETRY(geometry, address)                                                 \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type load_##geometry(cudaSurfaceObject_t surface, cudaSurfaceBoundaryMode mode,  \
                                       int a, int b = 0, int c = 0) {                              \
        Words bits;                                                                                \
        unsigned short narrow;                                                                     \
        CLEAVE_OF_SIZE(CLEAVE_SURFACE_LOAD, #geometry, address)                                    \
        if (sizeof(Type) < 4) bits.x = narrow;                                                     \
        return from_words<Type>(bits);                                                             \
    }                                                                                              \
    template <class Type>                                                                          \
    CLEAVE_DEVICE void store_##geometry(Type value, cudaSurfaceObject_t surface,                   \
                                        cudaSurfaceBoundaryMode mode, int a, int b = 0,            \
                                        int c = 0) {                                               \
        Words bits = to_words(value);                                                              \
        unsigned short narrow = bits.x;                                                            \
        CLEAVE_OF_SIZE(CLEAVE_SURFACE_STORE, #geometry, address)                                   \
    }

CLEAVE_SURFACE_GEOMETRY(1d, "[%5, {%6}]");
CLEAVE_SURFACE_GEOMETRY(2d, "[%5, {%6, %7}]");
CLEAVE_SURFACE_GEOMETRY(3d, "[%5, {%6, %7, %8, %8}]");
CLEAVE_SURFACE_GEOMETRY(a1d, "[%5, {%6, %7}]");
CLEAVE_SURFACE_GEOMETRY(a2d, "[%5, {%6, %7, %8, %8}]");

} // namespace __cleave

// The last arguments are the coordinates in PTX's order, which has the layer first.
#define CLEAVE_SURFACE(name, geometry, parameters, ...)                                            \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type name##read(cudaSurfaceObject_t surface, CLEAVE_LIST parameters,             \
                                  cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {           \
        return __cleave::load_##geometry<Type>(surface, mode, __VA_ARGS__);                        \
    }                                                                                              \
    template <class Type>                                                                          \
    CLEAVE_DEVICE void name##write(Type value, cudaSurfaceObject_t surface,                        \
                                   CLEAVE_LIST parameters,                                         \
                                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {          \
        __cleave::store_##geometry(value, surface, mode, __VA_ARGS__);                             \
    }                                                                                              \
    CLEAVE_THROUGH_POINTER(name##read, cudaSurfaceObject_t)

CLEAVE_SURFACE(surf1D, 1d, (int x), x);
CLEAVE_SURFACE(surf2D, 2d, (int x, int y), x, y);
CLEAVE_SURFACE(surf3D, 3d, (int x, int y, int z), x, y, z);
CLEAVE_SURFACE(surf1DLayered, a1d, (int x, int layer), layer, x);
CLEAVE_SURFACE(surf2DLayered, a2d, (int x, int y, int layer), layer, x, y);
CLEAVE_SURFACE(surfCubemap, a2d, (int x, int y, int face), face, x, y);
CLEAVE_SURFACE(surfCubemapLayered, a2d, (int x, int y, int layer_face), layer_face, x, y);
