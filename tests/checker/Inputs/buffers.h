// Device buffers for the checker's fixtures, which leave them to the end of the process.
#pragma once

template <class T = int> T *unwritten(size_t count) {
    T *data = nullptr;
    cudaMalloc(&data, count * sizeof(T));
    return data;
}

template <class T = int> T *zeroed(size_t count) {
    T *data = unwritten<T>(count);
    cudaMemset(data, 0, count * sizeof(T));
    cudaDeviceSynchronize();
    return data;
}
