// The libFuzzer target for states: every function on any bytes, and what each promises. `make fuzz` runs it.
#include <cstdlib>
#include <vector>

#include "kpedge.h"

extern "C" kpedge_status kpedge_internal_pack(const void*, size_t, uint32_t, uint32_t, void*, size_t*);
extern "C" kpedge_status kpedge_internal_expand(const void*, size_t, void*, size_t*);

namespace {

using Bytes = std::vector<uint8_t>;

void expect(bool condition) {
    if (!condition) std::abort();
}

void pool_and_steer(const Bytes& given, bool finite) {
    std::vector<kpedge_value_layer> layers(1024);
    size_t count = 0, width = 0;
    if (kpedge_state_value_layers(given.data(), given.size(), layers.data(), layers.size(), &count)) return;
    for (size_t i = 0; i < count; ++i) width += layers.at(i).width;
    std::vector<float> vector(width, 0.25f);
    const kpedge_range positions = {given.back() & 3u, UINT32_MAX};
    kpedge_state_pool(given.data(), given.size(), positions, vector.data(), width);

    Bytes blob = given;
    kpedge_delta delta = {vector.data(), 0, {0, UINT32_MAX}};
    expect(kpedge_state_steer(blob.data(), blob.size(), positions, &delta, 1, width) == KPEDGE_OK && blob == given);
    delta.weight = 3;
    expect(kpedge_state_steer(blob.data(), blob.size(), positions, &delta, 1, width) == KPEDGE_OK);
    expect(!finite || kpedge_state_check_finite(blob.data(), blob.size()) == KPEDGE_OK);
}

// Empty if it is refused.
Bytes expanded(const Bytes& packed) {
    size_t size = 0;
    if (kpedge_internal_expand(packed.data(), packed.size(), nullptr, &size) || size == 0) return {};
    Bytes blob(size);
    return kpedge_internal_expand(packed.data(), packed.size(), blob.data(), &size) ? Bytes() : blob;
}

// Also expands it with one byte changed, which the end of the blob chooses.
void pack_and_expand(const Bytes& given) {
    Bytes packed(4 * given.size() + 64);
    size_t size = packed.size();
    expect(kpedge_internal_pack(given.data(), given.size(), 8, 4, packed.data(), &size) == KPEDGE_OK);
    packed.resize(size);
    const Bytes blob = expanded(packed);
    expect(blob.size() == given.size() && kpedge_state_check_finite(blob.data(), blob.size()) == KPEDGE_OK);
    packed[given.back() % size] ^= given[given.size() - 3];
    expanded(packed);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const Bytes given(data, data + size);
    kpedge_state_info info;
    const bool whole = kpedge_state_inspect(data, size, &info) == KPEDGE_OK;
    const bool finite = kpedge_state_check_finite(data, size) == KPEDGE_OK;
    expect(whole || !finite);
    pool_and_steer(given, finite);
    expanded(given);
    if (finite) pack_and_expand(given);
    for (const kpedge_layout layout : {KPEDGE_LAYOUT_ROWS, KPEDGE_LAYOUT_TRANSPOSED}) {
        Bytes blob = given;
        const bool converted = kpedge_state_convert(blob.data(), size, layout) == KPEDGE_OK;
        expect(converted ? kpedge_state_inspect(blob.data(), size, &info) == KPEDGE_OK : blob == given);
    }
    return 0;
}
