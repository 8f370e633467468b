/* libdw searches a symbol table from end to end, which takes milliseconds in a large program. */
#include "capture/stacks/symbols.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#include "base/vec.h"
#include "capture/stacks/demangle.h"

struct symbol {
    uint64_t offset;
    uint32_t size;
    bool readable; /* a name is demangled when it is first wanted */
    char *name;
};

struct symbol_table {
    VEC(struct symbol) symbols; /* by offset, and one for each */
};

/* Of a function's names, `pwrite` comes before `pwrite64` and `__libc_pwrite`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");

    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (!order)
        order = (int)strlen(a->name) - (int)strlen(b->name);
    return order ? order : strcmp(a->name, b->name);
}

static void read_symbols(struct symbol_table *table, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);
    size_t kept = 0;
    Dwarf_Addr start;

    dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    for (int index = 1; index < count; index++) {
        GElf_Addr address;
        GElf_Sym symbol;
        const char *name =
            dwfl_module_getsym_info(module, index, &symbol, &address, NULL, NULL, NULL);

        if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
            symbol.st_shndx != SHN_UNDEF)
            vec_push(&table->symbols, (struct symbol){address - start, (uint32_t)symbol.st_size,
                                                      .name = xstrndup(name, strcspn(name, "@"))});
    }
    vec_sort(&table->symbols, compare_symbols);
    vec_for_each (symbol, &table->symbols) {
        if (kept && table->symbols.items[kept - 1].offset == symbol->offset)
            free(symbol->name);
        else
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

struct symbol_table *symbol_cache_table(struct symbol_cache *cache, Dwfl_Module *module,
                                        uint64_t identity)
{
    const unsigned char *build_id;
    GElf_Addr ignored;
    Elf *elf = dwfl_module_getelf(module, &ignored);
    int size = dwfl_module_build_id(module, &build_id, &ignored);

    /* A stripped copy has the same build id, and so its file is part of the key too. */
    uint64_t key = !elf       ? 0
                   : size > 0 ? XXH3_64bits_withSeed(build_id, (size_t)size, identity)
                              : identity;
    struct symbol_table *table = map_get(&cache->tables, key);

    if (table)
        return table;
    table = xcalloc(1, sizeof(*table));
    if (elf)
        read_symbols(table, module);
    map_put(&cache->tables, key, table);
    cache->symbols += table->symbols.count;
    return table;
}

void symbol_cache_clear(struct symbol_cache *cache)
{
    map_for_each (entry, &cache->tables) {
        struct symbol_table *table = entry->value;

        vec_for_each (symbol, &table->symbols)
            free(symbol->name);
        vec_free(&table->symbols);
    }
    map_free_with_values(&cache->tables);
    cache->symbols = 0;
}

/* Go's names have dots of their own, so only the suffixes that compilers add are cut. */
static void cut_compiler_suffix(char *name)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",
                                           ".cold",  ".lto_priv.",  ".llvm."};

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);

        if (suffix && !isalpha((unsigned char)suffix[strlen(suffixes[i])]))
            *suffix = '\0';
    }
}

static void make_readable(struct symbol *symbol)
{
    cut_compiler_suffix(symbol->name);

    char *name = demangle(symbol->name);

    if (name) {
        free(symbol->name);
        symbol->name = name;
    }
    symbol->readable = true;
}

static int compare_with_range(const void *key, const void *item)
{
    uint64_t offset = *(const uint64_t *)key;
    const struct symbol *symbol = item;

    return offset < symbol->offset ? -1 : offset - symbol->offset >= symbol->size;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t offset)
{
    struct symbol *symbol = table->symbols.count
                                ? bsearch(&offset, table->symbols.items, table->symbols.count,
                                          sizeof(*symbol), compare_with_range)
                                : NULL;

    if (symbol && !symbol->readable)
        make_readable(symbol);
    return symbol ? symbol->name : NULL;
}
