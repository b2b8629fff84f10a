/* Opens knowledge packs, and checks and edits the sequence state that llama.cpp saves with llama_state_seq_get_data
 * (state version 4).
 *
 * The library does not link llama.cpp. Any thread may call it, and threads may share an open pack. A blob or a pack may
 * be untrusted and need not be aligned. Paths and texts are UTF-8. */
#ifndef KPEDGE_H
#define KPEDGE_H

#include <stddef.h>
#include <stdint.h>

#if defined(KPEDGE_EXPORTS) && defined(_WIN32)
#define KPEDGE_API __declspec(dllexport)
#elif defined(KPEDGE_EXPORTS)
#define KPEDGE_API __attribute__((visibility("default")))
#else
#define KPEDGE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t kpedge_status;
enum {
    KPEDGE_OK = 0,
    KPEDGE_BAD_ARGUMENT = 1,
    KPEDGE_OUT_OF_MEMORY = 2,
    KPEDGE_NOT_A_STATE = 3,
    KPEDGE_TRUNCATED = 4,
    KPEDGE_EMPTY = 5,
    KPEDGE_BAD_SEQUENCE = 6,
    KPEDGE_BAD_POSITIONS = 7,
    KPEDGE_BAD_TENSOR = 8,
    KPEDGE_NOT_FINITE = 9,
    KPEDGE_UNSUPPORTED = 10,
    KPEDGE_NO_VALUES = 11,
    KPEDGE_UNREADABLE = 12,
    KPEDGE_NOT_A_PACK = 13,
    KPEDGE_DAMAGED = 14,
    KPEDGE_NEWER_FORMAT = 15,
    KPEDGE_TEXT_ONLY = 16,
    KPEDGE_OTHER_MODEL = 17,
    KPEDGE_OTHER_ENGINE = 18
};

typedef int32_t kpedge_layout;
enum {
    KPEDGE_LAYOUT_NONE = 0,      /* The state has no values, so it fits either kind of context. */
    KPEDGE_LAYOUT_ROWS = 1,      /* One row of values per cell: flash attention on. */
    KPEDGE_LAYOUT_TRANSPOSED = 2 /* One row of cells per value: flash attention off. */
};

typedef struct kpedge_state_info {
    uint32_t cells;         /* In the largest attention cache; 0 for a purely recurrent model. */
    uint32_t next_position; /* Where the next token must be decoded. */
    uint32_t shortest_cut;  /* The shortest prefix that the state may be cut back to. */
    uint32_t layers;        /* Attention layers, over all caches. */
    kpedge_layout layout;
    uint32_t reserved[11];
} kpedge_state_info;

/* Checks the structure of a blob: its sizes, types, sequence ids and positions. Reads no key or value. */
KPEDGE_API kpedge_status kpedge_state_inspect(const void* blob, size_t size, kpedge_state_info* info);

/* Checks the structure, and that no number in the blob is a NaN or infinite. */
KPEDGE_API kpedge_status kpedge_state_check_finite(const void* blob, size_t size);

/* Rewrites the values in place, in the given layout; the size does not change. Quantized values have only
 * KPEDGE_LAYOUT_ROWS. After a failure the blob is as it was. */
KPEDGE_API kpedge_status kpedge_state_convert(void* blob, size_t size, kpedge_layout layout);

/* Steering: a style is a delta that is added to the values. Keys are rotated by position, and are never touched.
 *
 * These three take values in F16 (either layout), Q8_0 and Q4_0, and give KPEDGE_NO_VALUES for the state of a purely
 * recurrent model or of one with latent attention. A vector holds the layers one after another, in the order of
 * kpedge_state_value_layers, so its `width` is the sum of theirs. It is the same for every type and layout: the
 * Hadamard rotation of a quantized cache is done and undone here. A compacted state's first cell counts as position 0.
 */

/* From `begin` up to, but without, `end`. The end may lie past the last one. */
typedef struct kpedge_range {
    uint32_t begin;
    uint32_t end;
} kpedge_range;

typedef struct kpedge_value_layer {
    uint32_t width;
    uint32_t cache; /* A sliding-window model lists its full layers (0) before the others (1), each from the input. */
} kpedge_value_layer;

typedef struct kpedge_delta {
    const float* vector;
    float weight;
    kpedge_range layers;
} kpedge_delta;

/* Sets *count to the number of layers that have values, and describes as many as `capacity` has room for. */
KPEDGE_API kpedge_status kpedge_state_value_layers(const void* blob, size_t size, kpedge_value_layer* layers,
                                                   size_t capacity, size_t* count);

/* Writes the mean of the values at those positions. Every layer must hold at least one of them. */
KPEDGE_API kpedge_status kpedge_state_pool(const void* blob, size_t size, kpedge_range positions, float* vector,
                                           size_t width);

/* Adds the weighted sum of the deltas, each in its own layers, to the values at those positions, in place. A layer
 * whose sum is zero is not written to. Values saturate at F16's limit. After a failure the blob is as it was. */
KPEDGE_API kpedge_status kpedge_state_steer(void* blob, size_t size, kpedge_range positions, const kpedge_delta* deltas,
                                            size_t count, size_t width);

/* Packs: the .kpack files of `kpedge export`. What a pack hands out by pointer lasts until it is closed. */

typedef struct kpedge_pack kpedge_pack;

/* A prompt is a bank's tokens; then before_question, the question and after_question, tokenized as one text with
 * neither add_special nor parse_special; then `closing`. */
typedef struct kpedge_pack_info {
    const char* before_question;
    const char* after_question;
    const int32_t* closing;
    size_t closing_count;
    size_t banks;
    size_t styles;
    size_t reserved[8];
} kpedge_pack_info;

/* A passage, to be shown as the source, and the bank that holds it. */
typedef struct kpedge_match {
    const char* path;
    const char* location; /* Such as "p. 12". */
    const char* text;
    uint32_t page; /* 0 where the format has none. */
    uint32_t bank;
    float score;
    uint32_t reserved[5];
} kpedge_match;

typedef struct kpedge_bank {
    const int32_t* tokens;
    size_t token_count;
    size_t state_size; /* 0 if the file has no state for it: read its tokens instead. */
    size_t reserved[5];
} kpedge_bank;

/* The arguments for kpedge_state_steer on a bank's state. */
typedef struct kpedge_style {
    const char* name;
    kpedge_delta delta;
    size_t width;
    kpedge_range positions;
    size_t reserved[4];
} kpedge_style;

/* Reads and checks all but the states. The file stays open. After a failure *pack is null. */
KPEDGE_API kpedge_status kpedge_pack_open(const char* path, kpedge_pack** pack);

/* The same for bytes that outlast the pack, such as an app's mapped asset. */
KPEDGE_API kpedge_status kpedge_pack_open_memory(const void* data, size_t size, kpedge_pack** pack);

/* Takes null too. */
KPEDGE_API void kpedge_pack_close(kpedge_pack* pack);

#define KPEDGE_FINGERPRINT_SIZE 33

/* Hashes a whole GGUF file, or all files of a split model by the name of the first, to a string. */
KPEDGE_API kpedge_status kpedge_model_fingerprint(const char* path, char fingerprint[KPEDGE_FINGERPRINT_SIZE]);

/* Whether the pack is for that model, and for your LLAMA_STATE_SEQ_VERSION. Never skip this: llama.cpp takes the state
 * of other weights without a word. After KPEDGE_OTHER_ENGINE all but the states can still be used. */
KPEDGE_API kpedge_status kpedge_pack_check(const kpedge_pack* pack, const char* fingerprint, uint32_t state_version);

KPEDGE_API kpedge_status kpedge_pack_inspect(const kpedge_pack* pack, kpedge_pack_info* info);

/* Writes the passages that match a question's tokens best, the best first, and sets *count to how many it wrote. That
 * is 0 if none shares a word with the question. */
KPEDGE_API kpedge_status kpedge_pack_route(const kpedge_pack* pack, const int32_t* tokens, size_t token_count,
                                           kpedge_match* matches, size_t capacity, size_t* count);

KPEDGE_API kpedge_status kpedge_pack_bank(const kpedge_pack* pack, size_t bank, kpedge_bank* info);

/* Writes a bank's state, for llama_state_seq_set_data; `size` is its state_size. Checks its checksum, its structure and
 * its numbers. A quantized one is expanded to F16. After a failure the blob must not be used. */
KPEDGE_API kpedge_status kpedge_pack_state(const kpedge_pack* pack, size_t bank, void* blob, size_t size);

/* A style by its number. A strength from -1 to 1 is safe, and one beyond 10 is refused. */
KPEDGE_API kpedge_status kpedge_pack_style(const kpedge_pack* pack, size_t style, double strength, kpedge_style* info);

/* A static English phrase for a status, such as "it ends too early". */
KPEDGE_API const char* kpedge_status_message(kpedge_status status);

#ifdef __cplusplus
}
#endif

#endif
