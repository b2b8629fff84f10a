// BM25 over token ids. The file maps the tokens that differ only in case, spacing or ending to one term.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "pack.h"

namespace kpedge {
namespace {

constexpr double kSaturation = 1.2, kLengthShare = 0.75;

std::set<uint32_t> terms_of(const std::vector<Term>& terms, const int32_t* tokens, size_t count) {
    std::set<uint32_t> found;
    for (size_t i = 0; i < count; ++i) {
        const auto at =
            std::partition_point(terms.begin(), terms.end(), [&](const Term& each) { return each.token < tokens[i]; });
        if (at != terms.end() && at->token == tokens[i]) found.insert(at->term);
    }
    return found;
}

}  // namespace

std::vector<kpedge_match> Pack::route(const int32_t* tokens, size_t count, size_t most) const {
    std::vector<double> scores(passages.size());
    const auto by_term = [](const Keyword& one, const Keyword& other) { return one.term < other.term; };
    for (const uint32_t term : terms_of(terms, tokens, count)) {
        const auto [first, last] = std::equal_range(keywords.begin(), keywords.end(), Keyword{term, 0, 0}, by_term);
        const double rarity =
            std::log((static_cast<double>(passages.size()) + 1) / (static_cast<double>(last - first) + 0.5));
        for (auto each = first; each != last; ++each) {
            const double length = passages[each->passage].length / mean_length;
            const double damping = kSaturation * (1 - kLengthShare + kLengthShare * length);
            scores[each->passage] += rarity * each->count * (kSaturation + 1) / (each->count + damping);
        }
    }

    std::vector<size_t> order(passages.size());
    std::iota(order.begin(), order.end(), size_t{0});
    const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(most, order.size()));
    std::partial_sort(order.begin(), end, order.end(),
                      [&](size_t a, size_t b) { return std::pair(-scores[a], a) < std::pair(-scores[b], b); });
    std::vector<kpedge_match> matches;
    for (auto at = order.begin(); at != end && scores[*at] > 0; ++at) {
        const Passage& passage = passages[*at];
        matches.push_back({text(passage.path),
                           text(passage.location),
                           text(passage.text),
                           passage.page,
                           passage.bank,
                           static_cast<float>(scores[*at]),
                           {}});
    }
    return matches;
}

}  // namespace kpedge
