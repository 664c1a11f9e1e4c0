/*
 * Appends to the newest segment and drops the oldest. Dropping seals a segment, counts it into the
 * next tally, and then removes it. Any number of processes may do that at once, or die halfway:
 * they all count the same, and the highest tally says which segments are gone.
 */
#include "wire/log_write.h"

#include "base/cleanup.h"
#include "base/linux.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SEGMENTS = 8,
    LARGEST_SEGMENT = 32 << 20,
    LISTING_BYTES = 16 << 10,
    MOST_TRIES = 1000,
    OPEN_FLAGS = O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
    BEING_DROPPED = S_ISVTX, /* set in a segment's mode before it is sealed */
};

struct listing {
    uint64_t tally; /* each of these is 0 if there is none */
    uint64_t oldest;
    uint64_t newest;
    uint64_t bytes; /* in the segments, if asked for */
};

/* With a `floor`, also measures the segments and removes what is numbered below it. */
static bool list(const struct pk_log *log, uint64_t floor, struct listing *out)
{
    *out = (struct listing){0};
    lseek(log->folder, 0, SEEK_SET);
    ssize_t got;
    while ((got = syscall(SYS_getdents64, log->folder, log->window, LISTING_BYTES)) > 0) {
        for (ssize_t at = 0; at < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(log->window + at);
            at += entry->d_reclen;
            uint64_t tally = pk_log_number(entry->d_name, PK_LOG_TALLY);
            uint64_t segment = pk_log_number(entry->d_name, PK_LOG_SEGMENT);
            struct stat status;
            if ((tally || segment) && (tally | segment) < floor) {
                unlinkat(log->folder, entry->d_name, 0);
            } else if (segment) {
                out->oldest = out->oldest ? MIN(out->oldest, segment) : segment;
                out->newest = MAX(out->newest, segment);
                if (floor && fstatat(log->folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
                    out->bytes += (uint64_t)status.st_size;
            } else {
                out->tally = MAX(out->tally, tally);
            }
        }
    }
    return got == 0;
}

static int open_numbered(const struct pk_log *log, uint64_t number, const char *extension,
                         int flags)
{
    char name[PK_LOG_NAME_SIZE];
    return openat(log->folder, pk_log_name(number, extension, name), OPEN_FLAGS | flags, 0600);
}

static bool write_whole(int fd, struct bytes record)
{
    ssize_t wrote;
    while ((wrote = write(fd, record.data, record.size)) < 0 && errno == EINTR)
        continue;
    if (wrote >= 0 && (size_t)wrote < record.size)
        errno = ENOSPC;
    return (size_t)wrote == record.size;
}

bool pk_log_put(const struct pk_log *log, const char *name, struct bytes record)
{
    /* A handler that interrupts this has another window. */
    char draft[PK_LOG_NAME_SIZE] = ".";
    *pk_put_hex(pk_put_hex(draft + 1, (uint64_t)current_tid(), 8), (uintptr_t)log->window, 16) = 0;
    unlinkat(log->folder, draft, 0);
    AUTO_CLOSE int fd = openat(log->folder, draft, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
    struct stat folder;
    /* What root writes into a user's log has to stay the user's. */
    if (fd >= 0 && write_whole(fd, record) && fstat(log->folder, &folder) == 0 &&
        (folder.st_uid == geteuid() || fchown(fd, folder.st_uid, folder.st_gid) == 0) &&
        renameat(log->folder, draft, log->folder, name) == 0)
        return true;
    int cause = errno;
    unlinkat(log->folder, draft, 0);
    errno = cause;
    return false;
}

/* Adds a file's entries and counts, up to its first seal. Returns the seal's end, or 0. */
static off_t count_file(const struct pk_log *log, int fd, struct pk_log_counts *sum)
{
    for (off_t offset = 0;;) {
        ssize_t got = pread(fd, log->window, PK_LOG_MAX_ENTRY, offset);
        struct pk_log_scan scan = {bytes_of(log->window, (size_t)MAX(got, 0)),
                                   got == PK_LOG_MAX_ENTRY};
        struct pk_log_header header;
        for (const uint8_t *record; (record = pk_log_next(&scan, &header));) {
            if (header.kind == PK_LOG_KIND_SEAL)
                return offset + (off_t)scan.at;
            sum->of[PK_LOG_OVERWRITTEN] += header.kind == PK_LOG_KIND_ENTRY;
            if ((header.kind == PK_LOG_KIND_LOST || header.kind == PK_LOG_KIND_TALLY) &&
                header.size >= sizeof *sum) {
                for (size_t i = 0; i < PK_LOG_FATES; i++)
                    sum->of[i] += load_u64(record + sizeof header + 8 * i);
            }
        }
        if (!scan.has_more)
            return 0;
        offset += (off_t)scan.at;
    }
}

static void count_as_cleared(struct pk_log_counts *sum)
{
    uint64_t all = 0;
    for (size_t i = 0; i < PK_LOG_FATES; i++)
        all += sum->of[i];
    *sum = (struct pk_log_counts){.of[PK_LOG_CLEARED] = all};
}

/* Finding that someone else has done it is a success. */
static bool drop_oldest(const struct pk_log *log, const struct listing *listing, bool is_clearing)
{
    struct pk_log_counts sum = {0};
    if (listing->tally) {
        AUTO_CLOSE int tally = open_numbered(log, listing->tally, PK_LOG_TALLY, 0);
        if (tally < 0)
            return errno == ENOENT;
        count_file(log, tally, &sum);
    }
    AUTO_CLOSE int fd = open_numbered(log, listing->oldest, PK_LOG_SEGMENT, 0);
    if (fd < 0)
        return errno == ENOENT;
    struct pk_log_header seal;
    fchmod(fd, 0600 | BEING_DROPPED);
    write_whole(fd, pk_log_finish(&seal, PK_LOG_KIND_SEAL, sizeof seal));
    count_file(log, fd, &sum);
    if (is_clearing)
        count_as_cleared(&sum);
    /* On a full disk the room matters more than the count. */
    char name[PK_LOG_NAME_SIZE];
    if (faccessat(log->folder, pk_log_name(listing->oldest + 1, PK_LOG_TALLY, name), F_OK, 0) != 0)
        pk_log_put(log, name, pk_log_finish(&sum, PK_LOG_KIND_TALLY, sizeof sum));
    return unlinkat(log->folder, pk_log_name(listing->oldest, PK_LOG_SEGMENT, name), 0) == 0 ||
           errno == ENOENT;
}

/* A segment from before the limit was lowered stays until newer ones can take its place. */
static bool oldest_is_needed(const struct pk_log *log, const struct listing *listing)
{
    char name[PK_LOG_NAME_SIZE];
    struct stat status;
    if (fstatat(log->folder, pk_log_name(listing->oldest, PK_LOG_SEGMENT, name), &status, 0) != 0)
        return false;
    uint64_t size = (uint64_t)status.st_size;
    return size > MAX(log->max_size / 4, PK_LOG_MAX_ENTRY) &&
           listing->bytes < size + log->max_size / 2;
}

/* Drops segments numbered below `end` while the log has more than `room` bytes. */
static bool shrink(const struct pk_log *log, uint64_t end, uint64_t room, bool is_clearing)
{
    uint64_t floor = 1;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct listing listing;
        if (!list(log, floor, &listing))
            return false;
        /* A listing may miss a tally that is being replaced, and then has to be repeated. */
        if (MAX(listing.tally, 1) != floor) {
            floor = MAX(listing.tally, floor);
            continue;
        }
        if (!listing.oldest || listing.oldest >= end ||
            (!is_clearing && (listing.bytes <= room || oldest_is_needed(log, &listing))))
            return true;
        if (!drop_oldest(log, &listing, is_clearing))
            return false;
    }
    errno = EAGAIN;
    return false;
}

static uint64_t segment_size(const struct pk_log *log)
{
    return MIN(log->max_size / SEGMENTS, LARGEST_SEGMENT);
}

bool pk_log_trim(const struct pk_log *log)
{
    return shrink(log, UINT64_MAX, log->max_size - segment_size(log), false);
}

bool pk_log_clear(const struct pk_log *log)
{
    struct listing listing;
    if (!list(log, 0, &listing))
        return false;
    /* The counts are cleared by dropping a segment, so there has to be one. */
    if (listing.newest < listing.tally) {
        AUTO_CLOSE int fd = open_numbered(log, listing.tally, PK_LOG_SEGMENT, O_CREAT);
        listing.newest = fd < 0 ? listing.newest : listing.tally;
    }
    return shrink(log, listing.newest + 1, 0, true);
}

static bool start_segment(const struct pk_log *log, uint64_t number, size_t record_size)
{
    int fd = open_numbered(log, number, PK_LOG_SEGMENT, O_CREAT | O_EXCL);
    if (fd < 0)
        return errno == EEXIST;
    close(fd);
    uint64_t needed = MAX(segment_size(log), record_size);
    shrink(log, number, log->max_size - MIN(needed, log->max_size), false);
    return true;
}

/* Whether the segment was sealed while the writer was held up, so that no one saw its record. */
static bool came_too_late(const struct pk_log *log, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !(status.st_mode & BEING_DROPPED))
        return false;
    off_t seal = count_file(log, fd, &(struct pk_log_counts){0});
    return seal && seal < lseek(fd, 0, SEEK_CUR);
}

enum outcome {
    WRITTEN,
    FAILED,
    LOOK_AGAIN,
    FULL
};

static enum outcome append_to(const struct pk_log *log, uint64_t number, struct bytes record)
{
    AUTO_CLOSE int fd = open_numbered(log, number, PK_LOG_SEGMENT, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ENOENT ? LOOK_AGAIN : FAILED;
    if (!S_ISREG(status.st_mode) || (status.st_mode & BEING_DROPPED) ||
        (status.st_size && (uint64_t)status.st_size + record.size > segment_size(log)))
        return FULL;
    /* A writer that was held up may have just made a segment whose number is already gone. */
    struct listing listing;
    if (!status.st_size && list(log, 0, &listing) && listing.tally > number)
        return LOOK_AGAIN;
    if (!write_whole(fd, record))
        return FAILED;
    return came_too_late(log, fd) ? LOOK_AGAIN : WRITTEN;
}

bool pk_log_append(const struct pk_log *log, struct bytes record)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct listing listing;
        if (!list(log, 0, &listing))
            return false;
        uint64_t first = MAX(listing.tally, 1);
        enum outcome outcome =
            listing.newest < first ? FULL : append_to(log, listing.newest, record);
        if (outcome == WRITTEN || outcome == FAILED)
            return outcome == WRITTEN;
        if (outcome == FULL && !start_segment(log, MAX(listing.newest + 1, first), record.size))
            return false;
    }
    errno = EAGAIN;
    return false;
}
