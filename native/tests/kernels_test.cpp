// The vector kernels of this processor give the bits of the portable ones. Python's tests hold them to numpy.
#include "kernels.h"

#include <cmath>
#include <random>
#include <vector>

#include "check.h"

namespace {

using namespace kpedge;

std::mt19937 engine(1);

uint16_t finite_half() {
    const auto bits = static_cast<uint16_t>(engine());
    return (bits & 0x7c00) == 0x7c00 ? bits & 0x83ff : bits;
}

// From far below F16's range to far above it, with zeros.
std::vector<float> deltas(size_t count) {
    const float size = std::ldexp(1.0f, static_cast<int>(engine() % 60) - 40);
    std::vector<float> values(count);
    for (float& value : values) value = size * static_cast<float>(static_cast<int>(engine() % 201) - 100);
    return values;
}

void halves_round_to_the_nearest_and_ties_to_even() {
    for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
        const auto next = static_cast<uint16_t>(bits + 1);
        const float middle = (widen(bits) + widen(next)) / 2;
        CHECK(narrow(widen(bits)) == bits && narrow(-widen(bits)) == (bits | 0x8000));
        CHECK(narrow(std::nextafter(middle, 0.0f)) == bits && narrow(std::nextafter(middle, kLargestHalf)) == next);
        CHECK(narrow(middle) == (bits % 2 ? next : bits));
    }
    CHECK(widen(0x3c00) == 1.0f && widen(0x0001) == 0x1p-24f && widen(0xfbff) == -kLargestHalf);
}

void halves_agree(const Kernels& kernels) {
    for (size_t round = 0; round < 4000; ++round) {
        const size_t count = 1 + round % 50;
        std::vector<uint8_t> ours(1 + 2 * count);  // At an odd address.
        for (size_t i = 0; i < count; ++i) store(&ours[1 + 2 * i], finite_half());
        std::vector<uint8_t> portable = ours;
        const std::vector<float> delta = deltas(count);
        kernels.add_each(&ours[1], delta.data(), count);
        kPortable.add_each(&portable[1], delta.data(), count);
        CHECK(ours == portable);
        kernels.add_same(&ours[1], delta[0], count);
        kPortable.add_same(&portable[1], delta[0], count);
        CHECK(ours == portable);
        std::vector<int8_t> levels(count);
        for (int8_t& level : levels) level = static_cast<int8_t>(engine());
        const std::vector<float> gains = deltas(count);
        kernels.scale_levels(&ours[1], levels.data(), gains.data(), 0.37f, delta.data(), count);
        kPortable.scale_levels(&portable[1], levels.data(), gains.data(), 0.37f, delta.data(), count);
        CHECK(ours == portable);
    }
}

template <typename Add>
void blocks_agree(Add add, Add add_portably, size_t block_bytes) {
    constexpr size_t kBlocks = 3, kCount = kBlocks * kBlockValues;
    for (int round = 0; round < 2000; ++round) {
        const std::vector<float> delta = deltas(kCount);
        std::vector<float> carry(kCount), portable_carry(kCount);
        for (int cell = 0; cell < 3; ++cell) {
            std::vector<uint8_t> ours(1 + kBlocks * block_bytes);
            for (uint8_t& byte : ours) byte = static_cast<uint8_t>(engine());
            for (size_t i = 0; i < kBlocks; ++i)
                store(&ours[1 + i * block_bytes], round % 9 ? finite_half() : uint16_t{0});
            std::vector<uint8_t> portable = ours;
            add(&ours[1], delta.data(), carry.data(), kCount);
            add_portably(&portable[1], delta.data(), portable_carry.data(), kCount);
            CHECK(ours == portable && carry == portable_carry);
        }
    }
}

}  // namespace

int main() {
    const Kernels& kernels = best_kernels();
    std::printf("%s\n", kernels.name);
#ifdef __aarch64__
    CHECK(&kernels == neon_kernels());
#endif
    halves_round_to_the_nearest_and_ties_to_even();
    halves_agree(kernels);
    blocks_agree(kernels.add_q8, kPortable.add_q8, kQ8Bytes);
    blocks_agree(kernels.add_q4, kPortable.add_q4, kQ4Bytes);
    return failures == 0 ? 0 : 1;
}
