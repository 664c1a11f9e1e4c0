/*
 * Writes the saved page. The page's own modules go into an import map as data addresses. What comes
 * from the trace is compressed and in base64, so none of it can be read as markup.
 */
#include "viewer/saved/saved.h"

#include "base/map.h"
#include "sources/source.h"
#include "viewer/server/server.h"

#include <zlib.h>

#define FIRST_MODULE PAGE_FOLDER "saved/main.js"

enum {
    DATA_BUDGET = 1 << 20, /* compressed */
    THINNING_STEP = 3,
    MOST_THINNING = 27
};

static void append_base64(struct buffer *out, struct bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        uint8_t group[3] = {0};
        size_t count = MIN(bytes.size - at, sizeof group);
        memcpy(group, bytes.data + at, count);
        uint32_t bits = (uint32_t)(group[0] << 16 | group[1] << 8 | group[2]);
        for (size_t i = 0; i < 4; i++)
            buffer_append_byte(out, i <= count ? (uint8_t)digits[bits >> (18 - 6 * i) & 63] : '=');
    }
}

static struct bytes content_of(struct bytes name)
{
    const struct page_file *file = page_files;
    while (file->name && !bytes_equal(bytes_of_string(file->name), name))
        file++;
    return bytes_of(file->name ? file->data : "", file->size);
}

/* Moves *text past the next `marker`, and gives what came before it. False if there is none. */
static bool take_until(struct bytes *text, const char *marker, struct bytes *before)
{
    const uint8_t *found = memmem(text->data, text->size, marker, strlen(marker));
    if (!found)
        return false;
    *before = bytes_of(text->data, (size_t)(found - text->data));
    *text = bytes_of(found + strlen(marker), text->size - before->size - strlen(marker));
    return true;
}

/* Makes the path of what the module `from` imports as `relative`. */
static void resolve_import(struct buffer *path, struct bytes from, struct bytes relative)
{
    struct bytes step;
    size_t ups = 1;
    while (relative.data[0] == '.' && take_until(&relative, "/", &step))
        ups += step.size == strlen("..");
    for (; from.size && (from.data[from.size - 1] != '/' || --ups); from.size--)
        continue;
    buffer_clear(path);
    buffer_append(path, from.data, from.size);
    buffer_append(path, relative.data, relative.size);
}

/* With those that it imports. A data address has no folder, so imports cannot stay relative. */
static pk_error *append_module(struct buffer *out, struct bytes name, struct map *done)
{
    if (map_get(done, name))
        return NULL;
    TRY_ALLOC(map_put(done, name, done));
    AUTO_BUFFER struct buffer code = {0};
    AUTO_BUFFER struct buffer path = {0};
    struct bytes rest = content_of(name), before, imported;
    while (take_until(&rest, "} from '", &before) && take_until(&rest, "'", &imported)) {
        resolve_import(&path, name, imported);
        TRY(buffer_check(&path));
        buffer_append(&code, before.data, before.size);
        buffer_printf(&code, "} from 'pikes/%s'", buffer_string(&path));
        TRY(append_module(out, buffer_bytes(&path), done));
    }
    buffer_append(&code, rest.data, rest.size);
    TRY_ALLOC(code.data && !code.failed);
    buffer_printf(out, "%s\n\"pikes/%.*s\":\"data:text/javascript;base64,",
                  out->data[out->size - 1] == '{' ? "" : ",", (int)name.size, name.data);
    append_base64(out, buffer_bytes(&code));
    buffer_append_byte(out, '"');
    return buffer_check(out);
}

static void append_content(struct buffer *out, struct bytes name)
{
    struct bytes content = content_of(name);
    buffer_append(out, content.data, content.size);
}

static void append_styles(struct buffer *out)
{
    struct bytes rest = content_of(bytes_of_string(PAGE_FOLDER "index.html")), name;
    while (take_until(&rest, "\"stylesheet\" href=\"", &name) && take_until(&rest, "\"", &name))
        append_content(out, name);
    append_content(out, bytes_of_string(PAGE_FOLDER "saved/saved.css"));
}

static pk_error *pack_data(struct buffer *packed, struct viewer *viewer, const char *from,
                           const char *to)
{
    for (int thinning = 1; thinning <= MOST_THINNING; thinning *= THINNING_STEP) {
        AUTO_BUFFER struct buffer data = {0};
        AUTO_ARENA struct arena arena = {0};
        TRY(saving_put_all(
            &(struct saving){viewer, &(struct json){&data}, from, to, thinning, &arena}));
        uLongf size = compressBound(data.size);
        buffer_clear(packed);
        TRY_ALLOC(buffer_reserve(packed, size) &&
                  compress(packed->data, &size, data.data, data.size) == Z_OK);
        if ((packed->size = size) <= DATA_BUDGET)
            break;
    }
    return NULL;
}

pk_error *saved_page_append(struct buffer *out, struct viewer *viewer, const char *from,
                            const char *to)
{
    AUTO_BUFFER struct buffer packed = {0};
    AUTO_MAP struct map done = {0};
    TRY(pack_data(&packed, viewer, from, to));
    char nonce[SECRET_LENGTH + 1];
    TRY(make_secret(nonce));
    buffer_printf(out,
                  "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; base-uri 'none'; "
                  "form-action 'none'; require-trusted-types-for 'script'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>pikes</title>\n<link rel=\"icon\" href=\"data:image/svg+xml;base64,",
                  nonce, nonce);
    append_base64(out, content_of(bytes_of_string(PAGE_FOLDER "core/icon.svg")));
    buffer_printf(out, "\">\n<style nonce=\"%s\">\n", nonce);
    append_styles(out);
    buffer_printf(out, "</style>\n<script type=\"importmap\" nonce=\"%s\">{\"imports\":{", nonce);
    TRY(buffer_check(out));
    TRY(append_module(out, bytes_of_string(FIRST_MODULE), &done));
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->tab)
            TRY(append_module(out, bytes_of_string((*source)->tab), &done));
    }
    buffer_append_string(out, "}}</script>\n<script type=\"text/plain\" id=\"data\">");
    append_base64(out, buffer_bytes(&packed));
    buffer_printf(out,
                  "</script>\n<script type=\"module\" nonce=\"%s\">import 'pikes/" FIRST_MODULE
                  "';</script>\n</head>\n<body>\n"
                  "<noscript>This report needs JavaScript.</noscript>\n</body>\n</html>\n",
                  nonce);
    return buffer_check(out);
}
