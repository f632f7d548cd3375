/* Numbers pieces of text from 0, in the order in which they are added. */
#pragma once

#include <stdint.h>

#include "data/block.h"

typedef struct {
    size_t offset; /* in `text` */
    int32_t length;
    int32_t group; /* the same text in two groups is two entries */
    uint32_t hash;
} mbopt_dictionary_entry;

/* Start from {0}. */
typedef struct {
    mbopt_block entries, text;
    int32_t count;
    size_t text_bytes;
    int32_t *slots; /* a hash table of id + 1, at most half full */
    uint32_t slot_count;
} mbopt_dictionary;

/* The id, or -1. */
int32_t mbopt_dictionary_find(const mbopt_dictionary *self, int32_t group, const char *text,
                              size_t length);

/* Gives it the next id, even if it has one. Returns false if there is no memory. */
bool mbopt_dictionary_add(mbopt_dictionary *self, int32_t group, const char *text, size_t length);

void mbopt_dictionary_free(mbopt_dictionary *self);

static inline const mbopt_dictionary_entry *mbopt_dictionary_at(const mbopt_dictionary *self,
                                                                int32_t id)
{
    return (const mbopt_dictionary_entry *)self->entries.start + id;
}

/* It ends in a NUL, and lasts until the next addition. */
static inline const char *mbopt_dictionary_text(const mbopt_dictionary *self, int32_t id)
{
    return (const char *)self->text.start + mbopt_dictionary_at(self, id)->offset;
}
