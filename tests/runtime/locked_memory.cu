// Only what has been allocated is accessible, so locking or scanning the process's memory stays cheap.
// REQUIRES: valgrind
// RUN: cleavecc %s -o program && ./program
// The leak check reads all that is readable. It is given ten seconds of processor time.
// RUN: (ulimit -c 0 -t 10 && valgrind -q ./program only-allocate)
#include "../run/Inputs/host_checks.h"
#include <sys/mman.h>
#include <sys/resource.h>

static size_t accessible_bytes() {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t start, end, total = 0;
    char permissions[5];
    while (fscanf(maps, "%zx-%zx %4s%*[^\n]", &start, &end, permissions) == 3)
        if (permissions[0] == 'r') total += end - start;
    fclose(maps);
    return total;
}

int main(int count, char **) {
    const size_t bound = size_t(400) << 20;
    // Should the reservation ever be accessible, this keeps it from taking all of the machine's memory.
    const rlimit limit{size_t(2) << 30, size_t(2) << 30};
    if (count == 1) REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    void *word;
    OK(cudaMalloc(&word, 4));
    if (count == 1) {
        REQUIRE(accessible_bytes() < bound);
        // Only some users may lock that much.
        mlockall(MCL_CURRENT);
        rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        REQUIRE(size_t(usage.ru_maxrss) << 10 < bound);
    }
    OK(cudaFree(word));
}
