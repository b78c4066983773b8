/* Buffers a link's input into whole messages, and queues its output. */
#include "daemon/link.h"

#include "daemon/ledger.h"
#include "daemon/platform/listener.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    LEAST_ROOM = 4096,
    KEPT_BYTES = 256 << 10,
    UNPAID_BYTES = 64 << 10,
    MOST_UNSENT_BYTES = 1 << 20,
    HANG_UP_CHECK_MS = 250
};

/* A read lasts while its peer keeps writing, and libuv makes 32 before it turns to other links. */
enum { MOST_READ_BYTES = 64 << 10 };

struct queued_write {
    struct loan loan;
    size_t unfinished;
    uv_write_t requests[]; /* one for each part, since on Windows libuv would copy them into one */
};

/* libuv reports a hang-up only to a reader, so links that have stopped reading are polled. */
static struct link *paused_links;
static uv_timer_t hang_up_timer;

msgpack_zone *link_zone(void)
{
    static msgpack_zone zone;
    if (!zone.chunk_list.head && !msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE))
        abort();
    return &zone;
}

struct writer *link_writer(void)
{
    static struct writer writer;
    if (!writer.packer.callback)
        writer_init(&writer);
    return &writer;
}

void link_init(struct link *link, uv_loop_t *loop, enum link_kind kind,
               void (*on_change)(struct link *))
{
    *link = (struct link){.kind = kind, .on_change = on_change};
    uv_pipe_init(loop, &link->pipe, kind != CLIENT_LINK);
}

static size_t due_for(const struct link *link, size_t bytes)
{
    return link->payer && bytes > UNPAID_BYTES ? bytes - UNPAID_BYTES : 0;
}

/* Brings the payer's account to what the link is about to hold. Less never fails. */
static bool pay_for(struct link *link, size_t bytes, struct error *error)
{
    size_t due = due_for(link, bytes);
    if (due < link->paid_bytes)
        account_give(link->payer, PINNED_MEMORY, link->paid_bytes - due);
    else if (due > link->paid_bytes &&
             !account_take(link->payer, PINNED_MEMORY, due - link->paid_bytes, error))
        return false;
    link->paid_bytes = due;
    return true;
}

static void settle_up(struct link *link)
{
    struct error unused;
    pay_for(link, link->capacity + link->unsent, &unused);
}

static void stop_polling(struct link *link)
{
    if (link->prev_paused)
        DL_DELETE2(paused_links, link, prev_paused, next_paused);
    link->prev_paused = nullptr;
}

static bool notice_hang_up(struct link *link)
{
    if (!listener_peer_has_gone(&link->pipe))
        return false;
    stop_polling(link);
    return link->ended = link->broken = true;
}

static void poll_paused_links(uv_timer_t *timer)
{
    struct link *link;
    size_t count;
    /* They go round by the head of the list, since on_change may close any of them. */
    DL_COUNT2(paused_links, link, count, next_paused);
    for (; count && (link = paused_links); count--) {
        DL_DELETE2(paused_links, link, prev_paused, next_paused);
        DL_APPEND2(paused_links, link, prev_paused, next_paused);
        if (notice_hang_up(link))
            link->on_change(link);
    }
    if (!paused_links)
        uv_timer_stop(timer);
}

static void start_polling(struct link *link)
{
    if (!hang_up_timer.loop) {
        uv_timer_init(link->pipe.loop, &hang_up_timer);
        uv_unref((uv_handle_t *)&hang_up_timer);
    }
    DL_APPEND2(paused_links, link, prev_paused, next_paused);
    if (!uv_is_active((uv_handle_t *)&hang_up_timer))
        uv_timer_start(&hang_up_timer, poll_paused_links, HANG_UP_CHECK_MS, HANG_UP_CHECK_MS);
}

static void replace_input(struct link *link, char *input, size_t bytes)
{
    link->input = input;
    link->start = 0;
    link->end = link->capacity = bytes;
    link->fresh = bytes;
    settle_up(link);
}

static void drop_input(struct link *link)
{
    free(link->input);
    replace_input(link, nullptr, 0);
}

static void closed(uv_handle_t *handle)
{
    struct link *link = CONTAINER(handle, struct link, pipe);
    drop_input(link);
    if (link->on_closed)
        link->on_closed(link);
}

void link_close(struct link *link, void (*on_closed)(struct link *))
{
    link->on_closed = on_closed;
    link->ended = link->broken = true;
    link->reading = false;
    stop_polling(link);
    uv_close((uv_handle_t *)&link->pipe, closed);
}

/* Grows with the bytes that arrive, never with what a message declares. */
static bool make_room(struct link *link, size_t room, struct error *error)
{
    if (link->capacity - link->end >= room)
        return true;
    if (link->start) {
        memmove(link->input, link->input + link->start, link_unread(link));
        link->end -= link->start;
        link->start = 0;
    }
    size_t capacity = 2 * link->end + room;
    if (capacity <= link->capacity)
        return true;
    link->lacks_room = !pay_for(link, capacity + link->unsent, error);
    if (link->lacks_room)
        return false;
    char *input = realloc(link->input, capacity);
    if (!input)
        return fail(error, GPUC_E_NO_MEMORY, "the daemon has no memory for the message");
    link->input = input;
    link->capacity = capacity;
    return true;
}

/* Later input is thrown away, since a peer that is stuck in a write would never read why. */
static void refuse_input(struct link *link, const struct error *error)
{
    link->lacks_room = false;
    link->is_refused = true;
    drop_input(link);
    link_send_error(link, nullptr, error);
    link->broken |= !link->unsent;
}

void link_retry_input(struct link *link)
{
    struct error error;
    if (!link->lacks_room || link->broken)
        return;
    if (make_room(link, LEAST_ROOM, &error))
        link->lacks_room = false;
    else
        refuse_input(link, &error);
}

static void offer_room(uv_handle_t *handle, [[maybe_unused]] size_t suggested, uv_buf_t *buffer)
{
    struct link *link = CONTAINER(handle, struct link, pipe);
    struct error unused;
    static char waste[MOST_READ_BYTES];
    *buffer = uv_buf_init(waste, link->is_refused ? sizeof waste : 0);
    if (link->is_refused || !make_room(link, LEAST_ROOM, &unused))
        return;
    size_t room = link->capacity - link->end;
    *buffer = uv_buf_init(link->input + link->end,
                          room < MOST_READ_BYTES ? (unsigned)room : MOST_READ_BYTES);
}

static void received(uv_stream_t *stream, ssize_t bytes, const uv_buf_t *)
{
    struct link *link = CONTAINER(stream, struct link, pipe);
    if (link->kind == LINK_TO_CHILD && uv_pipe_pending_count(&link->pipe))
        bytes = UV_EPROTO; /* libuv would queue a sandbox's descriptors without a cap */
    if (bytes > 0 && link->is_refused)
        return;
    if (bytes > 0) {
        link->end += (size_t)bytes;
        link->fresh = true;
    } else if (bytes == UV_ENOBUFS && link->lacks_room) {
        link_set_reading(link, false);
    } else if (bytes < 0) {
        link_set_reading(link, false);
        link->ended = true;
        link->broken |= bytes != UV_EOF;
        notice_hang_up(link);
    }
    if (bytes)
        link->on_change(link);
}

void link_set_reading(struct link *link, bool reading)
{
    reading = link->is_refused || (reading && !link->is_over_quota && !link->lacks_room);
    if (link->ended || reading == link->reading)
        return;
    link->reading = reading;
    stop_polling(link);
    if (!reading) {
        uv_read_stop((uv_stream_t *)&link->pipe);
        start_polling(link);
    } else if (uv_read_start((uv_stream_t *)&link->pipe, offer_room, received)) {
        link->ended = link->broken = true;
    }
}

bool link_preload(struct link *link, const char *data, size_t bytes)
{
    struct error error;
    if (!make_room(link, bytes + 1, &error)) {
        refuse_input(link, &error);
        return false;
    }
    memcpy(link->input + link->end, data, bytes);
    link->end += bytes;
    link->fresh = true;
    return true;
}

ptrdiff_t link_peek(struct link *link, struct message *message, struct error *error)
{
    if (!link->fresh)
        return 0;
    ptrdiff_t length = wire_read(link->input + link->start, link_unread(link), FROM_CLIENT,
                                 link_zone(), message, error);
    link->fresh = length != 0;
    return length;
}

void link_consume(struct link *link, size_t bytes)
{
    link->start += bytes;
    if (link->start < link->end)
        return;
    link->start = link->end = 0;
    link->fresh = false;
    if (link->capacity > KEPT_BYTES)
        drop_input(link);
}

char *link_consume_and_keep(struct link *link, size_t bytes, size_t *paid_bytes)
{
    char *block = link->input;
    size_t rest_bytes = link_unread(link) - bytes;
    char *rest = rest_bytes ? malloc(rest_bytes) : nullptr;
    if (rest)
        memcpy(rest, block + link->start + bytes, rest_bytes);
    else if (rest_bytes)
        return nullptr;
    *paid_bytes = link->paid_bytes - due_for(link, rest_bytes + link->unsent);
    link->paid_bytes -= *paid_bytes;
    replace_input(link, rest, rest_bytes);
    return block;
}

static void end_loan(struct link *link, struct loan loan)
{
    link->unsent -= loan.bytes;
    link->is_over_quota &= link->unsent > 0;
    link->broken |= link->is_refused && !link->unsent;
    settle_up(link);
    loan.release(loan.owner);
}

static void written(uv_write_t *request, int status)
{
    struct link *link = CONTAINER(request->handle, struct link, pipe);
    struct queued_write *queued = request->data;
    if (!--queued->unfinished) {
        end_loan(link, queued->loan);
        free(queued);
    }
    if (uv_is_closing((uv_handle_t *)&link->pipe))
        return;
    link->broken |= status < 0;
    link->on_change(link);
}

/* The loan has been paid for. */
static void queue(struct link *link, const uv_buf_t *parts, size_t count, struct loan loan)
{
    struct queued_write *queued = malloc(sizeof *queued + count * sizeof(uv_write_t));
    size_t started = 0;
    link->unsent += loan.bytes;
    for (; queued && !link->broken && started < count; started++) {
        uv_write_t *request = &queued->requests[started];
        request->data = queued;
        if (uv_write(request, (uv_stream_t *)&link->pipe, &parts[started], 1, written))
            break;
    }
    link->broken |= started < count;
    if (started) {
        queued->loan = loan;
        queued->unfinished = started;
    } else {
        end_loan(link, loan);
        free(queued);
    }
}

void link_send_in_place(struct link *link, const uv_buf_t *parts, size_t count, struct loan loan)
{
    link->paid_bytes += loan.bytes;
    queue(link, parts, count, loan);
}

/* Its request has taken effect, so a quota holds back the next one instead of losing this. */
static void pay_for_reply(struct link *link, size_t bytes)
{
    size_t due = due_for(link, link->capacity + link->unsent + bytes);
    if (due > link->paid_bytes) {
        link->is_over_quota |= !account_overdraw(link->payer, due - link->paid_bytes);
        link->paid_bytes = due;
    }
}

static void queue_rest(struct link *link, msgpack_sbuffer *buffer, size_t sent)
{
    char *data = realloc(buffer->data, buffer->size); /* others' replies may have grown it */
    if (!data) {
        link->broken = true;
        return;
    }
    uv_buf_t rest = uv_buf_init(data + sent, (unsigned)(buffer->size - sent));
    size_t bytes = buffer->size + sizeof(struct queued_write) + sizeof(uv_write_t);
    msgpack_sbuffer_init(buffer);
    pay_for_reply(link, bytes);
    queue(link, &rest, 1, (struct loan){data, bytes, free});
}

bool link_is_backed_up(const struct link *link)
{
    return link->is_refused || link->is_over_quota || link->unsent > MOST_UNSENT_BYTES;
}

void link_send(struct link *link, struct writer *writer)
{
    if (link->broken || writer->failed) {
        link->broken = true;
        return;
    }
    uv_buf_t all = uv_buf_init(writer->buffer.data, (unsigned)writer->buffer.size);
    int sent = uv_try_write((uv_stream_t *)&link->pipe, &all, 1);
    if (sent == UV_EAGAIN)
        sent = 0;
    if (sent < 0)
        link->broken = true;
    else if ((size_t)sent < all.len)
        queue_rest(link, &writer->buffer, (size_t)sent);
}

void link_send_error(struct link *link, const struct message *message, const struct error *error)
{
    if (message && message->kind == REQUEST)
        wire_error(link_writer(), message->id, error);
    else
        pack_error(wire_notification(link_writer(), "closing", 1), error);
    link_send(link, link_writer());
}
