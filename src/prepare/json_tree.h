/*
 * JSON text to a tree. A model file is mostly numbers, which Jansson reads at a tenth of this
 * speed: it allocates each, and parses it with strtod.
 */
#ifndef TW_PREPARE_JSON_TREE_H
#define TW_PREPARE_JSON_TREE_H

#include "base/memory.h"

typedef enum tw_json_kind {
    TW_JSON_ABSENT,
    TW_JSON_NULL,
    TW_JSON_FALSE,
    TW_JSON_TRUE,
    TW_JSON_NUMBER,
    TW_JSON_TEXT,
    TW_JSON_ARRAY,
    TW_JSON_OBJECT
} tw_json_kind;

typedef struct tw_json_node {
    tw_json_kind kind;
    uint32_t count; /* of bytes or of items */
    union {
        double number;                    /* finite */
        const char *text;                 /* terminated UTF-8 */
        const struct tw_json_node *items; /* an object's keys and values alternate */
    };
} tw_json_node;

/* The tree lives in `arena` and in `text`, which is overwritten. An error names the line. */
tw_status tw_json_parse(tw_buffer *text, tw_arena *arena, tw_json_node *root, tw_error *err);

#endif
