// The C ABI for states. No exception leaves this file.
#include <algorithm>

#include "blob.h"
#include "kpedge.h"

using kpedge::with_blob;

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
}
