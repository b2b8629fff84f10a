// Edits keys as RoPE has turned them. llama.cpp can shift a cache too, but only at its next decode, and not in a blob.
#include <algorithm>
#include <cmath>

#include "kernels.h"

namespace kpedge {
namespace {

const AttentionCache& plain_cache(const Blob& blob, const Rope& rope) {
    require(blob.attention.size() == 1 && !blob.recurrent, KPEDGE_UNSUPPORTED);
    const AttentionCache& cache = blob.attention.front();
    require(rope.pairs > 0 && rope.pairs <= rope.head_size / 2 && rope.layers == cache.keys.size(),
            KPEDGE_BAD_ARGUMENT);
    for (const Tensor& tensor : cache.keys) {
        require(tensor.type.id == kF16 && tensor.cell_bytes % (size_t{2} * rope.head_size) == 0, KPEDGE_UNSUPPORTED);
    }
    return cache;
}

// Turns the rows of one layer by some positions.
class Turn {
  public:
    explicit Turn(const Rope& rope) : rope_(rope), cosines_(rope.pairs), sines_(rope.pairs) {}

    void set(size_t layer, double positions) {
        for (size_t pair = 0; pair < rope_.pairs; ++pair) {
            const double angle = rope_.angles[layer * rope_.pairs + pair] * positions;
            cosines_[pair] = static_cast<float>(std::cos(angle)), sines_[pair] = static_cast<float>(std::sin(angle));
        }
    }

    void apply(std::vector<float>& row) const {
        const size_t stride = rope_.halves ? 1 : 2, apart = rope_.halves ? rope_.pairs : 1;
        for (size_t head = 0; head < row.size(); head += rope_.head_size) {
            for (size_t pair = 0; pair < rope_.pairs; ++pair) {
                float* at = &row[head + pair * stride];
                const float x = at[0], y = at[apart];
                at[0] = x * cosines_[pair] - y * sines_[pair], at[apart] = x * sines_[pair] + y * cosines_[pair];
            }
        }
    }

  private:
    const Rope& rope_;
    std::vector<float> cosines_, sines_;
};

}  // namespace

void move(const Blob& blob, uint8_t* data, int32_t shift, const Rope& rope) {
    const AttentionCache& cache = plain_cache(blob, rope);
    require(int64_t{cache.first_position} + shift >= 0 && int64_t{cache.next_position} + shift < INT32_MAX,
            KPEDGE_BAD_POSITIONS);
    for (size_t cell = 0; cell < cache.cells; ++cell) {
        uint8_t* label = data + cache.labels_offset + cell * cache.label_bytes;
        store(label, load<int32_t>(label) + shift);
    }
    Turn turn(rope);
    for (size_t layer = 0; layer < cache.keys.size(); ++layer) {
        const Tensor& tensor = cache.keys[layer];
        std::vector<float> row(tensor.cell_bytes / 2);
        turn.set(layer, shift);
        for (uint8_t* at = data + tensor.offset; at < data + tensor.offset + tensor.bytes; at += tensor.cell_bytes) {
            for (size_t i = 0; i < row.size(); ++i) row[i] = widen(load<uint16_t>(at + 2 * i));
            turn.apply(row);
            std::fill_n(at, tensor.cell_bytes, 0);
            best_kernels().add_each(at, row.data(), row.size());
        }
    }
}

void add_to_keys(const Blob& blob, uint8_t* data, kpedge_range positions, const float* vector, size_t width,
                 const Rope& rope) {
    const AttentionCache& cache = plain_cache(blob, rope);
    size_t total = 0;
    for (const Tensor& tensor : cache.keys) total += tensor.cell_bytes / 2;
    require(total == width, KPEDGE_BAD_ARGUMENT);
    Turn turn(rope);
    std::vector<float> row;
    for (size_t layer = 0; layer < cache.keys.size(); vector += cache.keys[layer++].cell_bytes / 2) {
        const Tensor& tensor = cache.keys[layer];
        for (size_t cell = 0; cell < cache.cells; ++cell) {
            const auto position = load<uint32_t>(data + cache.labels_offset + cell * cache.label_bytes);
            if (position < positions.begin || position >= positions.end) continue;
            row.assign(vector, vector + tensor.cell_bytes / 2);
            turn.set(layer, position);
            turn.apply(row);
            best_kernels().add_each(data + tensor.offset + cell * tensor.cell_bytes, row.data(), row.size());
        }
    }
}

}  // namespace kpedge
