#include "ptx.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "device.h"
#include "rules.h"

#define NEWEST_VERSION 900 /* PTX 9.0 came with CUDA 13.0 */
#define MAX_PARAMETER_BYTES 4096
#define MAX_NUMBER 1000000

#define CUBIN_MAGIC "\177ELF"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* A word, a quoted string or one other character. Empty at the end of the text. */
struct token {
    const char *text;
    size_t length;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char) character) || (character && strchr("_$%.", character));
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        const char *comment_end = starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (comment_end)
            text = comment_end + 2;
        else if (starts_with(text, "//"))
            text += strcspn(text, "\n");
        else if (isspace((unsigned char) *text))
            text++;
        else
            return text;
    }
}

static void advance(struct token *token)
{
    const char *text = skip_blanks(token->text + token->length);
    const char *closing_quote = *text == '"' ? strchr(text + 1, '"') : NULL;
    size_t length = closing_quote ? closing_quote + 1 - text : *text != '\0';

    while (is_in_word(text[0]) && is_in_word(text[length]))
        length++;
    *token = (struct token){text, length};
}

static bool is(const struct token *token, const char *text)
{
    return token->length == strlen(text) && starts_with(token->text, text);
}

static bool take(struct token *token, const char *text)
{
    bool found = is(token, text);

    if (found)
        advance(token);
    return found;
}

/* Takes `prefix` and a positive number that ends the token. Returns 0 if they are not there. */
static size_t take_number(struct token *token, const char *prefix)
{
    if (!starts_with(token->text, prefix))
        return 0;

    char *end;
    size_t number = strtoul(token->text + strlen(prefix), &end, 10);
    if (end != token->text + token->length || number > MAX_NUMBER)
        return 0;
    advance(token);
    return number;
}

static bool is_name(const struct token *token)
{
    return is_in_word(token->text[0]) && !isdigit((unsigned char) token->text[0]) &&
           !memchr(token->text, '.', token->length);
}

static CUresult read_version(struct token *token)
{
    if (!take(token, ".version"))
        return CUDA_ERROR_INVALID_PTX;

    char *end;
    size_t major = strtoul(token->text, &end, 10);
    if (major == 0 || major > MAX_NUMBER || end[0] != '.' || !isdigit((unsigned char) end[1]))
        return CUDA_ERROR_INVALID_PTX;
    size_t minor = strtoul(end + 1, &end, 10);
    if (minor >= 100 || end != token->text + token->length)
        return CUDA_ERROR_INVALID_PTX;
    advance(token);
    return 100 * major + minor <= NEWEST_VERSION ? CUDA_SUCCESS
                                                 : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

static CUresult read_target(struct token *token)
{
    if (!take(token, ".target") || !starts_with(token->text, "sm_"))
        return CUDA_ERROR_INVALID_PTX;

    /* A suffix, as in sm_90a, ties the code to a later architecture. */
    size_t architecture = take_number(token, "sm_");
    if (architecture == 0 || architecture > 10 * DEVICE_MAJOR + DEVICE_MINOR)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    while (take(token, ","))
        advance(token);
    return take(token, ".address_size") && take(token, "64") ? CUDA_SUCCESS
                                                             : CUDA_ERROR_INVALID_PTX;
}

/* Returns the type's size, or 0. */
static size_t take_type(struct token *token)
{
    static const char *const families[] = {".b", ".u", ".s", ".f"};

    for (size_t i = 0; i < sizeof(families) / sizeof(families[0]); i++) {
        size_t bits = take_number(token, families[i]);
        if (bits > 0)
            return bits >= 8 && bits <= 128 && powerof2(bits) ? bits / 8 : 0;
    }
    return 0;
}

static bool read_parameter(struct token *token, struct ptx_entry *entry)
{
    if (!take(token, ".param"))
        return false;

    size_t alignment = take(token, ".align") ? take_number(token, "") : 1;
    size_t size = take_type(token);
    if (alignment == 0 || !powerof2(alignment) || size == 0)
        return false;
    alignment = MAX(alignment, size);

    /* A pointer may say what it points to, and how that is aligned. */
    while (token->text[0] == '.' || isdigit((unsigned char) token->text[0]))
        advance(token);
    if (!is_name(token))
        return false;
    advance(token);
    if (take(token, "[")) {
        size *= take_number(token, "");
        if (size == 0 || !take(token, "]"))
            return false;
    }

    struct ptx_parameter parameter = {roundup(entry->parameter_bytes, alignment), size};
    entry->parameters =
        reallocate(entry->parameters, (entry->parameter_count + 1) * sizeof(parameter));
    entry->parameters[entry->parameter_count++] = parameter;
    entry->parameter_bytes = parameter.offset + size;
    return entry->parameter_bytes <= MAX_PARAMETER_BYTES;
}

static bool read_parameters(struct token *token, struct ptx_entry *entry)
{
    if (!take(token, "(") || take(token, ")"))
        return true;
    do {
        if (!read_parameter(token, entry))
            return false;
    } while (take(token, ","));
    return take(token, ")");
}

/* Returns the product of the extents, which is 0 if they are malformed. */
static size_t take_extents(struct token *token, size_t extents[3])
{
    for (int i = 0; i < 3; i++)
        extents[i] = i == 0 || take(token, ",") ? take_number(token, "") : 1;
    return extents[0] * extents[1] * extents[2];
}

static bool read_block_limits(struct token *token, struct ptx_entry *entry)
{
    while (token->text[0] == '.' || isdigit((unsigned char) token->text[0])) {
        size_t extents[3];
        if (take(token, ".maxntid")) {
            entry->most_threads = take_extents(token, extents);
            if (entry->most_threads == 0)
                return false;
        } else if (take(token, ".reqntid")) {
            if (take_extents(token, entry->required_block) == 0)
                return false;
        } else {
            advance(token);
        }
    }
    return true;
}

static bool skip_braces(struct token *token)
{
    if (!take(token, "{"))
        return false;
    for (int depth = 1; depth > 0; advance(token)) {
        if (token->length == 0)
            return false;
        depth += is(token, "{") - is(token, "}");
    }
    return true;
}

static bool read_entry(struct token *token, struct ptx *ptx)
{
    if (!is_name(token))
        return false;

    char *name = memcpy(allocate(token->length + 1), token->text, token->length);
    bool is_new = !ptx_find(ptx, name);
    advance(token);

    ptx->entries = reallocate(ptx->entries, (ptx->entry_count + 1) * sizeof(*ptx->entries));
    struct ptx_entry *entry = &ptx->entries[ptx->entry_count++];
    *entry = (struct ptx_entry){.name = name};
    return is_new && read_parameters(token, entry) && read_block_limits(token, entry) &&
           skip_braces(token);
}

/* A variable, a device function or the like. Only the debugging directives have no terminator. */
static bool skip_directive(struct token *token)
{
    if (take(token, ".file")) {
        while (token->length > 0 && token->text[0] != '.')
            advance(token);
        return true;
    }
    if (token->text[0] != '.')
        return false;
    while (token->length > 0 && !is(token, "{") && !is(token, ";") && !is(token, ".entry"))
        advance(token);
    if (take(token, ";"))
        return true;

    bool closed = skip_braces(token);
    take(token, ";");
    return closed;
}

CUresult ptx_read(struct ptx *ptx, const char *image)
{
    if (starts_with(image, CUBIN_MAGIC) || starts_with(image, FATBIN_MAGIC))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;

    struct token token = {image, 0};
    advance(&token);
    CUresult result = read_version(&token);
    if (result == CUDA_SUCCESS)
        result = read_target(&token);

    *ptx = (struct ptx){0};
    while (result == CUDA_SUCCESS && token.length > 0) {
        if (take(&token, ".visible") || take(&token, ".weak"))
            continue;
        if (!(take(&token, ".entry") ? read_entry(&token, ptx) : skip_directive(&token))) {
            ptx_free(ptx);
            result = CUDA_ERROR_INVALID_PTX;
        }
    }
    return result;
}

void ptx_free(struct ptx *ptx)
{
    for (size_t i = 0; i < ptx->entry_count; i++) {
        free(ptx->entries[i].name);
        free(ptx->entries[i].parameters);
    }
    free(ptx->entries);
}

const struct ptx_entry *ptx_find(const struct ptx *ptx, const char *name)
{
    for (size_t i = 0; i < ptx->entry_count; i++) {
        if (strcmp(ptx->entries[i].name, name) == 0)
            return &ptx->entries[i];
    }
    return NULL;
}
