// The C ABI for packs. No exception leaves this file.
#include <algorithm>
#include <cmath>

#include "pack.h"

using kpedge::guarded;
using kpedge::Input;
using kpedge::require;

struct kpedge_pack : kpedge::Pack {
    using Pack::Pack;
};

extern "C" {

kpedge_status kpedge_pack_open(const char* path, kpedge_pack** pack) {
    if (pack) *pack = nullptr;
    if (!path || !pack) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] { *pack = new kpedge_pack(std::make_unique<Input>(path)); });
}

kpedge_status kpedge_pack_open_memory(const void* data, size_t size, kpedge_pack** pack) {
    if (pack) *pack = nullptr;
    if (!data || !pack) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] { *pack = new kpedge_pack(std::make_unique<Input>(data, size)); });
}

void kpedge_pack_close(kpedge_pack* pack) { delete pack; }

kpedge_status kpedge_model_fingerprint(const char* path, char fingerprint[KPEDGE_FINGERPRINT_SIZE]) {
    if (!path || !fingerprint) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] { std::copy_n(kpedge::fingerprint(path).c_str(), KPEDGE_FINGERPRINT_SIZE, fingerprint); });
}

kpedge_status kpedge_pack_check(const kpedge_pack* pack, const char* fingerprint, uint32_t state_version) {
    if (!pack || !fingerprint) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] {
        require(pack->file.text("kpedge.model") == fingerprint, KPEDGE_OTHER_MODEL);
        require(pack->file.number("kpedge.state_version") == state_version, KPEDGE_OTHER_ENGINE);
    });
}

kpedge_status kpedge_pack_inspect(const kpedge_pack* pack, kpedge_pack_info* info) {
    if (!pack || !info) return KPEDGE_BAD_ARGUMENT;
    *info = {pack->before_question,
             pack->after_question,
             pack->closing.data(),
             pack->closing.size(),
             pack->banks.size(),
             pack->styles.size(),
             {}};
    return KPEDGE_OK;
}

kpedge_status kpedge_pack_route(const kpedge_pack* pack, const int32_t* tokens, size_t token_count,
                                kpedge_match* matches, size_t capacity, size_t* count) {
    if (!pack || !count || (token_count && !tokens) || (capacity && !matches)) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] {
        const auto found = pack->route(tokens, token_count, capacity);
        std::copy(found.begin(), found.end(), matches);
        *count = found.size();
    });
}

kpedge_status kpedge_pack_bank(const kpedge_pack* pack, size_t bank, kpedge_bank* info) {
    if (!pack || !info || bank >= pack->banks.size()) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] { *info = {pack->banks[bank].data(), pack->banks[bank].size(), pack->state_size(bank), {}}; });
}

kpedge_status kpedge_pack_state(const kpedge_pack* pack, size_t bank, void* blob, size_t size) {
    if (!pack || !blob || bank >= pack->banks.size()) return KPEDGE_BAD_ARGUMENT;
    return guarded([&] {
        require(size > 0 && size == pack->state_size(bank), KPEDGE_BAD_ARGUMENT);
        pack->read_state(bank, static_cast<uint8_t*>(blob), size);
    });
}

kpedge_status kpedge_pack_style(const kpedge_pack* pack, size_t style, double strength, kpedge_style* info) {
    if (!pack || !info || style >= pack->styles.size() || !(std::abs(strength) <= 10)) return KPEDGE_BAD_ARGUMENT;
    const kpedge::Style& found = pack->styles[style];
    const auto weight = static_cast<float>(strength * (strength > 0 ? found.alpha : found.negative_alpha));
    *info = {pack->text(found.row.name),
             {found.vector.data(), weight, found.row.layers},
             found.vector.size(),
             {0, found.row.first_cell ? 1 : UINT32_MAX},
             {}};
    return KPEDGE_OK;
}
}
