/* Whole files as bytes. Each ends or fails the test on an error. */
#pragma once

#include <stdio.h>

FILE *create_file(const char *path);

/* Returns `path`. */
const char *write_bytes(const char *path, const void *bytes, size_t size);

/* Returns the file's size, which must be below `capacity`. */
size_t load_bytes(const char *path, void *bytes, size_t capacity);
