// Writes a blob of each form into the current folder, for the fuzzer to start from.
#include <fstream>
#include <string>

#include "blobs.h"

int main() {
    const Bytes seeds[] = {
        attention(opening(), 0, 2, false),
        attention(attention(opening(), 0, 3, true), 1, 2, true),
        recurrent(attention(opening(), 0, 1, true, true), 0),
        recurrent(opening(), 9),
        quantized(0x3c00, kQ8, 2, 2, 64),
        quantized(0x3c00, kQ4, 2, 2, 64),
    };
    int number = 0;
    for (const Bytes& seed : seeds) {
        std::ofstream file("seed-" + std::to_string(++number), std::ios::binary);
        if (!file.write(reinterpret_cast<const char*>(seed.data()), static_cast<std::streamsize>(seed.size())))
            return 1;
    }
}
