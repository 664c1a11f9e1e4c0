/* A damaged archive gives what comes before the damage. */
#include "trace/archive.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "trace/foreign.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>
#include <zip.h>
#include <zlib.h>

#define MOST_UNPACKED_BYTES (UINT64_C(256) << 30)

enum {
    BLOCK_SIZE = 64 << 10,
    MOST_EXPANSION = 1100, /* deflate cannot pass 1,032 */
    BYTES_FOR_FREE = 64 << 20,
    ZIP_HEADER_SIZE = 30,
};

struct unpacker {
    const struct trace_file *file;
    const struct archive_visitor *visitor;
    uint64_t total;
    int fd; /* of the member being unpacked */
    uint64_t size;
    uint8_t in[BLOCK_SIZE];
    uint8_t out[BLOCK_SIZE];
};

/* It stays open for as long as some member may be wanted. */
struct shared_zip {
    zip_t *zip;
    struct trace_file file; /* for its path and size */
    size_t users;
};

struct packed_member {
    struct packed_file base;
    struct shared_zip *archive;
    zip_uint64_t index;
    char origin[];
};

bool is_archive(struct bytes head)
{
    return bytes_start_with(head, "\x1f\x8b\x08") || bytes_start_with(head, "PK\3\4") ||
           bytes_start_with(head, "PK\5\6");
}

static pk_error *start_member(struct unpacker *unpacker)
{
    close_descriptor(&unpacker->fd);
    unpacker->fd = -1;
    unpacker->size = 0;
    return error_prefix(file_create_temporary(&unpacker->fd), "%s", unpacker->file->path);
}

static pk_error *write_out(struct unpacker *unpacker, size_t size)
{
    uint64_t limit =
        MIN(BYTES_FOR_FREE + MOST_EXPANSION * unpacker->file->size, MOST_UNPACKED_BYTES);
    unpacker->size += size;
    unpacker->total += size;
    if (unpacker->total > limit)
        return error_new("%s: it unpacks to over %" PRIu64 " MB, which is the limit for its size",
                         unpacker->file->path, limit >> 20);
    return error_prefix(
        file_write_all(unpacker->fd, "unpacking into $TMPDIR", bytes_of(unpacker->out, size)), "%s",
        unpacker->file->path);
}

static pk_error *end_member(struct unpacker *unpacker, const char *name, const char *damage)
{
    const struct archive_visitor *visitor = unpacker->visitor;
    return visitor->take(visitor->context, name, &unpacker->fd, unpacker->size, damage);
}

static void end_stream(z_stream *stream)
{
    inflateEnd(stream);
}

/* A gzip file may be several joined together. */
static pk_error *inflate_from(struct unpacker *unpacker, uint64_t offset, bool is_gzip,
                              const char **damage)
{
    const struct trace_file *file = unpacker->file;
    CLEANUP(end_stream) z_stream stream = {0};
    TRY_ALLOC(inflateInit2(&stream, is_gzip ? MAX_WBITS + 16 : -MAX_WBITS) == Z_OK);
    for (int status = Z_OK;;) {
        if (!stream.avail_in) {
            size_t got;
            TRY(file_read_at(file->fd, file->path, offset, unpacker->in, BLOCK_SIZE, &got));
            offset += got;
            stream.next_in = unpacker->in;
            stream.avail_in = (uInt)got;
        }
        if (status == Z_STREAM_END && (!is_gzip || !stream.avail_in || *stream.next_in != 0x1f ||
                                       inflateReset(&stream) != Z_OK))
            return NULL;
        stream.next_out = unpacker->out;
        stream.avail_out = BLOCK_SIZE;
        status = inflate(&stream, Z_NO_FLUSH);
        TRY_ALLOC(status != Z_MEM_ERROR);
        TRY(write_out(unpacker, BLOCK_SIZE - stream.avail_out));
        if (status != Z_OK && status != Z_STREAM_END) {
            *damage = status == Z_BUF_ERROR ? "the archive is cut short"
                                            : "the archive's data is damaged";
            return NULL;
        }
    }
}

static pk_error *unpack_gzip(struct unpacker *unpacker)
{
    const char *damage = NULL;
    TRY(start_member(unpacker));
    TRY(inflate_from(unpacker, 0, true, &damage));
    return end_member(unpacker, NULL, damage);
}

/* A zip file that is cut short has lost its directory, but its first member is easy to find. */
static pk_error *salvage_zip(struct unpacker *unpacker, struct bytes head, const char *why)
{
    if (head.size < ZIP_HEADER_SIZE || load_u16(head.data + 8) != ZIP_CM_DEFLATE)
        return error_new("%s: the zip archive cannot be read: %s", unpacker->file->path, why);
    const char *damage = "the archive's directory is lost, so only its first member is read";
    TRY(start_member(unpacker));
    TRY(inflate_from(
        unpacker, (uint64_t)ZIP_HEADER_SIZE + load_u16(head.data + 26) + load_u16(head.data + 28),
        false, &damage));
    return end_member(unpacker, NULL, damage);
}

static void close_member(zip_file_t **member)
{
    if (*member)
        zip_fclose(*member);
}

static pk_error *unpack_packed(const struct packed_file *file, int *fd)
{
    const struct packed_member *packed = CONTAINER_OF(file, struct packed_member, base);
    zip_t *zip = packed->archive->zip;
    CLEANUP(close_member) zip_file_t *member = zip_fopen_index(zip, packed->index, 0);
    TRY_ALLOC(member || zip_error_code_zip(zip_get_error(zip)) != ZIP_ER_MEMORY);
    if (!member)
        return error_new("%s: %s", file->origin, zip_strerror(zip));
    AUTO_FREE struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    TRY_ALLOC(unpacker);
    unpacker->file = &packed->archive->file;
    unpacker->fd = -1;
    TRY(start_member(unpacker));
    *fd = unpacker->fd;
    zip_int64_t got;
    while ((got = zip_fread(member, unpacker->out, BLOCK_SIZE)) > 0)
        TRY(write_out(unpacker, (size_t)got));
    return got < 0 ? error_new("%s: the archive's data is damaged", file->origin) : NULL;
}

static void release_zip(struct shared_zip *archive)
{
    if (--archive->users)
        return;
    zip_discard(archive->zip);
    free(archive);
}

static void destroy_packed(struct packed_file *file)
{
    struct packed_member *packed = CONTAINER_OF(file, struct packed_member, base);
    release_zip(packed->archive);
    free(packed);
}

/* PerfView separates a member's folders with backslashes. */
static pk_error *keep_packed(struct packed_file **list, struct shared_zip *archive,
                             zip_uint64_t index, const char *name)
{
    struct packed_member *packed =
        malloc(sizeof *packed + strlen(archive->file.path) + strlen(name) + sizeof "/");
    TRY_ALLOC(packed);
    const char *last = stpcpy(stpcpy(stpcpy(packed->origin, archive->file.path), "/"), name);
    while (last[-1] != '/' && last[-1] != '\\')
        last--;
    packed->base = (struct packed_file){last, packed->origin, unpack_packed, destroy_packed, *list};
    packed->archive = archive;
    packed->index = index;
    archive->users++;
    *list = &packed->base;
    return NULL;
}

static pk_error *unpack_member(struct unpacker *unpacker, struct shared_zip *archive,
                               zip_uint64_t index)
{
    zip_t *zip = archive->zip;
    const char *name = zip_get_name(zip, index, 0), *dot = name ? strrchr(name, '.') : NULL;
    struct packed_file **symbols = unpacker->visitor->symbols;
    if (symbols && dot && (!strcasecmp(dot, ".pdb") || !strcasecmp(dot, ".tmf")))
        return keep_packed(symbols, archive, index, name);
    CLEANUP(close_member) zip_file_t *member = zip_fopen_index(zip, index, 0);
    zip_int64_t got = member ? zip_fread(member, unpacker->out, FOREIGN_HEAD_SIZE) : 0;
    if (!name || !unpacker->visitor->wants(name, bytes_of(unpacker->out, (size_t)MAX(got, 0))))
        return NULL;
    if (!member)
        return error_new("%s: %s: %s", unpacker->file->path, name, zip_strerror(zip));
    TRY(start_member(unpacker));
    for (; got > 0; got = zip_fread(member, unpacker->out, BLOCK_SIZE))
        TRY(write_out(unpacker, (size_t)got));
    return end_member(unpacker, name, got < 0 ? "the archive's data is damaged" : NULL);
}

static pk_error *unpack_zip(struct unpacker *unpacker, struct bytes head)
{
    AUTO_CLOSE int fd = fcntl(unpacker->file->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(errno, "%s", unpacker->file->path);
    int code = 0;
    zip_t *zip = zip_fdopen(fd, 0, &code);
    if (!zip) {
        TRY_ALLOC(code != ZIP_ER_MEMORY);
        zip_error_t why;
        zip_error_init_with_code(&why, code);
        pk_error *error = salvage_zip(unpacker, head, zip_error_strerror(&why));
        zip_error_fini(&why);
        return error;
    }
    take_descriptor(&fd);
    struct shared_zip *archive = malloc(sizeof *archive);
    if (!archive) {
        zip_discard(zip);
        return error_no_memory();
    }
    *archive = (struct shared_zip){zip, *unpacker->file, .users = 1};
    pk_error *error = NULL;
    for (zip_int64_t i = 0; !error && i < zip_get_num_entries(zip, 0); i++)
        error = unpack_member(unpacker, archive, (zip_uint64_t)i);
    release_zip(archive);
    return error;
}

pk_error *archive_unpack(const struct trace_file *file, struct bytes head,
                         const struct archive_visitor *visitor)
{
    AUTO_FREE struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    TRY_ALLOC(unpacker);
    unpacker->file = file;
    unpacker->visitor = visitor;
    unpacker->fd = -1;
    pk_error *error =
        bytes_start_with(head, "PK") ? unpack_zip(unpacker, head) : unpack_gzip(unpacker);
    close_descriptor(&unpacker->fd);
    return error;
}
