#include "names.h"

#include "fatal.h"
#include "lists.h"
#include "output.h"

#define uthash_fatal(message) fatal("%s", message)
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

struct name {
    UT_hash_handle hh;
    uint32_t number;
    char text[];
};

void names_free(struct names *names)
{
    HASH_CLEAR(hh, names->table);
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}

bool names_find(const struct names *names, const char *text, uint32_t *number)
{
    struct name *name = NULL;
    HASH_FIND_STR(names->table, text, name);
    if (name)
        *number = name->number;
    return name != NULL;
}

uint32_t names_number(struct names *names, const char *text)
{
    uint32_t number = 0;
    if (names_find(names, text, &number))
        return number;

    size_t length = strlen(text);
    struct name *name = calloc_or_die(1, sizeof(*name) + length + 1);
    memcpy(name->text, text, length + 1);
    name->number = (uint32_t) names->count;
    HASH_ADD_KEYPTR(hh, names->table, name->text, length, name);
    *LIST_EXTEND(names, 1) = name; // NOLINT(bugprone-sizeof-expression): the items are pointers
    return name->number;
}

const char *names_text(const struct names *names, uint32_t number)
{
    return names->items[number]->text;
}

static int compare_names(const void *a, const void *b)
{
    const struct name *first = *(struct name *const *) a;
    const struct name *second = *(struct name *const *) b;
    if (first->hh.keylen != second->hh.keylen)
        return first->hh.keylen < second->hh.keylen ? -1 : 1;
    return strcmp(first->text, second->text);
}

uint32_t *names_sort(struct names *names)
{
    uint32_t *renumbered = calloc_or_die(names->count, sizeof(uint32_t));
    qsort(names->items, names->count, sizeof(struct name *), compare_names);
    for (uint32_t i = 0; i < names->count; i++) {
        renumbered[names->items[i]->number] = i;
        names->items[i]->number = i;
    }
    return renumbered;
}

void names_write(const struct names *names, uint32_t number, FILE *file)
{
    if (names->count > 0)
        output_csv_text(file, names_text(names, number));
    else
        fprintf(file, "%u", number);
}
