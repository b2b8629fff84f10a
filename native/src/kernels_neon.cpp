// For 64-bit Arm. The arithmetic is in F32, so this needs none of the optional F16 instructions.
#include "kernels.h"

#if defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

namespace kpedge {
namespace {

float32x4_t saturated(float32x4_t values) {
    return vminnmq_f32(vmaxnmq_f32(values, vdupq_n_f32(-kLargestHalf)), vdupq_n_f32(kLargestHalf));
}

void add_eight(uint8_t* at, float32x4_t first, float32x4_t second) {
    const float16x8_t halves = vreinterpretq_f16_u8(vld1q_u8(at));
    const float32x4_t low = saturated(vaddq_f32(vcvt_f32_f16(vget_low_f16(halves)), first));
    const float32x4_t high = saturated(vaddq_f32(vcvt_high_f32_f16(halves), second));
    vst1q_u8(at, vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high)));
}

void add_each(uint8_t* halves, const float* delta, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) add_eight(halves + 2 * i, vld1q_f32(delta + i), vld1q_f32(delta + i + 4));
    kPortable.add_each(halves + 2 * i, delta + i, count - i);
}

void add_same(uint8_t* halves, float delta, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) add_eight(halves + 2 * i, vdupq_n_f32(delta), vdupq_n_f32(delta));
    kPortable.add_same(halves + 2 * i, delta, count - i);
}

template <bool kQ4>
void add_blocks(uint8_t* block, const float* delta, float* carry, size_t count) {
    const uint8x16_t eight = vdupq_n_u8(8);
    for (size_t done = 0; done < count; done += kBlockValues, block += kQ4 ? kQ4Bytes : kQ8Bytes) {
        uint8x16_t bytes[2] = {vld1q_u8(block + 2), vld1q_u8(block + (kQ4 ? 2 : 18))};
        if (kQ4) {
            bytes[0] = vsubq_u8(vandq_u8(bytes[0], vdupq_n_u8(15)), eight);
            bytes[1] = vsubq_u8(vshrq_n_u8(bytes[1], 4), eight);
        }
        const float old_step = widen(load<uint16_t>(block));
        float32x4_t values[8], lowest = vdupq_n_f32(kLargestHalf), highest = vdupq_n_f32(-kLargestHalf);
        for (size_t i = 0; i < 8; ++i) {
            const int8x16_t sixteen = vreinterpretq_s8_u8(bytes[i / 4]);
            const int16x8_t words = i / 2 % 2 ? vmovl_high_s8(sixteen) : vmovl_s8(vget_low_s8(sixteen));
            const int32x4_t levels = i % 2 ? vmovl_high_s16(words) : vmovl_s16(vget_low_s16(words));
            const float32x4_t stored = vmulq_n_f32(vcvtq_f32_s32(levels), old_step);
            const float32x4_t moved = vaddq_f32(stored, vld1q_f32(delta + done + 4 * i));
            values[i] = saturated(vaddq_f32(moved, vld1q_f32(carry + done + 4 * i)));
            lowest = vminq_f32(lowest, values[i]);
            highest = vmaxq_f32(highest, values[i]);
        }
        const Scale scale = (kQ4 ? q4_scale : q8_scale)(vminvq_f32(lowest), vmaxvq_f32(highest));
        const float step = widen(scale.half);
        int16x4_t words[8];
        for (size_t i = 0; i < 8; ++i) {
            const int32x4_t nearest = vcvtnq_s32_f32(vmulq_n_f32(values[i], scale.inverse));
            const int32x4_t levels = vminq_s32(nearest, vdupq_n_s32(kQ4 ? 7 : 127));
            vst1q_f32(carry + done + 4 * i, vsubq_f32(values[i], vmulq_n_f32(vcvtq_f32_s32(levels), step)));
            words[i] = vmovn_s32(levels);
        }
        for (size_t i = 0; i < 2; ++i) {
            const int16x4_t* four = words + 4 * i;
            const int8x8_t low = vmovn_s16(vcombine_s16(four[0], four[1]));
            bytes[i] = vreinterpretq_u8_s8(vmovn_high_s16(low, vcombine_s16(four[2], four[3])));
        }
        store(block, scale.half);
        if (kQ4) {
            vst1q_u8(block + 2, vorrq_u8(vaddq_u8(bytes[0], eight), vshlq_n_u8(vaddq_u8(bytes[1], eight), 4)));
        } else {
            vst1q_u8(block + 2, bytes[0]);
            vst1q_u8(block + 18, bytes[1]);
        }
    }
}

void scale_levels(uint8_t* halves, const int8_t* levels, const float* gains, float factor, const float* offsets,
                  size_t count) {
    const auto four = [&](int32x4_t whole, size_t at) {
        const float32x4_t steps = vmulq_n_f32(vld1q_f32(gains + at), factor);
        return saturated(vaddq_f32(vmulq_f32(vcvtq_f32_s32(whole), steps), vld1q_f32(offsets + at)));
    };
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const int16x8_t words = vmovl_s8(vld1_s8(levels + i));
        const float16x4_t low = vcvt_f16_f32(four(vmovl_s16(vget_low_s16(words)), i));
        vst1q_u8(halves + 2 * i, vreinterpretq_u8_f16(vcvt_high_f16_f32(low, four(vmovl_high_s16(words), i + 4))));
    }
    if (i < count) kPortable.scale_levels(halves + 2 * i, levels + i, gains + i, factor, offsets + i, count - i);
}

constexpr Kernels kNeon = {"NEON", add_each, add_same, add_blocks<false>, add_blocks<true>, scale_levels};

}  // namespace

const Kernels* neon_kernels() {
#ifdef __linux__
    if (!(getauxval(AT_HWCAP) & HWCAP_ASIMD)) return nullptr;
#endif
    return &kNeon;  // The other systems require it of every processor.
}

}  // namespace kpedge
#else
const kpedge::Kernels* kpedge::neon_kernels() { return nullptr; }
#endif
