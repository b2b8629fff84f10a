// Only the marked functions use AVX2 and F16C, so the library still loads on a processor without them.
#include "kernels.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>

#define KPEDGE_AVX2 __attribute__((target("avx2,f16c")))

namespace kpedge {
namespace {

KPEDGE_AVX2 __m128i load16(const uint8_t* at) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at)); }
KPEDGE_AVX2 void store16(uint8_t* at, __m128i bytes) { _mm_storeu_si128(reinterpret_cast<__m128i*>(at), bytes); }

KPEDGE_AVX2 __m256 saturated(__m256 values) {
    return _mm256_min_ps(_mm256_max_ps(values, _mm256_set1_ps(-kLargestHalf)), _mm256_set1_ps(kLargestHalf));
}

KPEDGE_AVX2 void add_eight(uint8_t* at, __m256 delta) {
    const __m256 sums = saturated(_mm256_add_ps(_mm256_cvtph_ps(load16(at)), delta));
    store16(at, _mm256_cvtps_ph(sums, _MM_FROUND_TO_NEAREST_INT));
}

KPEDGE_AVX2 void add_each(uint8_t* halves, const float* delta, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) add_eight(halves + 2 * i, _mm256_loadu_ps(delta + i));
    kPortable.add_each(halves + 2 * i, delta + i, count - i);
}

KPEDGE_AVX2 void add_same(uint8_t* halves, float delta, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) add_eight(halves + 2 * i, _mm256_set1_ps(delta));
    kPortable.add_same(halves + 2 * i, delta, count - i);
}

KPEDGE_AVX2 float largest(__m256 values) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(four, _mm_movehdup_ps(four)));
}

template <bool kQ4>
KPEDGE_AVX2 void add_blocks(uint8_t* block, const float* delta, float* carry, size_t count) {
    const __m128i nibble = _mm_set1_epi8(15), eight = _mm_set1_epi8(8);
    for (size_t done = 0; done < count; done += kBlockValues, block += kQ4 ? kQ4Bytes : kQ8Bytes) {
        __m128i bytes[2] = {load16(block + 2), load16(block + (kQ4 ? 2 : 18))};
        if (kQ4) {
            bytes[0] = _mm_sub_epi8(_mm_and_si128(bytes[0], nibble), eight);
            bytes[1] = _mm_sub_epi8(_mm_and_si128(_mm_srli_epi16(bytes[1], 4), nibble), eight);
        }
        const __m256 old_step = _mm256_set1_ps(widen(load<uint16_t>(block)));
        __m256 values[4], lowest = _mm256_set1_ps(kLargestHalf), highest = _mm256_set1_ps(-kLargestHalf);
        for (size_t i = 0; i < 4; ++i) {
            const __m256i levels = _mm256_cvtepi8_epi32(i % 2 ? _mm_srli_si128(bytes[i / 2], 8) : bytes[i / 2]);
            const __m256 stored = _mm256_mul_ps(_mm256_cvtepi32_ps(levels), old_step);
            const __m256 moved = _mm256_add_ps(stored, _mm256_loadu_ps(delta + done + 8 * i));
            values[i] = saturated(_mm256_add_ps(moved, _mm256_loadu_ps(carry + done + 8 * i)));
            lowest = _mm256_min_ps(lowest, values[i]);
            highest = _mm256_max_ps(highest, values[i]);
        }
        const float low = -largest(_mm256_sub_ps(_mm256_setzero_ps(), lowest));
        const Scale scale = (kQ4 ? q4_scale : q8_scale)(low, largest(highest));
        const __m256 step = _mm256_set1_ps(widen(scale.half));
        __m128i words[4];
        for (size_t i = 0; i < 4; ++i) {
            const __m256i nearest = _mm256_cvtps_epi32(_mm256_mul_ps(values[i], _mm256_set1_ps(scale.inverse)));
            const __m256i levels = _mm256_min_epi32(nearest, _mm256_set1_epi32(kQ4 ? 7 : 127));
            const __m256 kept = _mm256_mul_ps(_mm256_cvtepi32_ps(levels), step);
            _mm256_storeu_ps(carry + done + 8 * i, _mm256_sub_ps(values[i], kept));
            words[i] = _mm_packs_epi32(_mm256_castsi256_si128(levels), _mm256_extracti128_si256(levels, 1));
        }
        const __m128i first = _mm_packs_epi16(words[0], words[1]), second = _mm_packs_epi16(words[2], words[3]);
        store(block, scale.half);
        if (kQ4) {
            store16(block + 2,
                    _mm_or_si128(_mm_add_epi8(first, eight), _mm_slli_epi16(_mm_add_epi8(second, eight), 4)));
        } else {
            store16(block + 2, first);
            store16(block + 18, second);
        }
    }
}

KPEDGE_AVX2 void scale_levels(uint8_t* halves, const int8_t* levels, const float* gains, float factor,
                              const float* offsets, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const __m256i whole = _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(levels + i)));
        const __m256 steps = _mm256_mul_ps(_mm256_loadu_ps(gains + i), _mm256_set1_ps(factor));
        const __m256 sums =
            _mm256_add_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(whole), steps), _mm256_loadu_ps(offsets + i));
        store16(halves + 2 * i, _mm256_cvtps_ph(saturated(sums), _MM_FROUND_TO_NEAREST_INT));
    }
    if (i < count) kPortable.scale_levels(halves + 2 * i, levels + i, gains + i, factor, offsets + i, count - i);
}

constexpr Kernels kAvx2 = {"AVX2", add_each, add_same, add_blocks<false>, add_blocks<true>, scale_levels};

}  // namespace

const Kernels* avx2_kernels() {
    // Older versions of Clang have no name for F16C in __builtin_cpu_supports.
    unsigned a, b, features, d;
    const bool f16c = __get_cpuid(1, &a, &b, &features, &d) && (features & bit_F16C);
    return f16c && __builtin_cpu_supports("avx2") ? &kAvx2 : nullptr;
}

}  // namespace kpedge
#else
const kpedge::Kernels* kpedge::avx2_kernels() { return nullptr; }
#endif
