// Blobs written by hand, in the form of each model family.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

using Bytes = std::vector<uint8_t>;

constexpr uint32_t kLayers = 2;
constexpr uint32_t kWidth = 40;
constexpr int32_t kF32 = 0, kF16 = 1, kQ4 = 2, kQ8 = 8;

template <typename... Values>
void put(Bytes& blob, Values... values) {
    const auto one = [&](auto value) {
        blob.resize(blob.size() + sizeof value);
        std::memcpy(blob.data() + blob.size() - sizeof value, &value, sizeof value);
    };
    (one(values), ...);
}

template <typename T>
Bytes with(Bytes blob, size_t offset, T value) {
    std::memcpy(blob.data() + offset, &value, sizeof value);
    return blob;
}

inline Bytes opening() {
    Bytes blob;
    put(blob, 0xaf143cd8u, 0);
    return blob;
}

inline void put_labels(Bytes& blob, uint32_t first, uint32_t cells, bool extended) {
    put(blob, 1u, cells);
    for (uint32_t cell = 0; cell < cells; ++cell) {
        put(blob, first + cell, 1u);
        if (extended) put(blob, first + cell, first + cell, 77);
        put(blob, 0);
    }
}

inline Bytes attention(Bytes blob, uint32_t first, uint32_t cells, bool transposed, bool extended = false) {
    put_labels(blob, first, cells, extended);
    put(blob, uint32_t{transposed}, kLayers, 0u, 0u);
    for (uint32_t tensor = 0; tensor < 2 * kLayers; ++tensor) {
        const bool by_value = transposed && tensor >= kLayers;
        by_value ? put(blob, kF16, 2u, kWidth) : put(blob, kF16, uint64_t{2 * kWidth});
        for (uint32_t i = 0; i < cells * kWidth; ++i) {
            const uint32_t cell = by_value ? i % cells : i / kWidth, column = by_value ? i / cells : i % kWidth;
            put(blob, static_cast<uint16_t>(tensor * 5000 + cell * kWidth + column));
        }
    }
    return blob;
}

inline Bytes recurrent(Bytes blob, uint32_t last_position) {
    put(blob, 1u, last_position, 0u, 0u, kLayers, kF32, uint64_t{8}, 0.5f, 1.5f);
    return blob;
}

// One layer of `blocks` blocks, with the same bytes in the keys as in the values.
inline Bytes quantized(uint16_t scale, int32_t type = kQ8, uint32_t cells = 1, uint32_t blocks = 1,
                       uint32_t rotation = 0) {
    Bytes blob = opening();
    put_labels(blob, 0, cells, false);
    put(blob, 0u, 1u, rotation, rotation);
    const uint32_t levels = type == kQ8 ? 32 : 16;
    for (int tensor = 0; tensor < 2; ++tensor) {
        put(blob, type, uint64_t{blocks} * (2 + levels));
        for (uint32_t block = 0; block < cells * blocks; ++block) {
            put(blob, scale);
            for (uint32_t i = 0; i < levels; ++i)
                put(blob, static_cast<uint8_t>((block * levels + i) * 2654435761u >> 13));
        }
    }
    return blob;
}
