// The parameters are one byte too many, counting the padding between them.
struct Bytes {
    char data[32749];
};
__global__ void just_fits(char, double, char (&)[1], Bytes *) {}
__global__ void too_big(char, double, Bytes) {} // ERROR: takes 32765 bytes of parameters
