// Converts values between the layouts that llama.cpp uses with and without flash attention.
#include <algorithm>

#include "blob.h"

namespace kpedge {
namespace {

// In tiles, so that both sides stay in the processor's cache.
template <typename Element>
void transpose(const uint8_t* from, uint8_t* to, size_t rows, size_t columns) {
    constexpr size_t kTile = 32;
    for (size_t top = 0; top < rows; top += kTile) {
        for (size_t left = 0; left < columns; left += kTile) {
            for (size_t column = left; column < std::min(left + kTile, columns); ++column) {
                for (size_t row = top; row < std::min(top + kTile, rows); ++row) {
                    const auto element = load<Element>(from + (row * columns + column) * sizeof(Element));
                    store(to + (column * rows + row) * sizeof(Element), element);
                }
            }
        }
    }
}

void convert_tensor(const Tensor& tensor, size_t cells, bool transposed, uint8_t* blob, uint8_t* scratch) {
    const uint32_t element_bytes = tensor.type.block_bytes;
    const size_t width = tensor.cell_bytes / element_bytes;
    uint8_t* data = blob + tensor.offset;
    std::memcpy(scratch, data, tensor.bytes);
    const auto kernel = element_bytes == 2 ? transpose<uint16_t> : transpose<uint32_t>;
    if (transposed) {
        kernel(scratch, data, cells, width);
        store(data - 8, element_bytes);
        store(data - 4, static_cast<uint32_t>(width));
    } else {
        kernel(scratch, data, width, cells);
        store(data - 8, uint64_t{tensor.cell_bytes});
    }
}

}  // namespace

void convert(const Blob& blob, uint8_t* data, bool transposed) {
    // All that can fail comes before the first write.
    size_t largest = 0;
    for (const AttentionCache& cache : blob.attention) {
        if (cache.transposed == transposed) return;
        for (const Tensor& tensor : cache.values) {
            if (tensor.type.quantized) throw Failure{KPEDGE_UNSUPPORTED};
            largest = std::max(largest, tensor.bytes);
        }
    }
    std::vector<uint8_t> scratch(largest);

    for (const AttentionCache& cache : blob.attention) {
        store(data + cache.header_offset, uint32_t{transposed});
        for (const Tensor& tensor : cache.values) convert_tensor(tensor, cache.cells, transposed, data, scratch.data());
    }
}

}  // namespace kpedge
