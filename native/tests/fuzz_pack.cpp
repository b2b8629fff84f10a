// The libFuzzer target for .kpack files. `make fuzz` runs it.
#include "packs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    read_all(data, size);
    return 0;
}
