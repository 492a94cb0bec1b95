#include "base/hash_table.h"

#include "base/memory.h"

HashTable hash_table_create(size_t expected_count)
{
    HashTable table = {.bits = 4};
    while ((size_t)1 << table.bits < 2 * expected_count)
        table.bits++;
    table.entries = allocate((size_t)1 << table.bits, sizeof *table.entries);
    return table;
}

void hash_table_destroy(HashTable *table)
{
    free(table->entries);
    *table = (HashTable){0};
}

static void grow(HashTable *table)
{
    size_t size = (size_t)1 << table->bits;
    HashTable larger = hash_table_create(size);
    larger.count = table->count;
    for (size_t i = 0; i < size; i++)
        if (table->entries[i].key)
            *hash_table_probe(&larger, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = larger;
}

uint64_t *hash_table_at(HashTable *table, uint64_t key)
{
    if (4 * table->count >= (size_t)3 << table->bits)
        grow(table);
    HashEntry *entry = hash_table_probe(table, key);
    table->count += !entry->key;
    entry->key = key;
    return &entry->value;
}
