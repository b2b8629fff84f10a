// A map of a state blob. Every offset and size in it has been checked against the blob's length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <vector>

#include "kpedge.h"

namespace kpedge {

struct Failure {
    kpedge_status status;
};

inline void require(bool condition, kpedge_status otherwise) {
    if (!condition) throw Failure{otherwise};
}

// Keeps exceptions from crossing the C ABI.
template <typename Work>
kpedge_status guarded(Work work) noexcept {
    try {
        work();
        return KPEDGE_OK;
    } catch (const Failure& failure) {
        return failure.status;
    } catch (const std::exception&) {
        return KPEDGE_OUT_OF_MEMORY;  // Only the standard containers throw anything else.
    }
}

// As in ggml_type.
constexpr int32_t kF32 = 0, kF16 = 1, kQ4_0 = 2, kQ8_0 = 8, kBF16 = 30;

struct NumberType {
    int32_t id;
    uint32_t block_bytes;  // A quantized block starts with its F16 scale.
    bool quantized;
    uint32_t exponent;  // The bits that are all set in a NaN or an infinity.
};

constexpr size_t kBlobHeaderBytes = 8;
// Both layouts: {type, u64 bytes per row} and {type, u32 element size, u32 width}.
constexpr size_t kTensorHeaderBytes = 12;
// Transposed or not, layer count, K rotation size, V rotation size.
constexpr size_t kCacheHeaderBytes = 16;

struct Tensor {
    NumberType type;
    size_t offset;  // Of the data, which follows the header.
    size_t cell_bytes;
    size_t bytes;
};

struct AttentionCache {
    uint32_t cells;
    uint32_t first_position;
    uint32_t next_position;
    size_t labels_offset;  // Each cell's position and sequence.
    size_t label_bytes;
    size_t header_offset;
    bool transposed;
    uint32_t value_rotation;  // The size of the Hadamard blocks that the values are stored in, or 0.
    std::vector<Tensor> keys;
    std::vector<Tensor> values;  // Empty with latent attention, which stores keys alone.
};

struct RecurrentCache {
    size_t offset;
    uint32_t next_position;
    std::vector<Tensor> rows;
};

struct Blob {
    std::vector<AttentionCache> attention;  // A sliding-window model has two.
    std::optional<RecurrentCache> recurrent;
    uint32_t next_position = 0;
};

template <typename T>
T load(const uint8_t* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

template <typename T>
void store(uint8_t* at, T value) {
    std::memcpy(at, &value, sizeof value);
}

Blob parse(const uint8_t* data, size_t size);

template <typename Work>
kpedge_status with_blob(const void* blob, size_t size, Work work) noexcept {
    if (!blob) return KPEDGE_BAD_ARGUMENT;
    const auto* data = static_cast<const uint8_t*>(blob);
    return guarded([&] { work(parse(data, size), data); });
}

kpedge_state_info describe(const Blob& blob);
void check_finite(const Blob& blob, const uint8_t* data);
void convert(const Blob& blob, uint8_t* data, bool transposed);

// Throws unless the blob has values, all of a type that can be steered.
std::vector<kpedge_value_layer> value_layers(const Blob& blob);
void pool(const Blob& blob, const uint8_t* data, kpedge_range positions, float* means, size_t width);
void steer(const Blob& blob, uint8_t* data, kpedge_range positions, const std::vector<kpedge_delta>& deltas,
           size_t width);

// Relative differences: at the cell that differs most, and on average over the cells.
struct Distance {
    double worst;
    double mean;
};

// The blobs must have the same shape and layout, and hold finite F16 or F32 numbers.
Distance compare(const Blob& blob, const uint8_t* data, const Blob& other, const uint8_t* other_data);

// Writes a state of `cells` cells that repeats those of `blob`, and returns its size. With no `out`, only measures.
size_t stretch(const Blob& blob, const uint8_t* data, size_t size, uint32_t cells, uint8_t* out);

// `angles` has the turn of one position for each pair of each layer. A pair is (2i, 2i + 1) of a head, or with
// `halves` (i, i + pairs).
struct Rope {
    const double* angles;
    uint32_t layers, pairs, head_size, halves;
};

// Both are for plain attention with F16 keys. The vector has each layer's row as it would be at position 0.
void move(const Blob& blob, uint8_t* data, int32_t shift, const Rope& rope);
void add_to_keys(const Blob& blob, uint8_t* data, kpedge_range positions, const float* vector, size_t width,
                 const Rope& rope);

}  // namespace kpedge
