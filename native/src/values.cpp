// Pools and steers the values. RoPE never touches them, so one delta serves every position.
#include <algorithm>
#include <cmath>

#include "blob.h"
#include "kernels.h"

namespace kpedge {
namespace {

// Far beyond what a value can hold, and far from where sums of floats overflow.
constexpr double kLargestDelta = 1e9;

struct Layer {
    const Tensor& tensor;
    const AttentionCache& cache;
    uint32_t cache_index;
    size_t start;  // In a vector.
    size_t width;
};

std::vector<Layer> layers_of(const Blob& blob) {
    std::vector<Layer> layers;
    size_t start = 0;
    for (uint32_t index = 0; index < blob.attention.size(); ++index) {
        const AttentionCache& cache = blob.attention[index];
        for (const Tensor& tensor : cache.values) {
            require(tensor.type.id == kF16 || tensor.type.quantized, KPEDGE_UNSUPPORTED);
            const uint64_t width =
                uint64_t{tensor.cell_bytes / tensor.type.block_bytes} * (tensor.type.quantized ? kBlockValues : 1);
            const uint32_t rotation = std::max(cache.value_rotation, 1u);
            require(width <= UINT32_MAX && (rotation & (rotation - 1)) == 0 && width % rotation == 0,
                    KPEDGE_BAD_TENSOR);
            layers.push_back({tensor, cache, index, start, static_cast<size_t>(width)});
            start += layers.back().width;
        }
    }
    require(!layers.empty(), KPEDGE_NO_VALUES);
    return layers;
}

std::vector<Layer> layers_of(const Blob& blob, size_t width) {
    std::vector<Layer> layers = layers_of(blob);
    require(width == layers.back().start + layers.back().width, KPEDGE_BAD_ARGUMENT);
    return layers;
}

// For each cache, the runs of cells that hold those positions. A window's cells form a ring, so there may be several.
std::vector<std::vector<kpedge_range>> cells_at(const Blob& blob, const uint8_t* data, kpedge_range positions) {
    require(positions.begin <= positions.end, KPEDGE_BAD_ARGUMENT);
    const bool is_compacted = blob.attention.size() == 1 && blob.attention.front().first_position > 0;
    std::vector<std::vector<kpedge_range>> found;
    for (const AttentionCache& cache : blob.attention) {
        auto& runs = found.emplace_back();
        for (uint32_t cell = 0; cell < cache.cells; ++cell) {
            auto position = load<uint32_t>(data + cache.labels_offset + cell * cache.label_bytes);
            if (is_compacted && position == cache.first_position) position = 0;
            if (position < positions.begin || position >= positions.end) continue;
            if (runs.empty() || runs.back().end != cell) runs.push_back({cell, cell});
            ++runs.back().end;
        }
    }
    return found;
}

// llama.cpp's orthonormal Walsh-Hadamard matrix on each block of `size` numbers. It is its own inverse.
void rotate(double* numbers, size_t count, size_t size) {
    if (size < 2) return;
    for (size_t half = 1; half < size; half *= 2) {
        for (size_t i = 0; i < count; ++i) {
            if (i & half) continue;
            const double a = numbers[i], b = numbers[i + half];
            numbers[i] = a + b;
            numbers[i + half] = a - b;
        }
    }
    const double norm = std::sqrt(static_cast<double>(size));
    for (size_t i = 0; i < count; ++i) numbers[i] /= norm;
}

void sum_cell(const Layer& layer, const uint8_t* data, size_t cell, double* sums) {
    const Tensor& tensor = layer.tensor;
    const bool transposed = layer.cache.transposed;
    const uint8_t* at = data + tensor.offset + cell * (transposed ? 2 : tensor.cell_bytes);
    if (!tensor.type.quantized) {
        const size_t stride = transposed ? size_t{2} * layer.cache.cells : 2;
        for (size_t i = 0; i < layer.width; ++i) sums[i] += widen(load<uint16_t>(at + i * stride));
        return;
    }
    for (size_t done = 0; done < layer.width; done += kBlockValues, at += tensor.type.block_bytes) {
        float values[kBlockValues];
        tensor.type.id == kQ4_0 ? dequantize<true>(at, values) : dequantize<false>(at, values);
        for (size_t i = 0; i < kBlockValues; ++i) sums[done + i] += values[i];
    }
}

// The weighted sum as the cache stores it: rotated, where the cache is.
std::vector<float> combine(const std::vector<Layer>& layers, const std::vector<kpedge_delta>& deltas, size_t width) {
    std::vector<double> sum(width);
    for (const kpedge_delta& delta : deltas) {
        require(delta.vector && delta.layers.begin <= delta.layers.end, KPEDGE_BAD_ARGUMENT);
        for (size_t index = delta.layers.begin; index < delta.layers.end && index < layers.size(); ++index) {
            const Layer& layer = layers[index];
            for (size_t i = layer.start; i < layer.start + layer.width; ++i) {
                sum[i] += double{delta.weight} * double{delta.vector[i]};
            }
        }
    }
    for (const Layer& layer : layers) rotate(sum.data() + layer.start, layer.width, layer.cache.value_rotation);
    std::vector<float> combined(width);
    for (size_t i = 0; i < width; ++i) {
        require(std::isfinite(sum[i]), KPEDGE_BAD_ARGUMENT);
        combined[i] = static_cast<float>(std::clamp(sum[i], -kLargestDelta, kLargestDelta));
        if (combined[i] == 0) combined[i] = -0.0f;  // The zero whose sum with any number is that number, to the bit.
    }
    return combined;
}

void add(const Layer& layer, uint8_t* data, kpedge_range cells, const float* delta, float* carry) {
    const Kernels& kernels = best_kernels();
    const Tensor& tensor = layer.tensor;
    if (layer.cache.transposed) {
        for (size_t i = 0; i < layer.width; ++i) {
            if (delta[i] == 0) continue;  // In a mapped file, a write would copy the page.
            uint8_t* row = data + tensor.offset + 2 * (i * layer.cache.cells + cells.begin);
            kernels.add_same(row, delta[i], cells.end - cells.begin);
        }
        return;
    }
    for (size_t cell = cells.begin; cell < cells.end; ++cell) {
        uint8_t* row = data + tensor.offset + cell * tensor.cell_bytes;
        if (tensor.type.quantized) {
            (tensor.type.id == kQ4_0 ? kernels.add_q4 : kernels.add_q8)(row, delta, carry, layer.width);
        } else {
            kernels.add_each(row, delta, layer.width);
        }
    }
}

}  // namespace

std::vector<kpedge_value_layer> value_layers(const Blob& blob) {
    std::vector<kpedge_value_layer> found;
    for (const Layer& layer : layers_of(blob)) found.push_back({static_cast<uint32_t>(layer.width), layer.cache_index});
    return found;
}

void pool(const Blob& blob, const uint8_t* data, kpedge_range positions, float* means, size_t width) {
    const std::vector<Layer> layers = layers_of(blob, width);
    const auto cells = cells_at(blob, data, positions);
    for (const Layer& layer : layers) require(!cells[layer.cache_index].empty(), KPEDGE_BAD_ARGUMENT);
    for (const Layer& layer : layers) {
        std::vector<double> sums(layer.width);
        double count = 0;
        for (const kpedge_range run : cells[layer.cache_index]) {
            for (size_t cell = run.begin; cell < run.end; ++cell, ++count) sum_cell(layer, data, cell, sums.data());
        }
        rotate(sums.data(), layer.width, layer.cache.value_rotation);
        for (size_t i = 0; i < layer.width; ++i) means[layer.start + i] = static_cast<float>(sums[i] / count);
    }
}

void steer(const Blob& blob, uint8_t* data, kpedge_range positions, const std::vector<kpedge_delta>& deltas,
           size_t width) {
    const std::vector<Layer> layers = layers_of(blob, width);
    const auto cells = cells_at(blob, data, positions);
    const std::vector<float> sum = combine(layers, deltas, width);
    std::vector<float> carry(width);
    // Nothing fails from here on.
    for (const Layer& layer : layers) {
        const float* delta = sum.data() + layer.start;
        if (std::all_of(delta, delta + layer.width, [](float value) { return value == 0; })) continue;
        for (const kpedge_range run : cells[layer.cache_index])
            add(layer, data, run, delta, carry.data() + layer.start);
    }
}

}  // namespace kpedge
