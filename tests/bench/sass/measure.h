// Runs kernels for a comparison of two compilers. A program's first argument says how:
//   time     prints each kernel's name and median time in milliseconds
//   write    writes each whole result to standard output
//   compare  reads another build's results from standard input, and fails if any element differs
// The second is the side of the square arrays, a power of two.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

static std::string mode;
static int differing_kernels;

// Returns the side.
static int read_arguments(int argc, char **argv, int usual_side) {
    mode = argc > 1 ? argv[1] : "time";
    return argc > 2 ? atoi(argv[2]) : usual_side;
}

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

template <class T, class Element> static T *device_array(int count, Element element) {
    std::vector<T> host(count);
    for (int i = 0; i < count; i++) host[i] = element(i);
    T *device;
    check(cudaMalloc(&device, count * sizeof(T)));
    check(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

static unsigned scramble(unsigned i) { return (i * 2654435761u ^ i >> 7) * 2246822519u >> 8; }

// Compilers may fuse and order sums differently, so an element is judged by the usual size too.
static void compare(const char *name, const std::vector<float> &ours) {
    std::vector<float> theirs(ours.size());
    bool is_whole = fread(theirs.data(), sizeof(float), theirs.size(), stdin) == theirs.size();
    double total = 0;
    size_t written = 0, differing = 0;
    for (float value : theirs)
        if (value != 0 && std::isfinite(value)) total += fabs(value), written++;
    for (size_t i = 0; written && i < ours.size(); i++) {
        double tolerance = 1e-3 * std::max<double>(fabs(theirs[i]), total / written);
        differing += ours[i] != theirs[i] && !(fabs(ours[i] - theirs[i]) <= tolerance);
    }
    if (is_whole && written)
        printf("%s: %zu of %zu elements differ\n", name, differing, ours.size());
    else
        printf("%s: the other build has no result\n", name);
    differing_kernels += !is_whole || !written || differing;
}

template <class Launch> static float median_time(Launch launch) {
    std::vector<float> times(9);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    for (float &time : times) {
        check(cudaEventRecord(start));
        launch();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <class Launch>
static void measure(const char *name, float *out, int count, Launch launch) {
    check(cudaMemset(out, 0, count * sizeof(float)));
    launch();
    check(cudaGetLastError());
    if (mode == "time") {
        printf("%s %.6f\n", name, median_time(launch));
    } else {
        std::vector<float> result(count);
        check(cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost));
        if (mode == "write")
            fwrite(result.data(), sizeof(float), count, stdout);
        else
            compare(name, result);
    }
    fflush(stdout);
}
