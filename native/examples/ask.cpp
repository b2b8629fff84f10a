// Answers a question from an exported pack, with llama.cpp and without Python. docs/c.md says how to build it.
//
//     ask MODEL.gguf PACK.kpack QUESTION [STYLE [STRENGTH]]
#include <kpedge.h>
#include <llama.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Tokens = std::vector<llama_token>;
using Blob = std::vector<uint8_t>;
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Rounding depends on where batches are cut. kpedge cuts them here on a CPU, and every 512 tokens on a GPU.
constexpr size_t kBatch = 128;
constexpr size_t kLongestAnswer = 1024;

void require(bool condition, const std::string& message) {
    if (!condition) throw std::runtime_error(message);
}

void check(kpedge_status status, const std::string& subject) {
    require(status == KPEDGE_OK, "cannot use " + subject + ": " + kpedge_status_message(status));
}

// The user's words stay text: the name of a control token among them does not become that token.
Tokens tokenize(const llama_vocab* vocab, const std::string& text) {
    Tokens tokens(text.size() + 8);
    const int count = llama_tokenize(vocab, text.data(), int(text.size()), tokens.data(), int(tokens.size()),
                                     /*add_special=*/false, /*parse_special=*/false);
    require(count >= 0, "cannot tokenize the question");
    tokens.resize(size_t(count));
    return tokens;
}

void read(llama_context* context, Tokens tokens) {
    for (size_t done = 0; done < tokens.size(); done += kBatch) {
        const auto batch = llama_batch_get_one(tokens.data() + done, int(std::min(kBatch, tokens.size() - done)));
        require(llama_decode(context, batch) == 0, "llama.cpp failed to run the model");
    }
}

kpedge_style find_style(const kpedge_pack* pack, const std::string& name, double strength) {
    kpedge_pack_info info;
    check(kpedge_pack_inspect(pack, &info), "the pack");
    for (size_t number = 0; number < info.styles; ++number) {
        kpedge_style style;
        check(kpedge_pack_style(pack, number, strength, &style), "that strength");
        if (name == style.name) return style;
    }
    throw std::runtime_error("the pack has no such style. Export it with --style " + name);
}

// For a bank that was exported without its state.
Blob make_state(llama_context* context, const kpedge_bank& bank) {
    read(context, {bank.tokens, bank.tokens + bank.token_count});
    Blob state(llama_state_seq_get_size(context, 0));
    llama_state_seq_get_data(context, state.data(), state.size(), 0);
    llama_memory_clear(llama_get_memory(context), false);
    return state;
}

Owned<llama_context> make_context(llama_model* model, size_t tokens, bool flash_attention) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = uint32_t(tokens);
    params.n_batch = params.n_ubatch = kBatch;
    params.n_threads = params.n_threads_batch = 2;
    params.flash_attn_type = flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    Owned<llama_context> context(llama_init_from_model(model, params), llama_free);
    require(context != nullptr, "llama.cpp cannot make a context");
    return context;
}

void write_answer(llama_context* context, const llama_vocab* vocab) {
    const Owned<llama_sampler> sampler(llama_sampler_init_greedy(), llama_sampler_free);
    for (size_t count = 0; count < kLongestAnswer; ++count) {
        const llama_token token = llama_sampler_sample(sampler.get(), context, -1);
        if (llama_vocab_is_eog(vocab, token)) break;
        char piece[256];
        const int length = llama_token_to_piece(vocab, token, piece, sizeof piece, /*lstrip=*/count == 0, false);
        std::fwrite(piece, 1, size_t(std::max(length, 0)), stdout);
        std::fflush(stdout);
        read(context, {token});
    }
    std::puts("");
}

void answer(const std::vector<std::string>& arguments) {
    const std::string &model_path = arguments[1], &pack_path = arguments[2], &question = arguments[3];
    kpedge_pack* opened = nullptr;
    check(kpedge_pack_open(pack_path.c_str(), &opened), pack_path);
    const Owned<kpedge_pack> pack(opened, kpedge_pack_close);

    // This reads the whole model, so an app would keep the fingerprint.
    char fingerprint[KPEDGE_FINGERPRINT_SIZE];
    check(kpedge_model_fingerprint(model_path.c_str(), fingerprint), model_path);
    check(kpedge_pack_check(pack.get(), fingerprint, LLAMA_STATE_SEQ_VERSION), pack_path);
    const Owned<llama_model> model(llama_model_load_from_file(model_path.c_str(), llama_model_default_params()),
                                   llama_model_free);
    require(model != nullptr, "llama.cpp cannot load " + model_path);
    const llama_vocab* vocab = llama_model_get_vocab(model.get());

    kpedge_pack_info info;
    check(kpedge_pack_inspect(pack.get(), &info), pack_path);
    Tokens asked = tokenize(vocab, info.before_question + question + info.after_question);
    kpedge_match best{};
    size_t matches = 0;
    check(kpedge_pack_route(pack.get(), asked.data(), asked.size(), &best, 1, &matches), pack_path);
    require(matches > 0 || info.banks == 1, "no passage matches the question. Try other words");
    asked.insert(asked.end(), info.closing, info.closing + info.closing_count);

    kpedge_bank bank;
    check(kpedge_pack_bank(pack.get(), best.bank, &bank), pack_path);
    Blob state(bank.state_size);
    kpedge_state_info saved{};
    if (!state.empty()) {
        check(kpedge_pack_state(pack.get(), best.bank, state.data(), state.size()), "the state");
        check(kpedge_state_inspect(state.data(), state.size(), &saved), "the state");
    }
    // The context follows the state here. kpedge_state_convert would make the state follow the context.
    const size_t tokens = bank.token_count + asked.size() + kLongestAnswer;
    const auto context = make_context(model.get(), tokens, saved.layout == KPEDGE_LAYOUT_ROWS);
    if (state.empty()) state = make_state(context.get(), bank);

    if (arguments.size() > 4) {
        const auto style = find_style(pack.get(), arguments[4], arguments.size() > 5 ? std::stod(arguments[5]) : 1);
        check(kpedge_state_steer(state.data(), state.size(), style.positions, &style.delta, 1, style.width),
              "the style");
    }
    // Only the state's own size means success.
    const size_t restored = llama_state_seq_set_data(context.get(), state.data(), state.size(), 0);
    require(restored == state.size(), "llama.cpp refused the state");

    read(context.get(), asked);
    write_answer(context.get(), vocab);
    if (matches > 0) std::fprintf(stderr, "%s, %s\n", best.path, best.location);
}

}  // namespace

int main(int count, char** values) {
    if (count < 4 || count > 6) {
        std::fputs("Usage: ask MODEL.gguf PACK.kpack QUESTION [STYLE [STRENGTH]]\n", stderr);
        return 2;
    }
    const auto only_errors = [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
    };
    llama_log_set(only_errors, nullptr);
    llama_backend_init();
    try {
        answer({values, values + count});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "Error: %s.\n", error.what());
        return 1;
    }
}
