// How far two states of the same tokens lie apart: rounding differs between back ends, so bytes cannot be compared.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "blob.h"
#include "half.h"

namespace kpedge {
namespace {

bool is_float(const NumberType& type) { return type.id == kF32 || type.id == kF16; }

double number(const NumberType& type, const uint8_t* at) {
    return type.block_bytes == 4 ? load<float>(at) : widen(load<uint16_t>(at));
}

// Adds each cell's squared difference, as a share of its squared length.
void add_errors(const Tensor& tensor, const Tensor& other, bool transposed, const uint8_t* one, const uint8_t* two,
                std::vector<double>& errors) {
    if (!is_float(tensor.type) || tensor.type.id != other.type.id || tensor.offset != other.offset ||
        tensor.bytes != other.bytes) {
        throw Failure{KPEDGE_UNSUPPORTED};
    }
    const size_t cells = errors.size(), width = tensor.bytes / tensor.type.block_bytes / cells;
    std::vector<double> difference(cells), length(cells);
    for (size_t i = 0; i < cells * width; ++i) {
        const size_t at = tensor.offset + i * tensor.type.block_bytes, cell = transposed ? i % cells : i / width;
        const double a = number(tensor.type, one + at), b = number(tensor.type, two + at);
        difference[cell] += (a - b) * (a - b);
        length[cell] += b * b;
    }
    // A cell near zero would make the least error of quantizing a large share.
    const double least = 1e-3 * std::accumulate(length.begin(), length.end(), 1e-9) / static_cast<double>(cells);
    for (size_t cell = 0; cell < cells; ++cell) errors[cell] += difference[cell] / std::max(length[cell], least);
}

struct Comparison {
    const uint8_t* one;
    const uint8_t* two;
    Distance distance{0, 0};

    void add(const std::vector<Tensor>& tensors, const std::vector<Tensor>& others, size_t cells, bool transposed) {
        if (tensors.size() != others.size()) throw Failure{KPEDGE_UNSUPPORTED};
        if (tensors.empty() || cells == 0) return;
        std::vector<double> errors(cells);
        for (size_t i = 0; i < tensors.size(); ++i) add_errors(tensors[i], others[i], transposed, one, two, errors);
        double sum = 0;
        for (const double error : errors) {
            const double share = std::sqrt(error / static_cast<double>(tensors.size()));
            distance.worst = std::max(distance.worst, share);
            sum += share;
        }
        distance.mean = std::max(distance.mean, sum / static_cast<double>(cells));
    }
};

}  // namespace

Distance compare(const Blob& blob, const uint8_t* data, const Blob& other, const uint8_t* other_data) {
    if (blob.attention.size() != other.attention.size() || blob.recurrent.has_value() != other.recurrent.has_value()) {
        throw Failure{KPEDGE_UNSUPPORTED};
    }
    Comparison comparison{data, other_data};
    for (size_t i = 0; i < blob.attention.size(); ++i) {
        const AttentionCache &a = blob.attention[i], &b = other.attention[i];
        if (a.cells != b.cells || a.transposed != b.transposed || a.first_position != b.first_position) {
            throw Failure{KPEDGE_UNSUPPORTED};
        }
        comparison.add(a.keys, b.keys, a.cells, false);
        comparison.add(a.values, b.values, a.cells, a.transposed);
    }
    if (blob.recurrent) comparison.add(blob.recurrent->rows, other.recurrent->rows, 1, false);
    return comparison.distance;
}

}  // namespace kpedge
