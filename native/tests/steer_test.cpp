// Pooling and steering through the C ABI.
#include <algorithm>
#include <cmath>

#include "blobs.h"
#include "check.h"
#include "kpedge.h"

namespace {

using Vector = std::vector<float>;

constexpr kpedge_range kAll = {0, UINT32_MAX};

kpedge_status steer(Bytes& blob, const Vector& vector, float weight, kpedge_range layers = kAll,
                    kpedge_range positions = kAll) {
    const kpedge_delta delta = {vector.data(), weight, layers};
    return kpedge_state_steer(blob.data(), blob.size(), positions, &delta, 1, vector.size());
}

Vector pooled(const Bytes& blob, size_t width, kpedge_range positions = kAll) {
    Vector means(width);
    CHECK(kpedge_state_pool(blob.data(), blob.size(), positions, means.data(), width) == KPEDGE_OK);
    return means;
}

Vector wave(size_t width) {
    Vector values(width);
    for (size_t i = 0; i < width; ++i) values[i] = std::sin(static_cast<float>(i * i));
    return values;
}

void lists_the_layers_of_both_caches() {
    const Bytes blob = attention(attention(opening(), 0, 9, true), 5, 4, true);
    kpedge_value_layer layers[3];
    size_t count = 0;
    CHECK(kpedge_state_value_layers(blob.data(), blob.size(), layers, 3, &count) == KPEDGE_OK && count == 2 * kLayers);
    CHECK(layers[0].width == kWidth && layers[1].cache == 0 && layers[2].cache == 1);
    CHECK(kpedge_state_value_layers(blob.data(), blob.size(), nullptr, 0, &count) == KPEDGE_OK);
}

void moves_only_the_chosen_layers_and_positions(bool transposed) {
    const Bytes before = attention(opening(), 0, 21, transposed);
    const Vector delta = wave(kLayers * kWidth);
    Bytes blob = before;
    CHECK(steer(blob, delta, 2, {1, 2}, {0, 13}) == KPEDGE_OK);
    CHECK(std::equal(blob.begin(), blob.end() - 21 * kWidth * 2, before.begin()));  // The keys, and layer 0.
    CHECK(pooled(blob, delta.size(), {13, 21}) == pooled(before, delta.size(), {13, 21}));
    const Vector was = pooled(before, delta.size(), {0, 13}), now = pooled(blob, delta.size(), {0, 13});
    for (size_t i = kWidth; i < delta.size(); ++i) CHECK(std::abs(now[i] - was[i] - 2 * delta[i]) < 2e-3f);
}

void a_delta_below_the_step_of_a_quantized_cache_still_moves_its_mean(int32_t type, uint32_t rotation) {
    constexpr uint16_t kStepOfOne = 0x3c00;
    const Bytes before = quantized(kStepOfOne, type, 500, 4, rotation);
    const Vector delta = wave(128);
    Bytes blob = before;
    CHECK(steer(blob, delta, 0) == KPEDGE_OK && blob == before);
    CHECK(steer(blob, delta, 0.1f) == KPEDGE_OK);
    const Vector was = pooled(before, 128), now = pooled(blob, 128);
    for (size_t i = 0; i < 128; ++i) CHECK(std::abs(now[i] - was[i] - 0.1f * delta[i]) < 5e-3f);
}

void never_makes_an_infinity() {
    for (Bytes blob : {attention(opening(), 0, 9, true), attention(opening(), 0, 9, false)}) {
        CHECK(steer(blob, wave(kLayers * kWidth), 3e38f) == KPEDGE_OK);
        CHECK(kpedge_state_check_finite(blob.data(), blob.size()) == KPEDGE_OK);
    }
    for (Bytes blob : {quantized(0x7bff, kQ8, 3, 2, 64), quantized(0x7bff, kQ4, 3, 2, 64)}) {
        CHECK(steer(blob, wave(64), 3e38f) == KPEDGE_OK);
        CHECK(kpedge_state_check_finite(blob.data(), blob.size()) == KPEDGE_OK);
    }
}

void refuses_and_changes_nothing() {
    const Bytes before = attention(opening(), 0, 3, false);
    Vector delta = wave(kLayers * kWidth);
    Bytes blob = before;
    CHECK(steer(blob, wave(kWidth), 1) == KPEDGE_BAD_ARGUMENT);
    CHECK(steer(blob, delta, NAN) == KPEDGE_BAD_ARGUMENT);
    CHECK(steer(blob, delta, 1, {2, 1}) == KPEDGE_BAD_ARGUMENT);
    CHECK(kpedge_state_pool(blob.data(), blob.size(), {3, 9}, delta.data(), delta.size()) == KPEDGE_BAD_ARGUMENT);
    delta.back() = INFINITY;
    CHECK(steer(blob, delta, 1) == KPEDGE_BAD_ARGUMENT);
    CHECK(blob == before);

    Bytes only_recurrent = recurrent(opening(), 9),
          only_keys(before.begin(), before.end() - kLayers * (12 + 3 * kWidth * 2));
    CHECK(steer(only_recurrent, wave(1), 1) == KPEDGE_NO_VALUES);
    CHECK(steer(only_keys, wave(1), 1) == KPEDGE_NO_VALUES);
    Bytes odd_rotation = quantized(0x3c00, kQ8, 1, 3, 48);
    CHECK(steer(odd_rotation, wave(96), 1) == KPEDGE_BAD_TENSOR);
}

}  // namespace

int main() {
    lists_the_layers_of_both_caches();
    for (const bool transposed : {false, true}) moves_only_the_chosen_layers_and_positions(transposed);
    for (const int32_t type : {kQ8, kQ4}) {
        for (const uint32_t rotation : {0u, 64u})
            a_delta_below_the_step_of_a_quantized_cache_still_moves_its_mean(type, rotation);
    }
    never_makes_an_infinity();
    refuses_and_changes_nothing();
    return failures == 0 ? 0 : 1;
}
