#include "pack.h"

#include <algorithm>
#include <cmath>

#include "packed.h"

namespace kpedge {
namespace {

// Far beyond any fitted style, and within a float.
constexpr double kLargestNumber = 1e30;

std::string numbered(const char* name, size_t number) { return name + ("." + std::to_string(number)); }

// llama.cpp throws on a token that its vocabulary lacks.
void require_tokens(const std::vector<int32_t>& tokens, uint32_t vocabulary) {
    for (const int32_t token : tokens) require(token >= 0 && static_cast<uint32_t>(token) < vocabulary, KPEDGE_DAMAGED);
}

Style read_style(const Container& file, const StyleRow& row, size_t number) {
    const auto numbers = file.rows<double>(numbered("style", number));
    require(numbers.size() > 2 && row.layers.begin < row.layers.end, KPEDGE_DAMAGED);
    for (const double each : numbers) require(std::abs(each) < kLargestNumber, KPEDGE_DAMAGED);
    Style style{row, numbers[0], numbers[1], {}};
    for (size_t i = 2; i < numbers.size(); ++i) style.vector.push_back(static_cast<float>(numbers[i]));
    return style;
}

size_t expanded_size_of(const Container& file, const std::string& name) {
    uint8_t header[kPackedHeaderBytes];
    if (file.bytes(name) < sizeof header) return 0;
    file.peek(name, header, sizeof header);
    return expanded_size(header, file.bytes(name));
}

}  // namespace

Pack::Pack(std::unique_ptr<Input> input) : file(std::move(input)) {
    require(file.bytes("passages") > 0, KPEDGE_TEXT_ONLY);
    const uint32_t vocabulary = file.number("kpedge.vocabulary");
    strings = file.rows<char>("strings");
    require(!strings.empty() && strings.back() == '\0', KPEDGE_DAMAGED);

    closing = file.rows<int32_t>("question");
    require(closing.size() >= 2, KPEDGE_DAMAGED);
    before_question = text(static_cast<uint32_t>(closing[0]));
    after_question = text(static_cast<uint32_t>(closing[1]));
    closing.erase(closing.begin(), closing.begin() + 2);
    require_tokens(closing, vocabulary);

    passages = file.rows<Passage>("passages");
    for (const Passage& passage : passages) {
        text(std::max({passage.path, passage.location, passage.text}));
        mean_length += passage.length / static_cast<double>(passages.size());
        if (passage.bank == banks.size()) {
            banks.push_back(file.rows<int32_t>(numbered("tokens", passage.bank)));
            require(!banks.back().empty() && banks.back().size() <= INT32_MAX, KPEDGE_DAMAGED);
            require_tokens(banks.back(), vocabulary);
        }
        require(passage.bank < banks.size(), KPEDGE_DAMAGED);
    }

    terms = file.rows<Term>("terms");
    keywords = file.rows<Keyword>("keywords");
    for (size_t i = 1; i < terms.size(); ++i) require(terms[i - 1].token < terms[i].token, KPEDGE_DAMAGED);
    for (size_t i = 0; i < keywords.size(); ++i) {
        const Keyword& each = keywords[i];
        require(each.passage < passages.size(), KPEDGE_DAMAGED);
        require(each.count > 0 && each.count <= passages[each.passage].length, KPEDGE_DAMAGED);
        require(i == 0 || std::pair(keywords[i - 1].term, keywords[i - 1].passage) < std::pair(each.term, each.passage),
                KPEDGE_DAMAGED);
    }

    for (const StyleRow& row : file.rows<StyleRow>("styles")) {
        text(row.name);
        styles.push_back(read_style(file, row, styles.size()));
    }
}

const char* Pack::text(uint32_t offset) const {
    require(offset < strings.size(), KPEDGE_DAMAGED);
    return strings.data() + offset;
}

size_t Pack::state_size(size_t bank) const {
    const size_t expanded = expanded_size_of(file, numbered("state", bank));
    return expanded ? expanded : file.bytes(numbered("state", bank));
}

void Pack::read_state(size_t bank, uint8_t* out, size_t size) const {
    const std::string name = numbered("state", bank);
    if (expanded_size_of(file, name)) {
        const auto stored = file.rows<uint8_t>(name);
        require(expanded_size(stored.data(), stored.size()) == size, KPEDGE_DAMAGED);
        expand(stored.data(), stored.size(), out);
    } else {
        require(file.bytes(name) == size, KPEDGE_DAMAGED);
        file.read(name, out);
    }
    const Blob blob = parse(out, size);
    require(blob.next_position == banks[bank].size(), KPEDGE_BAD_POSITIONS);
    check_finite(blob, out);
}

}  // namespace kpedge
