// A number is its channel's mean, plus a level times the channel's spread times a gain of its cell.
//
// Keys have a few channels that are large in every cell. In llama.cpp's own blocks, those would set the step for all.
// In a compacted state, a head that needs fewer cells than others repeats its second cell, which is stored once.
#include "packed.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels.h"

namespace kpedge {
namespace {

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

constexpr uint32_t kMagic = 0x5451504b;  // "KPQT"
constexpr uint32_t kVersion = 1;
// At least one cell in this many is stored, which bounds what a file can claim to expand to.
constexpr uint32_t kSparsest = 32;
// Max's optimal levels for a normal distribution (1960), scaled to a byte.
constexpr int8_t kLevels[16] = {-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127};

// A tensor is stored in groups of `group` channels.
struct Shape {
    uint32_t bits, transposed, cells, width, group;

    size_t offset(size_t cell, size_t channel) const {
        return 2 * (transposed ? channel * cells + cell : cell * width + channel);
    }
};

// Its cells from the second up to `start` are the same. The others lie in lines, as they do in the blob.
struct Group {
    const Shape& shape;
    size_t first, channels, start;

    size_t cells() const { return shape.cells - start; }
    size_t lines() const { return shape.transposed ? channels : cells(); }
    size_t length() const { return shape.transposed ? cells() : channels; }
    size_t line_bytes() const { return (length() * shape.bits + 7) / 8; }
    size_t line_offset(size_t line) const {
        return shape.transposed ? shape.offset(start, first + line) : shape.offset(start + line, first);
    }
};

template <typename T>
void append(Bytes& out, const T& value) {
    out.resize(out.size() + sizeof value);
    store(out.data() + out.size() - sizeof value, value);
}

// Returns the number as it has been stored.
float append_half(Bytes& out, double value) {
    const uint16_t half = narrow(static_cast<float>(std::clamp<double>(value, -kLargestHalf, kLargestHalf)));
    append(out, half);
    return widen(half);
}

bool is_width(uint32_t bits) { return bits == 16 || bits == 8 || bits == 4; }

float inverse(float value) { return value > 0 ? 1 / value : 0; }

// From 0 to 255, for a number in units of the gain.
uint8_t nearest_byte(float scaled) { return static_cast<uint8_t>(std::min(std::max(scaled, -127.f), 127.f) + 128.5f); }

const std::array<uint8_t, 256> kNearestLevel = [] {
    std::array<uint8_t, 256> table{};
    for (int byte = 0, level = 0; byte < 256; ++byte) {
        level += level < 15 && 2 * (byte - 128) > kLevels[level] + kLevels[level + 1];
        table[static_cast<size_t>(byte)] = static_cast<uint8_t>(level);
    }
    return table;
}();

// With 16 levels, it can pay to clip the largest number.
float best_gain(const float* numbers, size_t count, uint32_t bits) {
    float largest = 0;
    for (size_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(numbers[i]));
    float best = largest / 127, least = INFINITY;
    if (bits == 8) return best;
    for (const float share : {1.1f, 1.0f, 0.92f, 0.84f}) {
        const float gain = share * largest / 127, scale = inverse(gain);
        float error = 0;
        for (size_t i = 0; i < count; ++i) {
            const float off = numbers[i] - gain * kLevels[kNearestLevel[nearest_byte(numbers[i] * scale)]];
            error += off * off;
        }
        if (error < least) least = error, best = gain;
    }
    return best;
}

void quantize(const Group& group, const uint8_t* data, Bytes& out) {
    const Shape& shape = group.shape;
    const size_t channels = group.channels, cells = group.cells();
    Floats numbers(cells * channels), means(channels), scales(channels);
    std::vector<double> sums(channels), squares(channels);
    for (size_t cell = 0; cell < cells; ++cell) {
        for (size_t i = 0; i < channels; ++i) {
            const float number = widen(load<uint16_t>(data + shape.offset(group.start + cell, group.first + i)));
            numbers[cell * channels + i] = number;
            sums[i] += number, squares[i] += double{number} * number;
        }
    }
    const auto count = static_cast<double>(cells);
    for (size_t i = 0; i < channels; ++i) means[i] = append_half(out, sums[i] / count);
    for (size_t i = 0; i < channels; ++i) {
        const double variance = (squares[i] - 2 * means[i] * sums[i]) / count + double{means[i]} * means[i];
        scales[i] = inverse(append_half(out, std::sqrt(std::max(variance, 0.0))));
    }
    Bytes levels(group.lines() * group.line_bytes());
    for (size_t cell = 0; cell < cells; ++cell) {
        float* row = &numbers[cell * channels];
        for (size_t i = 0; i < channels; ++i) row[i] = (row[i] - means[i]) * scales[i];
        const float scale = inverse(append_half(out, best_gain(row, channels, shape.bits)));
        for (size_t i = 0; i < channels; ++i) {
            uint8_t* line = &levels[(shape.transposed ? i : cell) * group.line_bytes()];
            const size_t place = shape.transposed ? cell : i;
            const uint8_t byte = nearest_byte(row[i] * scale);
            if (shape.bits == 8) line[place] = byte ^ 0x80;
            if (shape.bits == 4) line[place / 2] |= static_cast<uint8_t>(kNearestLevel[byte] << place % 2 * 4);
        }
    }
    out.insert(out.end(), levels.begin(), levels.end());
}

// For each group, the first cell that differs from the second.
std::vector<uint32_t> starts_of(const Shape& shape, const uint8_t* data) {
    const uint32_t latest = shape.cells - (shape.cells + kSparsest - 1) / kSparsest;
    std::vector<uint32_t> starts((shape.width + shape.group - 1) / shape.group, std::max(latest, 2u));
    for (size_t i = 0; i < shape.width; ++i) {
        uint32_t cell = 2, &start = starts[i / shape.group];
        while (cell < start && !std::memcmp(data + shape.offset(cell, i), data + shape.offset(1, i), 2)) ++cell;
        start = cell;
    }
    return starts;
}

// A group must not straddle two heads, and a blob does not say how wide those are.
uint32_t best_group(Shape shape, const uint8_t* data) {
    uint32_t best = 0;
    double least = INFINITY;
    for (const uint32_t group : {64u, 32u, 16u}) {
        shape.group = group;
        double bits = 0;
        for (const uint32_t start : starts_of(shape, data)) bits += (shape.cells - start) * (group * shape.bits + 16.0);
        if (bits < least) least = bits, best = group;
    }
    return best;
}

void pack_tensor(Shape shape, const uint8_t* data, Bytes& out) {
    shape.group = best_group(shape, data);
    append(out, shape);
    size_t first = 0;
    for (const uint32_t start : starts_of(shape, data)) {
        const Group group{shape, first, std::min<size_t>(shape.group, shape.width - first), start};
        append(out, start);
        // The first cell draws most of the attention and is unlike the others, so it is kept whole too.
        for (const size_t cell : {size_t{0}, size_t{1}}) {
            for (size_t i = 0; i < group.channels; ++i)
                append(out, load<uint16_t>(data + shape.offset(cell, first + i)));
        }
        if (shape.bits < 16) quantize(group, data, out);
        for (size_t line = 0; shape.bits == 16 && line < group.lines(); ++line) {
            out.insert(out.end(), data + group.line_offset(line), data + group.line_offset(line) + group.line_bytes());
        }
        first += group.channels;
    }
}

template <typename Byte>
struct Span {
    Byte* at;
    size_t left;

    Byte* take(uint64_t count, uint64_t each = 1) {
        require(count <= left / each, KPEDGE_TRUNCATED);
        const auto bytes = static_cast<size_t>(count * each);
        left -= bytes;
        return (at += bytes) - bytes;
    }
};

Floats take_halves(Span<const uint8_t>& in, uint64_t count) {
    const uint8_t* halves = in.take(count, 2);
    Floats numbers(static_cast<size_t>(count));
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = widen(load<uint16_t>(halves + 2 * i));
    return numbers;
}

const std::array<std::array<int8_t, 2>, 256> kLevelPairs = [] {
    std::array<std::array<int8_t, 2>, 256> table{};
    for (size_t byte = 0; byte < 256; ++byte) table[byte] = {kLevels[byte & 15], kLevels[byte >> 4]};
    return table;
}();

void dequantize(const Group& group, Span<const uint8_t>& in, uint8_t* out) {
    const Floats means = take_halves(in, group.channels), spreads = take_halves(in, group.channels);
    const Floats gains = take_halves(in, group.cells());
    const auto scale_levels = best_kernels().scale_levels;
    const bool is_paired = group.shape.bits == 4;
    std::vector<std::array<int8_t, 2>> pairs(group.line_bytes());
    Floats same(group.length());
    for (size_t line = 0; line < group.lines(); ++line) {
        const uint8_t* stored = in.take(group.line_bytes());
        if (is_paired) std::transform(stored, in.at, pairs.begin(), [](uint8_t two) { return kLevelPairs[two]; });
        const auto* levels = static_cast<const int8_t*>(is_paired ? static_cast<const void*>(pairs.data()) : stored);
        uint8_t* to = out + group.line_offset(line);
        if (group.shape.transposed) {
            std::fill(same.begin(), same.end(), means[line]);
            scale_levels(to, levels, gains.data(), spreads[line], same.data(), same.size());
        } else {
            scale_levels(to, levels, spreads.data(), gains[line], means.data(), same.size());
        }
    }
}

void repeat_first_cells(const Group& group, Span<const uint8_t>& in, uint8_t* out) {
    const uint8_t *first = in.take(group.channels, 2), *second = in.take(group.channels, 2);
    for (size_t i = 0; group.shape.transposed && i < group.channels; ++i) {
        uint8_t* line = out + group.shape.offset(0, group.first + i);
        const auto half = load<uint16_t>(second + 2 * i);
        for (size_t cell = 1; cell < group.start; ++cell) store(line + 2 * cell, half);
        std::memcpy(line, first + 2 * i, 2);
    }
    for (size_t cell = 0; !group.shape.transposed && cell < group.start; ++cell) {
        std::memcpy(out + group.shape.offset(cell, group.first), cell ? second : first, 2 * group.channels);
    }
}

void expand_tensor(const Shape& shape, Span<const uint8_t>& in, Span<uint8_t>& room) {
    require(is_width(shape.bits) && shape.width && shape.group, KPEDGE_BAD_TENSOR);
    uint8_t* out = room.take(shape.cells, uint64_t{2} * shape.width);
    for (uint64_t first = 0; first < shape.width; first += shape.group) {
        const auto channels = static_cast<size_t>(std::min<uint64_t>(shape.group, shape.width - first));
        const Group group{shape, static_cast<size_t>(first), channels, load<uint32_t>(in.take(4))};
        require(group.start >= 2 && group.start < shape.cells, KPEDGE_BAD_TENSOR);
        repeat_first_cells(group, in, out);
        if (shape.bits < 16) dequantize(group, in, out);
        for (size_t line = 0; shape.bits == 16 && line < group.lines(); ++line) {
            std::memcpy(out + group.line_offset(line), in.take(group.line_bytes()), group.line_bytes());
        }
    }
}

}  // namespace

Bytes pack(const Blob& blob, const uint8_t* data, size_t size, uint32_t key_bits, uint32_t value_bits) {
    require(is_width(key_bits) && is_width(value_bits), KPEDGE_BAD_ARGUMENT);
    Bytes out;
    out.reserve(size);
    append(out, kMagic), append(out, kVersion), append(out, uint64_t{size});
    size_t done = 0;
    const auto copy_up_to = [&](size_t end) {
        append(out, uint64_t{end - done});
        out.insert(out.end(), data + done, data + end);
    };
    const auto add = [&](const Tensor& tensor, uint32_t bits, bool transposed, uint32_t cells) {
        if (tensor.type.id != kF16 || cells < 3) return;
        copy_up_to(tensor.offset);
        pack_tensor({bits, transposed, cells, static_cast<uint32_t>(tensor.cell_bytes / 2), 0}, data + tensor.offset,
                    out);
        done = tensor.offset + tensor.bytes;
    };
    for (const AttentionCache& cache : blob.attention) {
        for (const Tensor& tensor : cache.keys) add(tensor, key_bits, false, cache.cells);
        for (const Tensor& tensor : cache.values) add(tensor, value_bits, cache.transposed, cache.cells);
    }
    copy_up_to(size);
    return out;
}

size_t expanded_size(const uint8_t* header, size_t size) {
    if (size < kPackedHeaderBytes || load<uint32_t>(header) != kMagic) return 0;
    require(load<uint32_t>(header + 4) == kVersion, KPEDGE_NEWER_FORMAT);
    const auto expanded = load<uint64_t>(header + 8);
    require(expanded > 0 && expanded / (4 * kSparsest) <= size && expanded <= SIZE_MAX, KPEDGE_BAD_TENSOR);
    return static_cast<size_t>(expanded);
}

void expand(const uint8_t* data, size_t size, uint8_t* out) {
    Span<uint8_t> room{out, expanded_size(data, size)};
    require(room.left > 0, KPEDGE_NOT_A_STATE);
    Span<const uint8_t> in{data + kPackedHeaderBytes, size - kPackedHeaderBytes};
    while (true) {
        const auto plain = load<uint64_t>(in.take(sizeof(uint64_t)));
        const uint8_t* from = in.take(plain);
        std::copy(from, in.at, room.take(plain));
        if (in.left == 0) break;
        expand_tensor(load<Shape>(in.take(sizeof(Shape))), in, room);
    }
    require(room.left == 0, KPEDGE_TRUNCATED);
}

}  // namespace kpedge
