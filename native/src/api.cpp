// The C ABI for states. No exception leaves this file.
#include <algorithm>

#include "blob.h"
#include "kpedge.h"

namespace {

template <typename Work>
kpedge_status with_blob(const void* blob, size_t size, Work work) noexcept {
    if (!blob) return KPEDGE_BAD_ARGUMENT;
    const auto* data = static_cast<const uint8_t*>(blob);
    return kpedge::guarded([&] { work(kpedge::parse(data, size), data); });
}

}  // namespace

extern "C" {

kpedge_status kpedge_state_inspect(const void* blob, size_t size, kpedge_state_info* info) {
    if (!info) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) { *info = kpedge::describe(map); });
}

kpedge_status kpedge_state_check_finite(const void* blob, size_t size) {
    return with_blob(blob, size, kpedge::check_finite);
}

kpedge_status kpedge_state_convert(void* blob, size_t size, kpedge_layout layout) {
    if (layout != KPEDGE_LAYOUT_ROWS && layout != KPEDGE_LAYOUT_TRANSPOSED) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        kpedge::convert(map, static_cast<uint8_t*>(blob), layout == KPEDGE_LAYOUT_TRANSPOSED);
    });
}

kpedge_status kpedge_state_value_layers(const void* blob, size_t size, kpedge_value_layer* layers, size_t capacity,
                                        size_t* count) {
    if (!count || (capacity && !layers)) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        const auto found = kpedge::value_layers(map);
        std::copy_n(found.begin(), std::min(capacity, found.size()), layers);
        *count = found.size();
    });
}

kpedge_status kpedge_state_pool(const void* blob, size_t size, kpedge_range positions, float* vector, size_t width) {
    if (!vector) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t* data) {
        kpedge::pool(map, data, positions, vector, width);
    });
}

kpedge_status kpedge_state_steer(void* blob, size_t size, kpedge_range positions, const kpedge_delta* deltas,
                                 size_t count, size_t width) {
    if (count && !deltas) return KPEDGE_BAD_ARGUMENT;
    return with_blob(blob, size, [&](const kpedge::Blob& map, const uint8_t*) {
        kpedge::steer(map, static_cast<uint8_t*>(blob), positions, {deltas, deltas + count}, width);
    });
}

const char* kpedge_status_message(kpedge_status status) {
    switch (status) {
        case KPEDGE_OK:
            return "it is in order";
        case KPEDGE_BAD_ARGUMENT:
            return "an argument is null or out of range";
        case KPEDGE_OUT_OF_MEMORY:
            return "there is not enough memory to work on it";
        case KPEDGE_NOT_A_STATE:
            return "it is not a llama.cpp state";
        case KPEDGE_TRUNCATED:
            return "it ends too early";
        case KPEDGE_EMPTY:
            return "it holds no cells";
        case KPEDGE_BAD_SEQUENCE:
            return "its cells do not all belong to sequence 0";
        case KPEDGE_BAD_POSITIONS:
            return "its positions are not one unbroken range";
        case KPEDGE_BAD_TENSOR:
            return "a layer has an impossible type or size";
        case KPEDGE_NOT_FINITE:
            return "it holds a NaN or an infinity";
        case KPEDGE_UNSUPPORTED:
            return "it has a form that kpedge does not handle";
        case KPEDGE_NO_VALUES:
            return "it has no attention values";
        case KPEDGE_UNREADABLE:
            return "it is not a file that can be read";
        case KPEDGE_NOT_A_PACK:
            return "it is not a .kpack file";
        case KPEDGE_DAMAGED:
            return "it is damaged, and has to be copied or exported again";
        case KPEDGE_NEWER_FORMAT:
            return "it was exported by a newer kpedge";
        case KPEDGE_TEXT_ONLY:
            return "it has no tables for C, and has to be exported without --text-only";
        case KPEDGE_OTHER_MODEL:
            return "it was exported with another model";
        case KPEDGE_OTHER_ENGINE:
            return "its states are for another version of llama.cpp";
        default:
            return "the status is unknown";
    }
}

// The rest serves the Python package alone. It is not in kpedge.h, and may change.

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
