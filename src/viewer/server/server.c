/* The HTTP side of the viewer: its guards, its files, and the way to the routes. */
#include "viewer/server/server.h"

#include "base/cleanup.h"
#include "viewer/server/page_files.h"
#include "viewer/server/routes.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/random.h>

enum {
    ADDRESS_SIZE = sizeof "http://127.0.0.1:65535//" + SECRET_LENGTH,
    MAX_CONNECTIONS = 128,
    HEADER_ROOM = 1 << 20,
    IDLE_SECONDS = 120
};

/* libmicrohttpd, loaded on first use: linking it would load GnuTLS at every start of the tool. */
#define HTTP_FUNCTIONS(each)                                                                       \
    each(start_daemon) each(stop_daemon) each(lookup_connection_value) each(get_connection_values) \
        each(create_response_from_buffer) each(add_response_header) each(queue_response)           \
            each(destroy_response)

struct http_library {
#define DECLARE(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    HTTP_FUNCTIONS(DECLARE)
#undef DECLARE
};

static pk_error *http_library_load(struct http_library *out)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return error_new("the viewer needs libmicrohttpd (Debian: libmicrohttpd12): %s", dlerror());
    bool is_whole = true;
#define FIND(name) is_whole &= (out->name = dlsym(library, "MHD_" #name)) != NULL;
    HTTP_FUNCTIONS(FIND)
#undef FIND
    dlclose(library);
    return is_whole ? NULL : error_new("this libmicrohttpd lacks a function that the viewer needs");
}

struct server {
    struct viewer *viewer;
    struct http_library http;
    struct MHD_Daemon *daemon;
    char token[SECRET_LENGTH + 1];
    char ticket[SECRET_LENGTH + 1];
    atomic_bool is_ticket_used;
    char address[ADDRESS_SIZE];
    char ticket_address[ADDRESS_SIZE];
};

struct reply {
    unsigned status;
    const char *type;
    struct bytes content;
    const char *location;
};

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static const char *const content_types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static struct reply refusal(unsigned status, const char *text)
{
    return (struct reply){status, "text/plain; charset=utf-8", bytes_of_string(text)};
}

static enum MHD_Result send_reply(const struct server *server, struct MHD_Connection *connection,
                                  struct reply reply)
{
    const struct http_library *http = &server->http;
    struct MHD_Response *response = http->create_response_from_buffer(
        reply.content.size, (void *)reply.content.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    bool is_whole = http->add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        is_whole &= http->add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (reply.location)
        is_whole &= http->add_response_header(response, "Location", reply.location);
    enum MHD_Result result =
        is_whole ? http->queue_response(connection, reply.status, response) : MHD_NO;
    http->destroy_response(response);
    return result;
}

/* Any port will do, since a tunnel may change it. A name that a stranger controls will not. */
static bool is_loopback_host(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *rest = host + length;
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

static bool is_from_own_page(const struct server *server, struct MHD_Connection *connection)
{
    const char *host = server->http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    const char *origin =
        server->http.lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
    return is_loopback_host(host) &&
           (!origin || (strncmp(origin, "http://", 7) == 0 && strcasecmp(origin + 7, host) == 0));
}

/* What follows "/SECRET/", or NULL. It takes the same time wherever the first difference is. */
static const char *after_secret(const char *path, const char *secret)
{
    if (strlen(path) < SECRET_LENGTH + 2 || path[0] != '/' || path[SECRET_LENGTH + 1] != '/')
        return NULL;
    volatile unsigned difference = 0;
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        difference |= (unsigned)(path[1 + i] ^ secret[i]);
    return difference ? NULL : path + SECRET_LENGTH + 2;
}

static struct reply find_file(const char *name)
{
    for (const struct page_file *file = page_files; file->name; file++) {
        for (size_t i = 0; strcmp(file->name, name) == 0 && i < COUNT_OF(content_types); i++) {
            if (strcmp(strrchr(name, '.'), content_types[i][0]) == 0)
                return (struct reply){200, content_types[i][1], bytes_of(file->data, file->size)};
        }
    }
    return refusal(404, "There is no such file.\n");
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct request *request = context;
    if (request->parameter_count == REQUEST_MAX_PARAMETERS)
        return MHD_NO;
    request->parameters[request->parameter_count++] = (struct parameter){name, value};
    return MHD_YES;
}

static pk_error *run_route(struct server *server, struct MHD_Connection *connection,
                           const struct route *route, struct buffer *body, struct buffer *out)
{
    struct request request = {0};
    if (server->http.get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                           &request) > REQUEST_MAX_PARAMETERS)
        return error_usage("a request has at most %d parameters", REQUEST_MAX_PARAMETERS);
    if (body->size > REQUEST_MAX_BODY)
        return error_usage("a request has at most %d bytes", REQUEST_MAX_BODY);
    TRY(buffer_check(body));
    json_auto_t *object = NULL;
    if (route->flags & ROUTE_POST) {
        json_error_t problem = {0};
        request.body = object = json_loadb(buffer_string(body), body->size, 0, &problem);
        if (!json_is_object(object))
            return error_usage("the request is not a JSON object%s%s", object ? "" : ": ",
                               problem.text);
    }
    return route_run(route, server->viewer, &request, out);
}

static struct reply answer_route(struct server *server, struct MHD_Connection *connection,
                                 const struct route *route, struct buffer *body, struct buffer *out)
{
    pk_error *error = run_route(server, connection, route, body, out);
    unsigned status = !error ? 200 : error->kind == ERROR_KIND_USAGE ? 400 : 500;
    if (error) {
        buffer_clear(out);
        out->failed = false;
        struct json json = {out};
        put_object(&json, NULL);
        put_text(&json, "error", error->message);
        if (error->position)
            put_unsigned(&json, "position", error->position);
        end_object(&json);
        error_destroy(error);
    }
    return (struct reply){status, "application/json", buffer_bytes(out)};
}

/* For a request that lacks the token. */
static struct reply turn_away(struct server *server, const char *path)
{
    if (after_secret(path, server->ticket) && !atomic_exchange(&server->is_ticket_used, true))
        return (struct reply){303, "text/plain", bytes_of_string(""), server->address};
    return refusal(403, "Open the whole address that pikes printed when it started.\n");
}

/* Called once with the headers, then for each piece of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **state)
{
    (void)version;
    struct server *server = context;
    if (!is_from_own_page(server, connection))
        return send_reply(server, connection,
                          refusal(403, "The viewer answers only its own page, on loopback.\n"));
    const char *name = after_secret(path, server->token);
    if (!name)
        return send_reply(server, connection, turn_away(server, path));
    struct buffer *body = *state;
    if (!body)
        return (*state = calloc(1, sizeof *body)) ? MHD_YES : MHD_NO;
    if (*piece_size) {
        if (body->size <= REQUEST_MAX_BODY)
            buffer_append(body, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    const struct route *route = strncmp(name, "api/", 4) == 0 ? route_find(name + 4) : NULL;
    if (strcmp(method, route && route->flags & ROUTE_POST ? "POST" : "GET") != 0)
        return send_reply(server, connection, refusal(405, "That is the wrong method.\n"));
    AUTO_BUFFER struct buffer out = {0};
    return send_reply(server, connection,
                      route ? answer_route(server, connection, route, body, &out)
                            : find_file(*name ? name : server->viewer->page));
}

static void on_done(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    if (*state)
        buffer_deinit(*state);
    free(*state);
    *state = NULL;
}

pk_error *make_secret(char text[SECRET_LENGTH + 1])
{
    if (getrandom(text, SECRET_LENGTH, 0) != SECRET_LENGTH)
        return error_errno(errno, "cannot get random numbers");
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    text[SECRET_LENGTH] = 0;
    return NULL;
}

pk_error *server_create(struct viewer *viewer, uint16_t port, struct server **out)
{
    AUTO_FREE struct server *server = calloc(1, sizeof *server);
    TRY_ALLOC(server);
    server->viewer = viewer;
    TRY(http_library_load(&server->http));
    TRY(make_secret(server->token));
    TRY(make_secret(server->ticket));
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, MAX_CONNECTIONS) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return error_errno(errno, "cannot listen on 127.0.0.1:%u", port);
    port = ntohs(address.sin_port);
    snprintf(server->address, ADDRESS_SIZE, "http://127.0.0.1:%u/%s/", port, server->token);
    snprintf(server->ticket_address, ADDRESS_SIZE, "http://127.0.0.1:%u/%s/", port, server->ticket);
    server->daemon = server->http.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, take_descriptor(&fd),
        MHD_OPTION_NOTIFY_COMPLETED, on_done, NULL, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_ROOM, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return error_new("cannot start the viewer's server");
    *out = TAKE_POINTER(server);
    return NULL;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    viewer_stop(server->viewer);
    server->http.stop_daemon(server->daemon);
    free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}

const char *server_ticket(const struct server *server)
{
    return server->ticket_address;
}
