// Makes a long state out of a short one. It means nothing to the model, but attending to it costs what a real one
// costs, so a machine can be measured at a realistic depth without the wait for reading that many tokens.
#include "blob.h"

namespace kpedge {
namespace {

class Writer {
  public:
    explicit Writer(uint8_t* out) : out_(out) {}

    size_t size() const { return size_; }

    void copy(const uint8_t* from, size_t bytes) {
        if (out_) std::memcpy(out_ + size_, from, bytes);
        size_ += bytes;
    }

    void put(uint32_t value) { copy(reinterpret_cast<const uint8_t*>(&value), sizeof value); }

  private:
    uint8_t* out_;
    size_t size_ = 0;
};

// The header, then the data over and over. Which cell gets which numbers does not matter, so one way serves both
// layouts.
void repeat(const Tensor& tensor, const uint8_t* data, uint32_t cells, Writer& out) {
    out.copy(data + tensor.offset - kTensorHeaderBytes, kTensorHeaderBytes);
    for (size_t cell = 0; cell < cells; ++cell) {
        out.copy(data + tensor.offset + cell * tensor.cell_bytes % tensor.bytes, tensor.cell_bytes);
    }
}

}  // namespace

size_t stretch(const Blob& blob, const uint8_t* data, size_t size, uint32_t cells, uint8_t* destination) {
    Writer out(destination);
    out.copy(data, kBlobHeaderBytes);
    for (const AttentionCache& cache : blob.attention) {
        out.put(1);  // Streams.
        out.put(cells);
        for (uint32_t position = 0; position < cells; ++position) {
            out.put(position);
            out.copy(data + cache.labels_offset + 4, cache.label_bytes - 4);
        }
        out.copy(data + cache.header_offset, kCacheHeaderBytes);
        for (const Tensor& tensor : cache.keys) repeat(tensor, data, cells, out);
        for (const Tensor& tensor : cache.values) repeat(tensor, data, cells, out);
    }
    if (blob.recurrent) {
        out.put(1);  // Cells.
        out.put(cells - 1);
        out.copy(data + blob.recurrent->offset + 8, size - blob.recurrent->offset - 8);
    }
    return out.size();
}

}  // namespace kpedge
