// A model is known by all its bytes: llama.cpp would take the state of any other weights of the same shape.
#include <algorithm>

#include "pack.h"

namespace kpedge {
namespace {

// A split model is named by its first file, NAME-00001-of-00003.gguf.
std::vector<std::string> files_of(const std::string& path) {
    const std::string first = "-00001-of-", ending = ".gguf";
    const size_t digits = 5, at = path.rfind(first), total_at = at + first.size();
    if (at == std::string::npos || path.find_first_not_of("0123456789", total_at) != total_at + digits ||
        path.substr(total_at + digits) != ending) {
        return {path};
    }
    std::vector<std::string> files{path};
    for (int part = 2; part <= std::stoi(path.substr(total_at, digits)); ++part) {
        const std::string number = std::to_string(part);
        files.push_back(std::string(path).replace(at + 1 + digits - number.size(), number.size(), number));
    }
    return files;
}

}  // namespace

std::string fingerprint(const std::string& model_path) {
    Hasher hasher;
    std::vector<uint8_t> chunk(1 << 18);
    for (const std::string& path : files_of(model_path)) {
        const Input input(path);
        for (uint64_t done = 0; done < input.size(); done += chunk.size()) {
            const auto count = static_cast<size_t>(std::min<uint64_t>(chunk.size(), input.size() - done));
            input.read(done, chunk.data(), count);
            hasher.add(chunk.data(), count);
        }
    }
    std::string hexadecimal;
    for (const uint8_t byte : hasher.finish()) {
        for (const int half : {byte >> 4, byte & 15}) hexadecimal += "0123456789abcdef"[half];
    }
    return hexadecimal;
}

}  // namespace kpedge
