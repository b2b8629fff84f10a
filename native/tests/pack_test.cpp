// Reads tests/fixtures/harbour-1.kpack, which has two banks and a style for a tiny model whose tokens are bytes.
#include <fstream>
#include <iterator>
#include <string>

#include "check.h"
#include "packs.h"

namespace {

std::string best_path(const kpedge_pack* pack, const std::string& question) {
    const std::vector<int32_t> tokens(question.begin(), question.end());
    kpedge_match match{};
    size_t count = 9;
    CHECK(kpedge_pack_route(pack, tokens.data(), tokens.size(), &match, 1, &count) == KPEDGE_OK);
    return count ? match.path : "";
}

void test_a_pack_opens_whole(const char* path) {
    kpedge_pack* pack = nullptr;
    CHECK(kpedge_pack_open(path, &pack) == KPEDGE_OK);
    if (!pack) return;
    kpedge_pack_info info;
    CHECK(kpedge_pack_inspect(pack, &info) == KPEDGE_OK && info.banks == 2 && info.styles == 1);
    CHECK(best_path(pack, "1987") == "lamp.md" && best_path(pack, "QZ") == "quiz.txt" && best_path(pack, "?").empty());
    CHECK(kpedge_pack_check(pack, "another", 4) == KPEDGE_OTHER_MODEL);

    kpedge_bank bank;
    kpedge_style style, opposite;
    CHECK(kpedge_pack_bank(pack, 2, &bank) == KPEDGE_BAD_ARGUMENT);
    CHECK(kpedge_pack_bank(pack, 1, &bank) == KPEDGE_OK && bank.token_count > 0 && bank.state_size == 0);
    CHECK(kpedge_pack_bank(pack, 0, &bank) == KPEDGE_OK);
    std::vector<uint8_t> state(bank.state_size);
    CHECK(kpedge_pack_state(pack, 0, state.data(), state.size() - 1) == KPEDGE_BAD_ARGUMENT);
    CHECK(kpedge_pack_state(pack, 0, state.data(), state.size()) == KPEDGE_OK);
    CHECK(kpedge_pack_style(pack, 0, 11, &style) == KPEDGE_BAD_ARGUMENT);
    CHECK(kpedge_pack_style(pack, 0, 1, &style) == KPEDGE_OK && style.name == std::string("loud"));
    CHECK(kpedge_pack_style(pack, 0, -1, &opposite) == KPEDGE_OK && opposite.delta.weight * style.delta.weight < 0);
    const auto before = state;
    CHECK(kpedge_state_steer(state.data(), state.size(), style.positions, &style.delta, 1, style.width) == KPEDGE_OK);
    CHECK(state != before);
    kpedge_pack_close(pack);
}

void test_damage_is_refused_or_changes_nothing(const char* path) {
    std::ifstream file(path, std::ios::binary);
    std::string whole{std::istreambuf_iterator<char>(file), {}};
    const Reading sound = read_all(whole.data(), whole.size());
    CHECK(sound.status == KPEDGE_OK);
    for (size_t at = 0; at < whole.size(); at += 1 + at / 512) {
        CHECK(read_all(whole.data(), at).status != KPEDGE_OK);
        whole[at] ^= 0x10;
        const Reading found = read_all(whole.data(), whole.size());
        // A part whose name is damaged is one that the pack lacks.
        CHECK(found.status != KPEDGE_OK || found.content == sound.content || at < whole.find("{\"name\""));
        whole[at] ^= 0x10;
    }
    whole[whole.find("kpedge.version") + 18] = 99;
    CHECK(read_all(whole.data(), whole.size()).status == KPEDGE_NEWER_FORMAT);
    CHECK(read_all("plain text", 10).status == KPEDGE_NOT_A_PACK);
    kpedge_pack* pack = nullptr;
    CHECK(kpedge_pack_open("no such file", &pack) == KPEDGE_UNREADABLE && !pack);
    CHECK(kpedge_pack_open(".", &pack) == KPEDGE_UNREADABLE && !pack);
}

}  // namespace

int main(int count, char** values) {
    if (count != 2) return 2;
    test_a_pack_opens_whole(values[1]);
    test_damage_is_refused_or_changes_nothing(values[1]);
    return failures != 0;
}
