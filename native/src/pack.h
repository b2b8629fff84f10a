// An open .kpack. Every number in its tables has been checked, so that it can be used as an index.
#pragma once

#include "container.h"

namespace kpedge {

// The rows of the file's tables. A text is an offset in `strings`.
struct Passage {
    uint32_t bank, length, page, path, location, text;
};
struct Term {
    int32_t token;
    uint32_t term;
};
struct Keyword {
    uint32_t term, passage, count;
};
struct StyleRow {
    uint32_t name;
    kpedge_range layers;
    uint32_t first_cell;
};

struct Style {
    StyleRow row;
    double alpha, negative_alpha;
    std::vector<float> vector;
};

struct Pack {
    explicit Pack(std::unique_ptr<Input> input);

    const char* text(uint32_t offset) const;
    size_t state_size(size_t bank) const;
    void read_state(size_t bank, uint8_t* out, size_t size) const;
    // The best passages first.
    std::vector<kpedge_match> route(const int32_t* tokens, size_t count, size_t most) const;

    Container file;
    std::vector<char> strings;
    std::vector<Passage> passages;
    std::vector<Term> terms;
    std::vector<Keyword> keywords;
    std::vector<std::vector<int32_t>> banks;
    std::vector<Style> styles;
    const char* before_question;
    const char* after_question;
    std::vector<int32_t> closing;
    double mean_length = 0;
};

std::string fingerprint(const std::string& model_path);

}  // namespace kpedge
