/* A hash table from 64-bit keys, which must not be 0, to 64-bit values. A key that was never set has the value 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key, value;
} HashEntry;

typedef struct {
    HashEntry *entries;
    size_t count;
    unsigned bits; /* there are 2^bits entries */
} HashTable;

HashTable hash_table_create(size_t expected_count); /* it grows when needed */
void hash_table_destroy(HashTable *table);

/* Returns a pointer to the key's value, and adds the key if it is new. The pointer is valid until the next call. */
uint64_t *hash_table_at(HashTable *table, uint64_t key);

/* Returns the key's entry, or the empty entry where it would go. Fibonacci hashing, then linear probing. */
static inline HashEntry *hash_table_probe(const HashTable *table, uint64_t key)
{
    size_t at = key * 0x9e3779b97f4a7c15u >> (64 - table->bits);
    for (;; at = (at + 1) & (((size_t)1 << table->bits) - 1)) {
        uint64_t found = table->entries[at].key, difference = found ^ key;
        /* Tests `found == 0 || found == key` with one branch, since the CPU cannot predict which of them holds. */
        if ((found < difference ? found : difference) == 0)
            return &table->entries[at];
    }
}

static inline uint64_t hash_table_get(const HashTable *table, uint64_t key)
{
    return hash_table_probe(table, key)->value;
}
