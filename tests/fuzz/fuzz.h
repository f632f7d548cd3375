/* What the libFuzzer targets share. A broken promise of the library aborts, as a crash would. */
#pragma once

#include "mbopt.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_abort(const char *condition, const char *file, int line);

/* The path of a file in memory that has these bytes, until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* They must be sound. Returns a hash of the non-zeros and their places, whatever the storage. */
uint64_t fuzz_check_rows(const mbopt_data *data);

/* Reads the file as training rows. If it has any, they must be sound, and must come out the same
 * when it is read again as validation rows. */
void fuzz_read(const char *path, mbopt_read_options options);

/* The same for a file that starts with `magic`, so that it reaches the reader of one format. */
void fuzz_read_after(const char *magic, size_t magic_size, const uint8_t *bytes, size_t size);
