/* The checks that libarchive leaves out. Each takes an open file, and returns false if that fails it or cannot be read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* libarchive takes anything after a gzip member or a bzip2 stream for the end of the file, also a damaged next one. */
bool only_zeros_follow(int file, uint64_t offset);

/* libarchive never compares a gzip member with its CRC. `end` is where the last member ends, and `crc` and `size` are
 * those of all that was unpacked. This may move the file's position. */
bool gzip_is_intact(int file, uint64_t end, uint32_t crc, uint64_t size);

/* libarchive gives an xz file all the memory that it asks for. Returns what the first block asks for, or 0. */
uint64_t xz_dictionary_size(const char *head, size_t size);

/* libarchive reads the last zip directory that it finds, be it that of a zip inside a cut one, and does not count the
 * entries. This checks that the directory is the whole file's. It sets *count to its entries, or to -1 for many. */
bool zip_end_is_intact(int file, uint64_t file_size, int *count);
