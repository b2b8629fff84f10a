// One NaN in a restored state gives finite, wrong logits, and spoils later prompts in the same context.
#include "blob.h"

namespace kpedge {
namespace {

// No early exit, so that the compiler can vectorize the loop.
template <typename Bits>
bool all_finite(const uint8_t* data, size_t count, size_t stride, Bits exponent) {
    Bits found = 0;
    for (size_t i = 0; i < count; ++i) {
        found |= static_cast<Bits>((load<Bits>(data + i * stride) & exponent) == exponent);
    }
    return found == 0;
}

bool is_finite(const Tensor& tensor, const uint8_t* blob) {
    const uint8_t* data = blob + tensor.offset;
    const size_t blocks = tensor.bytes / tensor.type.block_bytes;
    const auto half_exponent = static_cast<uint16_t>(tensor.type.exponent);
    if (tensor.type.quantized) return all_finite(data, blocks, tensor.type.block_bytes, half_exponent);
    if (tensor.type.block_bytes == 2) return all_finite(data, blocks, 2, half_exponent);
    return all_finite(data, blocks, 4, tensor.type.exponent);
}

void check_all(const std::vector<Tensor>& tensors, const uint8_t* blob) {
    for (const Tensor& tensor : tensors) {
        if (!is_finite(tensor, blob)) throw Failure{KPEDGE_NOT_FINITE};
    }
}

}  // namespace

void check_finite(const Blob& blob, const uint8_t* data) {
    for (const AttentionCache& cache : blob.attention) {
        check_all(cache.keys, data);
        check_all(cache.values, data);
    }
    if (blob.recurrent) check_all(blob.recurrent->rows, data);
}

}  // namespace kpedge
