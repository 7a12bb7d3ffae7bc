// Only a kernel takes a launch configuration.
void plain(int) {}

int main() {
    plain<<<1, 1>>>(0); // ERROR: 'plain(int)' is launched, but it is not a __global__ function
}
