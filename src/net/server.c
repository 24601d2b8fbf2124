#include "net/server.h"

#include "base/need.h"
#include "base/reader.h"
#include "base/text.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/network.h"
#include "os/process.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_CONNECTIONS = 64,
    MAX_WORKERS = 6,
    PATIENCE_MS = 30 * 1000,
    READ_BYTES = 16 * 1024,
    BACK_OFF_NS = 10 * NS_PER_MS,
};

struct connection {
    enum { FREE, READING, WAITING, WORKING } state;
    int stream;
    uint64_t number; /* in order of arrival */
    struct buffer text;
    struct http_request request;
    struct os_worker worker;
};

bool server_open(struct server *server, uint16_t port, struct error *err)
{
    server->port = port;
    snprintf(server->token, sizeof server->token, "%016" PRIx64 "%016" PRIx64, os_random(),
             os_random());
    return (server->listener = os_loopback_listen(&server->port)) >= 0 ||
           error_system(err, "Name another with --port, or leave that out.",
                        "cannot listen on port %u", port);
}

static void hang_up(struct connection *connection)
{
    if (connection->state == WORKING)
        os_worker_end(&connection->worker);
    if (connection->state != FREE)
        os_stream_close(connection->stream);
    buffer_free(&connection->text);
    words_free(&connection->request.words);
    *connection = (struct connection){0};
}

static void send_response(int stream, const struct response *response, int patience_ms)
{
    struct buffer head = {0};
    http_add_head(&head, response->status, response->type, response->body.size);
    if (os_stream_send(stream, head.bytes, head.size, patience_ms))
        os_stream_send(stream, response->body.bytes, response->body.size, patience_ms);
    buffer_free(&head);
}

/* The texts need no escapes. */
static void refuse(struct connection *connection, enum http_status status, const char *cause,
                   const char *remedy)
{
    struct response response = {status, "application/json"};
    buffer_printf(&response.body, "{\"error\": \"%s\", \"hint\": \"%s\"}\n", cause, remedy);
    send_response(connection->stream, &response, 0);
    buffer_free(&response.body);
    hang_up(connection);
}

/* Takes as long whichever character differs. */
static bool has_token(const struct server *server, const char *path)
{
    size_t length = strlen(server->token);
    if (strlen(path) < length + 2)
        return false;
    int difference = (path[0] ^ '/') | (path[length + 1] ^ '/');
    for (size_t i = 0; i < length; i++)
        difference |= path[i + 1] ^ server->token[i];
    return !difference;
}

static bool is_own_origin(const struct http_request *request)
{
    return !request->origin || (text_starts(request->origin, "http://") &&
                                text_equal(request->origin + strlen("http://"), request->host));
}

static void read_request(const struct server *server, struct connection *connection)
{
    static const char remedy[] = "Open the whole address that `clrsight view` printed.";
    struct http_request *request = &connection->request;
    if (!os_stream_receive(connection->stream, &connection->text, READ_BYTES)) {
        hang_up(connection);
        return;
    }
    enum http_status status = http_parse(&connection->text, request);
    if (status == HTTP_INCOMPLETE)
        return;
    if (status != HTTP_OK) {
        refuse(connection, status, "the request is malformed or too long", remedy);
    } else if (!http_is_loopback(request->host) || !is_own_origin(request)) {
        refuse(connection, HTTP_FORBIDDEN, "the request is for, or from, another site", remedy);
    } else if (!has_token(server, request->path)) {
        refuse(connection, HTTP_FORBIDDEN, "the address lacks the right token", remedy);
    } else {
        request->path += strlen(server->token) + 2;
        connection->state = WAITING;
    }
}

/* A job is the request's method, path and words, each with its NUL. */
static void work(void *context, struct os_job job)
{
    const struct site *site = context;
    struct reader from = reader_of(job.bytes, job.size);
    struct http_request request = {reader_string(&from)};
    request.path = reader_string(&from);
    while (from.left && !from.failed)
        need(words_add(&request.words, reader_string(&from)));
    if (!os_workers_are_copies())
        site->prepare(site->context);
    struct response response = site->respond(site->context, &request);
    send_response(job.stream, &response, PATIENCE_MS);
    buffer_free(&response.body);
    words_free(&request.words);
}

static bool start_worker(struct connection *connection, struct site *site)
{
    const struct http_request *request = &connection->request;
    struct buffer job = {0};
    buffer_add_string(&job, request->method);
    buffer_add_string(&job, request->path);
    for (size_t i = 0; i < request->words.count; i++)
        buffer_add_string(&job, request->words.items[i]);
    if (os_workers_are_copies())
        site->prepare(site->context);
    bool started =
        !job.failed && os_worker_start(&connection->worker, work, site,
                                       (struct os_job){connection->stream, job.bytes, job.size});
    buffer_free(&job);
    return started;
}

void server_work_if_worker(struct site *site)
{
    os_worker_take_jobs(work, site);
}

static struct connection *earliest(struct connection *all, unsigned state, size_t *count)
{
    struct connection *found = NULL;
    *count = 0;
    for (struct connection *one = all; one < all + MAX_CONNECTIONS; one++) {
        if (one->state == state && ++*count && (!found || one->number < found->number))
            found = one;
    }
    return found;
}

static void start_workers(struct connection *all, struct site *site)
{
    size_t working, waiting;
    earliest(all, WORKING, &working);
    for (struct connection *next;
         working < MAX_WORKERS && (next = earliest(all, WAITING, &waiting)); working++) {
        if (start_worker(next, site))
            next->state = WORKING;
        else
            refuse(next, HTTP_FAILED, "no process could be started to answer", "Try again.");
    }
}

/* Connections that say nothing give way to new ones, so they cannot shut the user out. */
static void admit(struct connection *all, int stream, uint64_t number)
{
    size_t count;
    struct connection *place = earliest(all, FREE, &count);
    if (!place && (place = earliest(all, READING, &count)))
        hang_up(place);
    if (place)
        *place = (struct connection){READING, stream, number};
    else
        os_stream_close(stream);
}

static void attend(const struct server *server, struct connection *connection, bool heard,
                   bool ended)
{
    if (ended) {
        connection->state = WAITING;
        if (os_worker_end(&connection->worker))
            hang_up(connection);
        else
            refuse(connection, HTTP_FAILED, "the answer failed, most likely for lack of memory",
                   "Select a shorter time, or one process.");
    } else if (heard && connection->state == READING) {
        read_request(server, connection);
    } else if (heard) {
        struct buffer ignored = {0};
        if (!os_stream_receive(connection->stream, &ignored, READ_BYTES))
            hang_up(connection);
        buffer_free(&ignored);
    }
}

void server_run(struct server *server, struct site *site, int interrupts)
{
    struct connection all[MAX_CONNECTIONS] = {0};
    for (uint64_t arrivals = 0;;) {
        struct os_wait waits[2 + 2 * MAX_CONNECTIONS] = {{interrupts}, {server->listener}};
        for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
            waits[2 + 2 * i].handle = all[i].state == FREE ? -1 : all[i].stream;
            waits[3 + 2 * i].handle = all[i].state == WORKING ? all[i].worker.ended : -1;
        }
        os_wait_any(waits, COUNT_OF(waits), -1);
        if (waits[0].ready)
            break;
        for (size_t i = 0; i < MAX_CONNECTIONS; i++)
            attend(server, &all[i], waits[2 + 2 * i].ready, waits[3 + 2 * i].ready);
        int stream = waits[1].ready ? os_stream_accept(server->listener) : -1;
        if (stream >= 0)
            admit(all, stream, arrivals++);
        else if (waits[1].ready)
            os_sleep_ns(BACK_OFF_NS); /* out of descriptors; the caller stays in the queue */
        start_workers(all, site);
    }
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        hang_up(&all[i]);
    os_stream_close(server->listener);
}
