/*
 * A short queue of the chunks that follow the wanted one. The helper takes the first that nobody
 * has begun, and so does the reader while it would wait. So the work is shared whichever is slower.
 */
#include "trace/pikes/read_ahead.h"

#include "base/cleanup.h"
#include "base/thread.h"

#include <sched.h>

enum {
    QUEUED_CHUNKS = 4,
    UNPACKED_BYTES = 4 << 20, /* enough for nearly all chunks; the reader unpacks any rest */
    LEAST_EVENTS = 1000000    /* with fewer, getting the memory takes what the thread saves */
};

enum job_state {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED
};

struct job {
    enum job_state state;
    uint64_t offset;
    struct chunk_header header;
    struct decoder decoder;
};

struct read_ahead {
    struct pikes_file *file;
    uint64_t next_offset; /* where to look for the next chunk to queue */
    pthread_t helper;
    struct chunk_codec codec; /* the helper's */

    pthread_mutex_t lock;   /* for the rest, but a running job is its runner's */
    pthread_cond_t changed; /* only one of the two threads ever waits */
    bool is_ending;
    int reader_processor;
    size_t first, end; /* of the queue; they only rise */
    struct job jobs[QUEUED_CHUNKS];
};

static struct job *job_at(struct read_ahead *ahead, size_t number)
{
    return &ahead->jobs[number % QUEUED_CHUNKS];
}

static pk_error *unpack(struct job *job, const struct trace_file *input, struct chunk_codec *codec)
{
    TRY(pikes_file_load_with(codec, input, job->offset, &job->header, &job->decoder.content));
    TRY(decoder_open(&job->decoder, &job->header));
    return decoder_unpack(&job->decoder, UNPACKED_BYTES);
}

/* With the lock held, which it lets go of meanwhile. */
static void work_or_wait(struct read_ahead *ahead, struct chunk_codec *codec)
{
    size_t number = ahead->first;
    while (number < ahead->end && job_at(ahead, number)->state != JOB_WAITING)
        number++;
    if (number == ahead->end) {
        pthread_cond_wait(&ahead->changed, &ahead->lock);
        return;
    }
    struct job *job = job_at(ahead, number);
    job->state = JOB_RUNNING;
    int busy = codec == &ahead->codec ? ahead->reader_processor : -1;
    pthread_mutex_unlock(&ahead->lock);
    thread_avoid_processor(busy);
    pk_error *error = unpack(job, &ahead->file->input, codec);
    pthread_mutex_lock(&ahead->lock);
    job->state = error ? JOB_FAILED : JOB_DONE;
    error_destroy(error);
    pthread_cond_signal(&ahead->changed);
}

static void *help(void *context)
{
    struct read_ahead *ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_ending)
        work_or_wait(ahead, &ahead->codec);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

/* NULL if there is no memory or no thread to be had. */
static struct read_ahead *read_ahead_create(struct pikes_file *file)
{
    file->context->has_spare_thread = false;
    AUTO_FREE struct read_ahead *ahead = malloc(sizeof *ahead);
    if (!ahead)
        return NULL;
    *ahead = (struct read_ahead){
        .file = file, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    pk_error *error = start_quiet_thread(&ahead->helper, help, ahead);
    bool has_started = !error;
    error_destroy(error);
    return has_started ? TAKE_POINTER(ahead) : NULL;
}

void read_ahead_destroy(struct read_ahead **address)
{
    struct read_ahead *ahead = TAKE_POINTER(*address);
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_ending = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->helper, NULL);
    for (size_t i = 0; i < QUEUED_CHUNKS; i++)
        decoder_deinit(&ahead->jobs[i].decoder);
    chunk_codec_deinit(&ahead->codec);
    ahead->file->context->has_spare_thread = true;
    free(ahead);
}

/* Takes the first job off the queue, once nobody runs it. */
static struct job *pop(struct read_ahead *ahead)
{
    struct job *job = job_at(ahead, ahead->first);
    while (job->state == JOB_RUNNING)
        work_or_wait(ahead, &ahead->file->codec);
    ahead->first++;
    return job;
}

/* It stops at damage, and where the range ends. */
static void fill_queue(struct read_ahead *ahead)
{
    const struct pikes_file *file = ahead->file;
    while (ahead->end - ahead->first < QUEUED_CHUNKS) {
        struct job *job = job_at(ahead, ahead->end);
        bool is_valid = false;
        job->offset = ahead->next_offset;
        error_destroy(pikes_file_header(&file->input, job->offset, &job->header, &is_valid));
        bool has_events = is_valid && job->header.kind == CHUNK_EVENTS && job->header.count;
        if (!is_valid || (has_events && job->header.first_time > file->context->to))
            break;
        ahead->next_offset += sizeof job->header + job->header.stored_size;
        job->state = JOB_WAITING;
        ahead->end += has_events && job->header.last_time >= file->context->from;
    }
    pthread_cond_signal(&ahead->changed);
}

bool read_ahead_take(struct read_ahead **address, struct pikes_file *file, uint64_t offset,
                     const struct chunk_header *header, struct decoder *decoder)
{
    if (!*address && file->context->has_spare_thread && file->summary->events >= LEAST_EVENTS)
        *address = read_ahead_create(file);
    struct read_ahead *ahead = *address;
    if (!ahead)
        return false;
    bool is_taken = false;
    pthread_mutex_lock(&ahead->lock);
    ahead->reader_processor = sched_getcpu();
    /* Chunks are wanted roughly by time, so earlier ones than this were read out of turn. */
    while (ahead->first < ahead->end && !is_taken) {
        const struct job *first = job_at(ahead, ahead->first);
        if (first->offset != offset && first->header.first_time >= header->first_time)
            break;
        struct job *job = pop(ahead);
        is_taken = job->offset == offset && job->state == JOB_DONE &&
                   memcmp(&job->header, header, sizeof *header) == 0;
        if (is_taken) {
            struct decoder used = *decoder;
            *decoder = job->decoder;
            job->decoder = used;
        }
    }
    if (ahead->first == ahead->end)
        ahead->next_offset = offset + sizeof *header + header->stored_size;
    fill_queue(ahead);
    pthread_mutex_unlock(&ahead->lock);
    return is_taken;
}
