/*
 * Writes the benchmark's event with Quill, at its best: the queue holds the whole burst and is
 * touched beforehand, and no backend thread reads it meanwhile.
 */
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/NullSink.h>

struct Options {
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
    static constexpr uint32_t initial_queue_capacity = 64 << 20;
    static constexpr uint32_t blocking_queue_retry_interval_ns = 800;
    static constexpr bool huge_pages_enabled = false; /* they would have to be reserved by root */
};

using Frontend = quill::FrontendImpl<Options>;

static quill::LoggerImpl<Options> *logger;

#define PREPARE(events) Frontend::preallocate()
#define WRITE(id, status, path) LOG_INFO(logger, "{} {} {}", id, status, (const char *)(path))
#include "writer.h"

int main(int argc, char **argv)
{
    logger = Frontend::create_or_get_logger("bench",
                                            Frontend::create_or_get_sink<quill::NullSink>("null"));
    return run_writers(argc, argv);
}
