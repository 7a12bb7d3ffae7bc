// The lowering wraps casts. What only looks like one, and every operand, keeps its meaning.
#include "Inputs/expect.h"

struct Box {
    int items[4];
    Box *next;
    __device__ int *data() { return items; }
};
struct Hidden {
    int value;
    __device__ void operator&() const {}
};
template <class F> struct Signature {
    static const int size = sizeof(F *);
};

__global__ void casts(Box *box, int mask) {
    int *p = box->items;
    box->next = box;
    for (int i = 0; i < 4; i++) p[i] = i + 1;
    EXPECT(((sizeof(int *) & mask) == 8), true);
    EXPECT((*(int *)p++ == 1 && *p == 2), true);
    EXPECT((*((char *)p + 4) == 3 && *((char *)(p) + 4) == 3 && *((char *)(size_t)p + 4) == 3),
           true);
    EXPECT(((char *)&box->next->items[1] - (char *)box->data() == 4), true);
    EXPECT(((float &)p[1] == __int_as_float(3) && ((unsigned &)*p += 1) == 3), true);
    EXPECT((&reinterpret_cast<Box &>(*box).items[1] == p), true);
    EXPECT((((Hidden &)box->items[3]).value == 4 && (int Box::*)nullptr == nullptr), true);
    EXPECT((Signature<int *(char *) noexcept>::size == 8 && (int *)0 == nullptr), true);
    const float &converted = (const float &)p[1];
    EXPECT(converted + opaque(0.5f), 3.5f);
    struct Local {
        __device__ int operator*(int *) const { return 5; }
        __device__ int operator+(int *) & { return 6; }
    } local;
    EXPECT((local * (int *)p + (local + (int *)p) == 11), true);
}

int main() {
    casts<<<1, 1>>>(managed<Box>(1), 15);
    return finish();
}
