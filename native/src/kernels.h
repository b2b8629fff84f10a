// The inner loops of steering and expanding. For finite input every version gives the same bits, and no sum leaves
// F16's range.
#pragma once

#include <cstddef>
#include <cstdint>

#include "blob.h"
#include "half.h"

namespace kpedge {

constexpr size_t kBlockValues = 32;
// An F16 scale, then 32 signed bytes; or 16 bytes, with values 0 to 15 in the low halves and 8 added to each.
constexpr size_t kQ8Bytes = 34, kQ4Bytes = 18;

struct Kernels {
    const char* name;
    void (*add_each)(uint8_t* halves, const float* delta, size_t count);
    void (*add_same)(uint8_t* halves, float delta, size_t count);
    // A stored value lies on its block's grid, so rounding would take back a delta of under half a step. What it takes
    // from one cell goes to the next through `carry`, which keeps the mean over the cells right.
    void (*add_q8)(uint8_t* blocks, const float* delta, float* carry, size_t count);
    void (*add_q4)(uint8_t* blocks, const float* delta, float* carry, size_t count);
    // Writes level × (gain × factor) + offset.
    void (*scale_levels)(uint8_t* halves, const int8_t* levels, const float* gains, float factor, const float* offsets,
                         size_t count);
};

extern const Kernels kPortable;
// Null unless both the compiler and this processor have them.
const Kernels* avx2_kernels();
const Kernels* neon_kernels();
const Kernels& best_kernels();

template <bool kQ4>
void dequantize(const uint8_t* block, float* values) {
    const float step = widen(load<uint16_t>(block));
    for (size_t i = 0; i < kBlockValues; ++i) {
        const int level = kQ4 ? (block[2 + i % 16] >> (i / 16 * 4) & 15) - 8 : load<int8_t>(block + 2 + i);
        values[i] = static_cast<float>(level) * step;
    }
}

// A block's new scale, as it is stored, and what to multiply its values by.
struct Scale {
    uint16_t half;
    float inverse;
};

inline Scale scale_of(float step) {
    return step > 1e-30f || step < -1e-30f ? Scale{narrow(step), 1.0f / step} : Scale{0, 0.0f};
}
inline Scale q8_scale(float lowest, float highest) { return scale_of((-lowest > highest ? -lowest : highest) / 127); }
inline Scale q4_scale(float lowest, float highest) { return scale_of((-lowest > highest ? lowest : highest) / -8); }

}  // namespace kpedge
