#include "factor.h"

static __global__ void apply(int *value) { *value = scale(*value); }

void apply_scale(int *value) { apply<<<1, 1>>>(value); }
