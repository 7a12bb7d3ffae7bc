// A program that expects an error turns the check off.
// ENV: CLEAVE_CHECK=all,-api
int main() { return cudaSetDevice(7) == cudaErrorInvalidDevice ? 0 : 2; }
