// Parses what state_write produces in llama.cpp's llama-kv-cache.cpp and llama-memory-recurrent.cpp.
#include "blob.h"

#include <algorithm>

namespace kpedge {
namespace {

constexpr uint32_t kMagic = 0xaf143cd8;
constexpr uint32_t kMaxLayers = 512;  // LLAMA_MAX_LAYERS
constexpr uint32_t kPositionLimit = INT32_MAX;
constexpr size_t kMaxCaches = 2;
// {position, 1, sequence}. M-RoPE and per-layer embeddings put {x, y, token} before the sequence.
constexpr size_t kPlainLabelBytes = 12;
constexpr size_t kExtendedLabelBytes = 24;

constexpr NumberType kNumberTypes[] = {
    {kF32, 4, false, 0x7f800000}, {kF16, 2, false, 0x7c00},  {kQ4_0, 18, true, 0x7c00},
    {kQ8_0, 34, true, 0x7c00},    {kBF16, 2, false, 0x7f80},
};

class Cursor {
  public:
    Cursor(const uint8_t* data, size_t size) : data_(data), size_(size) {}

    size_t offset() const { return offset_; }
    size_t left() const { return size_ - offset_; }

    template <typename T>
    T peek(size_t ahead) const {
        require(ahead <= left() && sizeof(T) <= left() - ahead, KPEDGE_TRUNCATED);
        return load<T>(data_ + offset_ + ahead);
    }

    template <typename T>
    T read() {
        const T value = peek<T>(0);
        offset_ += sizeof(T);
        return value;
    }

    void skip(uint32_t count, uint64_t bytes_each) {
        require(bytes_each <= left() / count, KPEDGE_TRUNCATED);
        offset_ += count * static_cast<size_t>(bytes_each);
    }

  private:
    const uint8_t* data_;
    size_t size_;
    size_t offset_ = 0;
};

NumberType read_type(Cursor& in) {
    const auto id = in.read<int32_t>();
    for (const NumberType& type : kNumberTypes) {
        if (type.id == id) return type;
    }
    throw Failure{KPEDGE_BAD_TENSOR};
}

Tensor read_tensor(Cursor& in, uint32_t cells, bool transposed) {
    const NumberType type = read_type(in);
    uint64_t cell_bytes = 0;
    if (transposed) {
        require(!type.quantized && in.read<uint32_t>() == type.block_bytes, KPEDGE_BAD_TENSOR);
        cell_bytes = uint64_t{in.read<uint32_t>()} * type.block_bytes;
    } else {
        cell_bytes = in.read<uint64_t>();
    }
    require(cell_bytes > 0 && cell_bytes <= UINT32_MAX && cell_bytes % type.block_bytes == 0, KPEDGE_BAD_TENSOR);
    const size_t offset = in.offset();
    in.skip(cells, cell_bytes);
    return {type, offset, static_cast<size_t>(cell_bytes), in.offset() - offset};
}

// llama.cpp takes any positions. They must be one unbroken range, in any order, since a window's cells form a ring.
void read_labels(Cursor& in, AttentionCache& cache) {
    require(cache.cells <= in.left() / cache.label_bytes, KPEDGE_TRUNCATED);
    cache.labels_offset = in.offset();
    std::vector<uint32_t> positions(cache.cells);
    for (uint32_t& position : positions) {
        position = in.peek<uint32_t>(0);
        require(in.peek<uint32_t>(4) == 1 && in.peek<int32_t>(cache.label_bytes - 4) == 0, KPEDGE_BAD_SEQUENCE);
        in.skip(1, cache.label_bytes);
    }
    std::sort(positions.begin(), positions.end());
    const auto breaks = [](uint32_t before, uint32_t after) { return after != before + 1; };
    require(positions.back() < kPositionLimit, KPEDGE_BAD_POSITIONS);
    require(std::adjacent_find(positions.begin(), positions.end(), breaks) == positions.end(), KPEDGE_BAD_POSITIONS);
    cache.first_position = positions.front();
    cache.next_position = positions.back() + 1;
}

AttentionCache read_attention(Cursor& in, size_t label_bytes) {
    AttentionCache cache{};
    require(in.read<uint32_t>() == 1, KPEDGE_UNSUPPORTED);  // Streams.
    cache.cells = in.read<uint32_t>();
    require(cache.cells > 0, KPEDGE_EMPTY);
    cache.label_bytes = label_bytes;
    read_labels(in, cache);

    cache.header_offset = in.offset();
    const auto transposed = in.read<uint32_t>(), layers = in.read<uint32_t>();
    require(transposed <= 1 && layers >= 1 && layers <= kMaxLayers, KPEDGE_BAD_TENSOR);
    cache.transposed = transposed == 1;
    in.skip(1, sizeof(uint32_t));  // llama.cpp compares both rotation sizes with its own.
    cache.value_rotation = in.read<uint32_t>();
    for (uint32_t layer = 0; layer < layers; ++layer) cache.keys.push_back(read_tensor(in, cache.cells, false));
    if (in.left() == 0) return cache;
    for (uint32_t layer = 0; layer < layers; ++layer) {
        cache.values.push_back(read_tensor(in, cache.cells, cache.transposed));
    }
    return cache;
}

// The blob does not say which kind of label it holds, so the kind is the one under which the cache makes sense.
AttentionCache read_attention(Cursor& in) {
    const Cursor start = in;
    try {
        return read_attention(in, kPlainLabelBytes);
    } catch (const Failure& as_plain) {
        in = start;
        try {
            return read_attention(in, kExtendedLabelBytes);
        } catch (const Failure&) {
            throw as_plain;
        }
    }
}

// A recurrent cache starts {1 cell, position, 0 sequences, not transposed}; an attention cache has 1 in fourth place.
bool at_recurrent(const Cursor& in) {
    return in.left() >= 16 && in.peek<uint32_t>(0) == 1 && in.peek<uint32_t>(8) == 0 && in.peek<uint32_t>(12) == 0;
}

// It comes last, and does not say how many of the model's layers have rows.
RecurrentCache read_recurrent(Cursor& in) {
    const auto position = in.peek<uint32_t>(4);
    require(position < kPositionLimit, KPEDGE_BAD_POSITIONS);
    RecurrentCache cache{in.offset(), position + 1, {}};
    in.skip(4, sizeof(uint32_t));
    const auto layers = in.read<uint32_t>();
    require(layers >= 1 && layers <= kMaxLayers, KPEDGE_BAD_TENSOR);
    do {
        // A convolution layer writes an empty second row.
        if (in.peek<uint64_t>(4) == 0) {
            read_type(in);
            in.read<uint64_t>();
        } else {
            cache.rows.push_back(read_tensor(in, 1, false));
        }
    } while (in.left() > 0);
    return cache;
}

}  // namespace

Blob parse(const uint8_t* data, size_t size) {
    Cursor in(data, size);
    require(in.read<uint32_t>() == kMagic, KPEDGE_NOT_A_STATE);
    require(in.read<int32_t>() == 0, KPEDGE_BAD_SEQUENCE);

    Blob blob;
    do {
        if (at_recurrent(in)) {
            blob.recurrent = read_recurrent(in);
        } else {
            require(blob.attention.size() < kMaxCaches, KPEDGE_UNSUPPORTED);
            blob.attention.push_back(read_attention(in));
        }
    } while (in.left() > 0);

    blob.next_position = blob.recurrent ? blob.recurrent->next_position : blob.attention.front().next_position;
    for (const AttentionCache& cache : blob.attention) {
        require(cache.next_position == blob.next_position, KPEDGE_BAD_POSITIONS);
        require(cache.transposed == blob.attention.front().transposed, KPEDGE_BAD_TENSOR);
    }
    return blob;
}

kpedge_state_info describe(const Blob& blob) {
    kpedge_state_info info{};
    info.next_position = blob.next_position;
    // What a recurrent cache has absorbed, or a window has dropped, cannot be brought back.
    bool can_cut = !blob.recurrent;
    for (const AttentionCache& cache : blob.attention) {
        info.cells = std::max(info.cells, cache.cells);
        info.layers += static_cast<uint32_t>(cache.keys.size());
        if (!cache.values.empty()) info.layout = cache.transposed ? KPEDGE_LAYOUT_TRANSPOSED : KPEDGE_LAYOUT_ROWS;
        can_cut = can_cut && cache.first_position == 0;
    }
    info.shortest_cut = can_cut ? 0 : blob.next_position;
    return info;
}

}  // namespace kpedge
