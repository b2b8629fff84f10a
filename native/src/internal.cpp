// What serves the Python package alone. It is not in kpedge.h, and may change. No exception leaves this file.
#include <algorithm>

#include "blob.h"
#include "packed.h"

using kpedge::with_blob;

extern "C" {

// *out_size is the room in `out`, and then what was used of it.
KPEDGE_API kpedge_status kpedge_internal_pack(const void* blob, size_t size, uint32_t key_bits, uint32_t value_bits,
                                              void* out, size_t* out_size) {
    if (!out || !out_size) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t* data) {
        const auto packed = kpedge::pack(map, data, size, key_bits, value_bits);
        kpedge::require(packed.size() <= *out_size, KPEDGE_BAD_ARGUMENT);
        std::copy(packed.begin(), packed.end(), static_cast<uint8_t*>(out));
        *out_size = packed.size();
    });
}

// Sets *out_size, to 0 for what is not packed; with `out`, also writes the blob there.
KPEDGE_API kpedge_status kpedge_internal_expand(const void* packed, size_t size, void* out, size_t* out_size) {
    if (!packed || !out_size) return KPEDGE_BAD_ARGUMENT;
    const auto* data = static_cast<const uint8_t*>(packed);
    return kpedge::guarded([&] {
        const size_t needed = kpedge::expanded_size(data, size);
        kpedge::require(!out || needed <= *out_size, KPEDGE_BAD_ARGUMENT);
        if (out) kpedge::expand(data, size, static_cast<uint8_t*>(out));
        *out_size = needed;
    });
}

KPEDGE_API kpedge_status kpedge_internal_move(void* blob, size_t size, int32_t shift, const double* angles,
                                              uint32_t layers, uint32_t pairs, uint32_t head_size, uint32_t halves) {
    if (!angles) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        kpedge::move(map, static_cast<uint8_t*>(blob), shift, {angles, layers, pairs, head_size, halves});
    });
}

KPEDGE_API kpedge_status kpedge_internal_add_to_keys(void* blob, size_t size, kpedge_range positions,
                                                     const float* vector, size_t width, const double* angles,
                                                     uint32_t layers, uint32_t pairs, uint32_t head_size,
                                                     uint32_t halves) {
    if (!angles || !vector) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        kpedge::add_to_keys(map, static_cast<uint8_t*>(blob), positions, vector, width,
                            {angles, layers, pairs, head_size, halves});
    });
}

// For plain attention in F16: the offset and the width of each layer's keys, and then of each layer's values.
KPEDGE_API kpedge_status kpedge_internal_tensors(const void* blob, size_t size, uint64_t* out, size_t layers) {
    if (!out) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        kpedge::require(map.attention.size() == 1 && !map.recurrent, KPEDGE_UNSUPPORTED);
        const kpedge::AttentionCache& cache = map.attention.front();
        kpedge::require(cache.values.size() == layers && cache.label_bytes == 12, KPEDGE_UNSUPPORTED);
        for (const auto* tensors : {&cache.keys, &cache.values}) {
            for (const kpedge::Tensor& tensor : *tensors) {
                kpedge::require(tensor.type.id == kpedge::kF16, KPEDGE_UNSUPPORTED);
                *out++ = tensor.offset;
                *out++ = tensor.cell_bytes / 2;
            }
        }
    });
}

// Sets *out_size; with `out`, also writes the state there.
KPEDGE_API kpedge_status kpedge_internal_stretch(const void* blob, size_t size, uint32_t cells, void* out,
                                                 size_t* out_size) {
    if (!out_size || cells == 0) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t* data) {
        const size_t needed = kpedge::stretch(map, data, size, cells, nullptr);
        if (out && *out_size < needed) throw kpedge::Failure{KPEDGE_BAD_ARGUMENT};
        if (out) kpedge::stretch(map, data, size, cells, static_cast<uint8_t*>(out));
        *out_size = needed;
    });
}

KPEDGE_API kpedge_status kpedge_internal_distance(const void* blob, size_t size, const void* other, size_t other_size,
                                                  double* worst, double* mean) {
    if (!other || !worst || !mean) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t* data) {
        const auto* other_data = static_cast<const uint8_t*>(other);
        const kpedge::Distance found = kpedge::compare(map, data, kpedge::parse(other_data, other_size), other_data);
        *worst = found.worst;
        *mean = found.mean;
    });
}

// A ggml_abort_callback. ggml calls it after every operation, too often to take Python's interpreter lock.
KPEDGE_API bool kpedge_internal_is_set(void* flag) { return *static_cast<volatile bool*>(flag); }

// A ggml_log_callback that passes errors on to `next`. A model logs hundreds of other lines as it loads, and each would
// wait for the interpreter lock while another thread runs Python.
KPEDGE_API void kpedge_internal_log_errors(int level, const char* text, void* next) {
    constexpr int error = 4;
    if (level == error) reinterpret_cast<void (*)(int, const char*, void*)>(next)(level, text, nullptr);
}
}
