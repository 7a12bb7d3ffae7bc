// Calls each function of a library that standard input names, and prints what it returns. With the
// argument "null" every argument is zero. Otherwise each is the address of a blank buffer: a valid
// pointer, but an invalid handle, device, flag or kind.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define EIGHT(x) x, x, x, x, x, x, x, x

int main(int count, char **arguments) {
    static char buffer[4096];
    char name[128], *word = count > 2 && !strcmp(arguments[2], "null") ? NULL : buffer + 256;
    void *library = dlopen(arguments[1], RTLD_NOW);
    while (scanf("%127s", name) == 1) {
        memset(buffer, 0, sizeof buffer);
        // Ends any search for a non-zero element.
        buffer[sizeof buffer - 1] = 1;
        int (*function)(EIGHT(char *), EIGHT(char *)) = dlsym(library, name);
        printf("%s ", name);
        fflush(stdout);
        printf("%d\n", function(EIGHT(word), EIGHT(word)));
    }
}
