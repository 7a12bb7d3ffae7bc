// Checks on the host that end the program at the first failure.
#pragma once
#include <cstdio>
#include <cstdlib>

#define REQUIRE(...)                                                                               \
    ((__VA_ARGS__) ? void() : (printf("%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))
// Every library's status for success is zero.
#define SUCCEEDS(...) REQUIRE((__VA_ARGS__) == 0)
