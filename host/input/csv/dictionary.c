#include "input/csv/dictionary.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 256 };

static uint32_t hash_of(int32_t group, const char *text, size_t length)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u;
    uint64_t hash = (group + 1) * golden_ratio, word;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * golden_ratio;
    }
    for (word = length; length > 0; length--)
        word = word << 8 | (uint8_t)*text++;
    hash = (hash ^ hash >> 32 ^ word) * golden_ratio;
    return (uint32_t)((hash ^ hash >> 32) * golden_ratio >> 32);
}

/* The slot that holds the text, or the empty one where it belongs. */
static int32_t *find_slot(const mbopt_dictionary *self, uint32_t hash, int32_t group,
                          const char *text, size_t length)
{
    for (uint32_t place = hash;; place++) {
        int32_t *slot = &self->slots[place & (self->slot_count - 1)];
        if (!*slot)
            return slot;
        const mbopt_dictionary_entry *entry = mbopt_dictionary_at(self, *slot - 1);
        if (entry->hash == hash && entry->group == group && (size_t)entry->length == length &&
            memcmp(mbopt_dictionary_text(self, *slot - 1), text, length) == 0)
            return slot;
    }
}

int32_t mbopt_dictionary_find(const mbopt_dictionary *self, int32_t group, const char *text,
                              size_t length)
{
    if (self->count == 0)
        return -1;
    return *find_slot(self, hash_of(group, text, length), group, text, length) - 1;
}

static void index_entry(mbopt_dictionary *self, int32_t id)
{
    const mbopt_dictionary_entry *entry = mbopt_dictionary_at(self, id);
    *find_slot(self, entry->hash, entry->group, mbopt_dictionary_text(self, id), entry->length) =
        id + 1;
}

static bool double_slots(mbopt_dictionary *self)
{
    const uint32_t count = self->slot_count ? 2 * self->slot_count : FIRST_SLOT_COUNT;
    int32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    for (int32_t id = 0; id < self->count; id++)
        index_entry(self, id);
    return true;
}

bool mbopt_dictionary_add(mbopt_dictionary *self, int32_t group, const char *text, size_t length)
{
    if ((2 * (uint32_t)self->count >= self->slot_count && !double_slots(self)) ||
        !mbopt_block_reserve(&self->entries, (self->count + 1) * sizeof(mbopt_dictionary_entry)) ||
        !mbopt_block_reserve(&self->text, self->text_bytes + length + 1))
        return false;
    ((mbopt_dictionary_entry *)self->entries.start)[self->count] = (mbopt_dictionary_entry){
        self->text_bytes, (int32_t)length, group, hash_of(group, text, length)};
    memcpy((char *)self->text.start + self->text_bytes, text, length); /* new room is zero */
    self->text_bytes += length + 1;
    index_entry(self, self->count++);
    return true;
}

void mbopt_dictionary_free(mbopt_dictionary *self)
{
    mbopt_block_free(&self->entries);
    mbopt_block_free(&self->text);
    free(self->slots);
    *self = (mbopt_dictionary){0};
}
