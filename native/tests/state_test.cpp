// Tests the C ABI on blobs written by hand. The Python tests run it on blobs that llama.cpp writes.
#include <algorithm>
#include <random>

#include "blobs.h"
#include "check.h"
#include "kpedge.h"

namespace {

kpedge_state_info info;

kpedge_status inspect(const Bytes& blob) { return kpedge_state_inspect(blob.data(), blob.size(), &info); }
kpedge_status finite(const Bytes& blob) { return kpedge_state_check_finite(blob.data(), blob.size()); }

void describes_each_family() {
    CHECK(inspect(attention(opening(), 0, 37, false)) == KPEDGE_OK);
    CHECK(info.cells == 37 && info.next_position == 37 && info.shortest_cut == 0 && info.layers == kLayers);
    CHECK(info.layout == KPEDGE_LAYOUT_ROWS);

    CHECK(inspect(attention(attention(opening(), 0, 37, true), 29, 8, true)) == KPEDGE_OK);
    CHECK(info.cells == 37 && info.shortest_cut == 37 && info.layout == KPEDGE_LAYOUT_TRANSPOSED);

    for (const uint32_t cells : {1u, 2u, 5u}) {
        CHECK(inspect(recurrent(attention(opening(), 0, cells, true, true), cells - 1)) == KPEDGE_OK);
        CHECK(info.next_position == cells && info.shortest_cut == cells);
    }
    CHECK(inspect(recurrent(opening(), 9)) == KPEDGE_OK);
    CHECK(info.cells == 0 && info.next_position == 10 && info.layout == KPEDGE_LAYOUT_NONE);
}

void names_what_is_wrong() {
    const Bytes good = attention(opening(), 0, 3, false);
    CHECK(inspect(with(good, 0, 1u)) == KPEDGE_NOT_A_STATE);
    CHECK(inspect(with(good, 4, 7)) == KPEDGE_BAD_SEQUENCE);
    CHECK(inspect(with(good, 12, 0u)) == KPEDGE_EMPTY);
    CHECK(inspect(with(good, 12, UINT32_MAX)) == KPEDGE_TRUNCATED);
    CHECK(inspect(with(good, 16, 1)) == KPEDGE_BAD_POSITIONS);
    CHECK(inspect(with(good, 16, -1)) == KPEDGE_BAD_POSITIONS);
    CHECK(inspect(with(good, 24, 300)) == KPEDGE_BAD_SEQUENCE);
    CHECK(inspect(with(good, 68, 99)) == KPEDGE_BAD_TENSOR);
    CHECK(inspect(with(good, 72, UINT64_MAX - 1)) == KPEDGE_BAD_TENSOR);
    CHECK(inspect(recurrent(good, 7)) == KPEDGE_BAD_POSITIONS);
    CHECK(inspect(Bytes(good.begin(), good.end() - 1)) == KPEDGE_TRUNCATED);
    CHECK(kpedge_state_inspect(nullptr, 0, &info) == KPEDGE_BAD_ARGUMENT);
}

void finds_numbers_that_are_not_finite() {
    const Bytes plain = attention(opening(), 0, 3, true), hybrid = recurrent(plain, 2);
    CHECK(finite(hybrid) == KPEDGE_OK);
    CHECK(finite(with(plain, 80, uint16_t{0x7e00})) == KPEDGE_NOT_FINITE);
    CHECK(finite(with(plain, plain.size() - 2, uint16_t{0xfc00})) == KPEDGE_NOT_FINITE);
    CHECK(finite(with(hybrid, hybrid.size() - 4, 0x7fc00000u)) == KPEDGE_NOT_FINITE);
    CHECK(finite(quantized(0x3c00)) == KPEDGE_OK);
    CHECK(finite(quantized(0x7c00)) == KPEDGE_NOT_FINITE);
}

void converts_both_ways() {
    const Bytes rows = attention(attention(opening(), 0, 37, false), 29, 8, false);
    Bytes blob = rows;
    CHECK(kpedge_state_convert(blob.data(), blob.size(), KPEDGE_LAYOUT_TRANSPOSED) == KPEDGE_OK);
    CHECK(blob == attention(attention(opening(), 0, 37, true), 29, 8, true));
    CHECK(kpedge_state_convert(blob.data(), blob.size(), KPEDGE_LAYOUT_ROWS) == KPEDGE_OK);
    CHECK(blob == rows);

    blob = quantized(0x3c00);
    CHECK(kpedge_state_convert(blob.data(), blob.size(), KPEDGE_LAYOUT_TRANSPOSED) == KPEDGE_UNSUPPORTED);
    CHECK(blob == quantized(0x3c00));
}

// The sanitizers do the rest of the checking here.
void survives_damage() {
    const Bytes good = recurrent(attention(attention(opening(), 0, 3, false), 1, 2, false), 2);
    std::mt19937 random(1);
    for (int round = 0; round < 20000; ++round) {
        const auto length = static_cast<std::ptrdiff_t>(round % 2 ? good.size() : 1 + random() % good.size());
        Bytes blob(good.begin(), good.begin() + length);
        blob[random() % (round % 3 ? blob.size() : std::min<size_t>(blob.size(), 80))] = static_cast<uint8_t>(random());
        const Bytes before = blob;
        const bool accepted = inspect(blob) == KPEDGE_OK;
        CHECK(accepted || finite(blob) != KPEDGE_OK);
        const bool converted = kpedge_state_convert(blob.data(), blob.size(), KPEDGE_LAYOUT_TRANSPOSED) == KPEDGE_OK;
        CHECK(converted ? inspect(blob) == KPEDGE_OK : blob == before);
    }
}

}  // namespace

int main() {
    describes_each_family();
    names_what_is_wrong();
    finds_numbers_that_are_not_finite();
    converts_both_ways();
    survives_damage();
    return failures == 0 ? 0 : 1;
}
