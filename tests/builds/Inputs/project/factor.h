#pragma once

constexpr int factor = 3;

__device__ int scale(int value);
void apply_scale(int *value);
