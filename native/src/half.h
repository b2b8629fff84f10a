// IEEE half precision, in plain C++.
#pragma once

#include <cstdint>
#include <cstring>

namespace kpedge {

constexpr float kLargestHalf = 65504.0f;

// Right for finite numbers. The others become large finite ones.
inline float widen(uint16_t half) {
    const uint32_t sign = (uint32_t{half} & 0x8000u) << 16, magnitude = uint32_t{half} & 0x7fffu;
    // Subnormal floats are slow, and some processes flush them to zero, so none is made here.
    if (magnitude < 0x400u) return static_cast<float>(magnitude) * (sign ? -0x1p-24f : 0x1p-24f);
    const uint32_t bits = sign | ((magnitude << 13) + (112u << 23));
    float value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

// To the nearest, ties to even. The value must lie within ±kLargestHalf.
inline uint16_t narrow(float value) {
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    const uint32_t sign = bits >> 16 & 0x8000u, magnitude = bits & 0x7fffffffu;
    if (magnitude < 113u << 23) {
        // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
        const float shifted = (sign ? -value : value) + 0.5f;
        std::memcpy(&bits, &shifted, sizeof bits);
        return static_cast<uint16_t>(sign | (bits & 0x7ffu));
    }
    return static_cast<uint16_t>(sign | (magnitude - (112u << 23) + 0xfffu + (magnitude >> 13 & 1u)) >> 13);
}

}  // namespace kpedge
