// The portable kernels, which define the results, and the choice among all.
#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace kpedge {
namespace {

float saturated(float value) { return std::min(std::max(value, -kLargestHalf), kLargestHalf); }

void add_half(uint8_t* at, float delta) { store(at, narrow(saturated(widen(load<uint16_t>(at)) + delta))); }

void add_each(uint8_t* halves, const float* delta, size_t count) {
    for (size_t i = 0; i < count; ++i) add_half(halves + 2 * i, delta[i]);
}

void add_same(uint8_t* halves, float delta, size_t count) {
    for (size_t i = 0; i < count; ++i) add_half(halves + 2 * i, delta);
}

template <bool kQ4>
void add_blocks(uint8_t* block, const float* delta, float* carry, size_t count) {
    for (size_t done = 0; done < count; done += kBlockValues, block += kQ4 ? kQ4Bytes : kQ8Bytes) {
        float values[kBlockValues];
        dequantize<kQ4>(block, values);
        for (size_t i = 0; i < kBlockValues; ++i) values[i] = saturated(values[i] + delta[done + i] + carry[done + i]);
        const auto [lowest, highest] = std::minmax_element(values, values + kBlockValues);
        const Scale scale = (kQ4 ? q4_scale : q8_scale)(*lowest, *highest);
        store(block, scale.half);
        for (size_t i = 0; i < kBlockValues; ++i) {
            const int level = std::min(static_cast<int>(std::nearbyint(values[i] * scale.inverse)), kQ4 ? 7 : 127);
            carry[done + i] = values[i] - static_cast<float>(level) * widen(scale.half);
            if (kQ4) {
                uint8_t& pair = block[2 + i % 16];
                pair = static_cast<uint8_t>(i < 16 ? level + 8 : pair | (level + 8) << 4);
            } else {
                block[2 + i] = static_cast<uint8_t>(level);
            }
        }
    }
}

void scale_levels(uint8_t* halves, const int8_t* levels, const float* gains, float factor, const float* offsets,
                  size_t count) {
    for (size_t i = 0; i < count; ++i) {
        store(halves + 2 * i, narrow(saturated(static_cast<float>(levels[i]) * (gains[i] * factor) + offsets[i])));
    }
}

}  // namespace

const Kernels kPortable = {"portable", add_each, add_same, add_blocks<false>, add_blocks<true>, scale_levels};

const Kernels& best_kernels() {
    static const Kernels* const best = avx2_kernels() ? avx2_kernels() : neon_kernels() ? neon_kernels() : &kPortable;
    return *best;
}

}  // namespace kpedge
