/* Checks and edits the sequence state that llama.cpp saves with llama_state_seq_get_data (state version 4).
 *
 * The library does not link llama.cpp and keeps no state of its own, so any thread may call it. A blob may be
 * untrusted and need not be aligned. */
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
    KPEDGE_UNSUPPORTED = 10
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

/* A static English phrase for a status, such as "it ends too early". */
KPEDGE_API const char* kpedge_status_message(kpedge_status status);

#ifdef __cplusplus
}
#endif

#endif
