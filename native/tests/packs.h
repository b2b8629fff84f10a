// Takes from a pack all that it hands out.
#pragma once

#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "kpedge.h"

struct Reading {
    kpedge_status status;
    std::string content;

    template <typename T>
    void add(const T* data, size_t count) {
        content.append(reinterpret_cast<const char*>(data), count * sizeof(T));
    }
};

inline Reading read_all(const void* data, size_t size) {
    kpedge_pack* pack = nullptr;
    Reading found{kpedge_pack_open_memory(data, size, &pack), ""};
    const std::unique_ptr<kpedge_pack, void (*)(kpedge_pack*)> owned(pack, kpedge_pack_close);
    kpedge_pack_info info;
    if (kpedge_pack_inspect(pack, &info) != KPEDGE_OK) return found;
    found.content.append(info.before_question).append(info.after_question);
    found.add(info.closing, info.closing_count);

    std::vector<int32_t> tokens(300);
    std::iota(tokens.begin(), tokens.end(), -2);
    kpedge_match matches[4];
    size_t count = 0;
    kpedge_pack_route(pack, tokens.data(), tokens.size(), matches, 4, &count);
    for (size_t i = 0; i < count; ++i) {
        found.content.append(matches[i].path).append(matches[i].location).append(matches[i].text);
    }
    for (size_t number = 0; number < info.styles; ++number) {
        kpedge_style style;
        kpedge_pack_style(pack, number, 10, &style);
        found.content += style.name;
        found.add(style.delta.vector, style.width);
    }
    for (size_t number = 0; number < info.banks && found.status == KPEDGE_OK; ++number) {
        kpedge_bank bank;
        if ((found.status = kpedge_pack_bank(pack, number, &bank)) != KPEDGE_OK) break;
        found.add(bank.tokens, bank.token_count);
        std::string state(bank.state_size, '\0');
        if (!state.empty()) found.status = kpedge_pack_state(pack, number, state.data(), state.size());
        found.content += state;
    }
    return found;
}
