// What the process holds.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dirent.h>

inline long status_of(const char *name) {
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, name, strlen(name))) value = strtol(line + strlen(name), nullptr, 10);
    fclose(status);
    return value;
}

inline long resident_mib() { return status_of("VmRSS:") / 1024; }
inline long peak_mib() { return status_of("VmHWM:") / 1024; }
inline long thread_count() { return status_of("Threads:"); }

inline long descriptor_count() {
    long count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}
